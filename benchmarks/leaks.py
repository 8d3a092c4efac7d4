"""How often outer steps and copied rows make the risk bound false: `python -m benchmarks.leaks`.

The data is generated, and most of it is built to provoke the fault. A bound is false if it is
below the error on fresh rows.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from marginselect import CertificateWithheldWarning, ValidationSelectorClassifier

from .common import print_header, print_row

REPEATS = 100

Generator = np.random.Generator
Sample = tuple[Any, np.ndarray]
Draw = Callable[[Generator, int], Sample]


class Run(NamedTuple):
    is_false: bool
    is_withheld: bool
    bound: float


class Tally(NamedTuple):
    n_false: int
    n_withheld: int
    median_bound: float


def judge(model: Any, selector: ValidationSelectorClassifier, fresh: Sample) -> Run:
    error = np.mean(model.predict(fresh[0]) != fresh[1])
    is_withheld = selector.certificate_.withheld is not None
    return Run(error > selector.risk_bound_, is_withheld, selector.risk_bound_)


def timestamps(rng: Generator, n_rows: int) -> Sample:
    seconds = rng.integers(365 * 86400, size=n_rows)
    y = rng.random(n_rows) < np.where(seconds > 180 * 86400, 0.9, 0.1)
    return (np.datetime64("2020-01-01T00:00:00") + seconds.astype("m8[s]")).astype(str)[:, None], y


def one_off_categories(rng: Generator, n_rows: int) -> Sample:
    is_one_off = rng.random(n_rows) < 0.4
    y = rng.random(n_rows) < np.where(is_one_off, 0.9, 0.1)
    category = np.where(is_one_off, rng.integers(10**9, size=n_rows), rng.integers(8, size=n_rows))
    return category[:, None], y


def heavy_tails(rng: Generator, n_rows: int) -> Sample:
    y = rng.random(n_rows) < 0.5
    X = rng.standard_t(1.5, (n_rows, 400))
    X[:, :200] += 2.0 * y[:, None]
    return X, y


def texts(rng: Generator, n_rows: int) -> Sample:
    y = rng.random(n_rows) < 0.3
    n_words = np.where(y, 2500, 300)
    words = rng.integers(n_words[:, None], size=(n_rows, 12)) + 1000 * y[:, None]
    return [" ".join(f"w{word}" for word in row) for row in words.tolist()], y


def wide(rng: Generator, n_rows: int, signal: float) -> Sample:
    y = rng.random(n_rows) < 0.3
    X = rng.standard_normal((n_rows, 1500), dtype=np.float32)
    X[:, :200] += signal * y[:, None]
    return X, y


class OuterStep(NamedTuple):
    data: str
    draw: Draw
    n_rows: int
    step: BaseEstimator
    candidate: BaseEstimator


STUMP = DecisionTreeClassifier(max_depth=1)
OUTER_STEPS = [
    OuterStep(
        "time stamps as strings",
        timestamps,
        400,
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        STUMP,
    ),
    OuterStep(
        "one-off categories, mostly of one class",
        one_off_categories,
        400,
        OneHotEncoder(handle_unknown="ignore", min_frequency=5),
        STUMP,
    ),
    OuterStep("400 heavy-tailed columns", heavy_tails, 200, StandardScaler(), SVC()),
    OuterStep(
        "short texts", texts, 400, TfidfVectorizer(min_df=2, ngram_range=(1, 2)), MultinomialNB()
    ),
    OuterStep(
        "1,500 columns, weak signal",
        partial(wide, signal=0.5),
        120,
        TruncatedSVD(10, random_state=0),
        LogisticRegression(),
    ),
    OuterStep(
        "1,500 columns of noise", partial(wide, signal=0), 120, SelectKBest(k=100), GaussianNB()
    ),
]


def outer_step_trial(case: OuterStep, fresh: Sample, seed: int, in_pipeline: bool) -> Run:
    X, y = case.draw(np.random.default_rng(seed), case.n_rows)
    step = clone(case.step)
    selector = ValidationSelectorClassifier(case.candidate, random_state=seed)
    pipeline = make_pipeline(step, selector)
    if in_pipeline:
        pipeline.fit(X, y)
    else:
        selector.fit(step.fit_transform(X, y), y, groups=np.arange(len(y)))
    return judge(pipeline, selector, fresh)


def overlapping(rng: Generator, n_rows: int) -> Sample:
    y = rng.random(n_rows) < 0.25
    return rng.standard_normal((n_rows, 5)) + 0.4 * y[:, None], y


def few_values(rng: Generator, n_rows: int) -> Sample:
    X = rng.integers(3, size=(n_rows, 4))
    return X, rng.random(n_rows) < np.where(X[:, 0] == 0, 0.75, 0.15)


def ratings(rng: Generator, n_rows: int) -> Sample:
    """Low ratings are common, so that many rows repeat by nature."""
    y = rng.random(n_rows) < 0.25
    return np.minimum(rng.geometric(np.where(y, 0.4, 0.55)[:, None], size=(n_rows, 6)), 5), y


def partly_blank(rng: Generator, n_rows: int) -> Sample:
    X, y = overlapping(rng, n_rows)
    is_blank = rng.random(n_rows) < 0.3
    X[is_blank] = 0
    return X, y & ~is_blank


def any_rows(rng: Generator, y: np.ndarray, share: float) -> np.ndarray:
    return rng.permutation(len(y))[: int(share * len(y))]


def joined_rows(rng: Generator, y: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(y)), rng.integers(4, size=len(y)))


def minority_rows(rng: Generator, y: np.ndarray, share: float) -> np.ndarray:
    return rng.choice(np.flatnonzero(y), int(share * y.sum()))


class Copies(NamedTuple):
    data: str
    draw: Draw
    extra_rows: Callable[[Generator, np.ndarray], np.ndarray]


COPIES = [
    Copies("10% of the rows copied", overlapping, partial(any_rows, share=0.1)),
    Copies("25% of the rows copied", overlapping, partial(any_rows, share=0.25)),
    Copies("A join that leaves 1 to 4 copies", overlapping, joined_rows),
    Copies("Smaller class oversampled to parity", overlapping, partial(minority_rows, share=2)),
    Copies("Smaller class oversampled by 30%", overlapping, partial(minority_rows, share=0.3)),
    Copies("Independent rows, 81 distinct values", few_values, partial(any_rows, share=0)),
    Copies("Independent rows, 30% of them blank", partly_blank, partial(any_rows, share=0)),
    Copies("Six ratings, independent rows", ratings, partial(any_rows, share=0)),
    Copies("Six ratings, 10% of the rows copied", ratings, partial(any_rows, share=0.1)),
    Copies("Six ratings, a join", ratings, joined_rows),
    Copies("81 distinct values, a join", few_values, joined_rows),
]


def copies_trial(case: Copies, fresh: Sample, seed: int, guarded: bool) -> Run:
    rng = np.random.default_rng(seed)
    X, y = case.draw(rng, 1000)
    rows = np.concatenate([np.arange(len(y)), case.extra_rows(rng, y)])
    selector = ValidationSelectorClassifier(KNeighborsClassifier(1), random_state=seed)
    selector.fit(X[rows], y[rows], groups=None if guarded else np.arange(len(rows)))
    return judge(selector, selector, fresh)


def repeat(trial: Callable[..., Run], case: Any, safe: bool, n_runs: int, n_fresh: int) -> Tally:
    fresh = case.draw(np.random.default_rng(n_runs), n_fresh)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CertificateWithheldWarning)
        warnings.filterwarnings("ignore", "Found unknown categories")
        runs = np.array([trial(case, fresh, seed, safe) for seed in range(n_runs)])
    return Tally(int(runs[:, 0].sum()), int(runs[:, 1].sum()), float(np.median(runs[:, 2])))


def main() -> None:
    print_header(
        "Step", "Data", "False, step fitted beforehand", "False, in a Pipeline", "Withheld"
    )
    for case in OUTER_STEPS:
        before, inside = (repeat(outer_step_trial, case, s, REPEATS, 5000) for s in (False, True))
        name = f"`{type(case.step).__name__}`"
        print_row(name, case.data, before.n_false, inside.n_false, inside.n_withheld)

    print_header("Data", "False, check off", "False", "Withheld", "Bound, check off", "Bound")
    for case in COPIES:
        off, on = (repeat(copies_trial, case, s, REPEATS, 5000) for s in (False, True))
        bounds = f"{off.median_bound:.1%}", f"{on.median_bound:.1%}"
        print_row(case.data, off.n_false, on.n_false, on.n_withheld, *bounds)


if __name__ == "__main__":
    main()
