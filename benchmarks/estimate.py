"""How often `estimate_` is wrong: `python -m benchmarks.estimate FOLDER RESULTS`.

FOLDER holds the sets of `benchmarks.data`. Each run is appended to the file RESULTS, and runs that
it already has are skipped. A run fits the selector once, picking by accuracy or by AUC. Its
out-of-fold labels and probabilities then serve every other scorer. Without a race each scorer
makes its own pick, which is refitted. A race depends on its scorer, so there the rest are `others`.
"""

import argparse
import json
import warnings
import zlib
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import sklearn
from scipy import stats
from sklearn.model_selection import GroupKFold, KFold

from marginselect import ValidationSelectorClassifier
from marginselect._estimate.link import estimate
from marginselect._model.scorers import make_scorers
from marginselect._model.scoring import Scoring
from marginselect._scores import vectorise

from .common import print_header, print_row
from .estimate_populations import DEVELOPMENT, UNTOUCHED, candidates, draw, scorers

KINDS = ("mixed", "trees", "linear")
PROBABILITIES = "neg_brier_score"  # the scorer whose outputs are the probabilities themselves


def outputs_for(vector, labels, probabilities, y):
    if vector.methods == ("predict",):
        return vector.reduce("predict", labels, y)
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    return vector.reduce("predict_proba", probabilities, y)


def score_of(vector, outputs, y):
    if outputs is None:
        return np.nan
    return vector.scores(y, outputs, None, 0 * y, np.ones((1, 1)))[0]


def fit_recording(selector, X, y, groups):
    """Fit, and return the arguments from which the selector made its estimate."""
    with mock.patch("marginselect._selector.estimate", wraps=estimate) as recorded:
        selector.fit(X, y, groups=groups)
    return recorded.call_args.args


def add_outputs(problem, board, vectors, y):
    for outcomes in board.outcomes:
        for outcome, fold in zip(outcomes, problem.folds, strict=True):
            own, codes = outcome.outputs, y[fold.validation.indices]
            if PROBABILITIES in own:
                for name in vectors.keys() - own.keys():
                    labels = own["accuracy"].astype(int)
                    own[name] = outputs_for(vectors[name], labels, own[PROBABILITIES], codes)


def best_by(name, vector, problem, board, y):
    """The candidate with the best mean score over the folds on which the metric is defined."""
    means = np.full(len(board.names), -np.inf)
    for index in np.flatnonzero(board.eligible()):
        pairs = zip(board.outcomes[index], problem.folds, strict=True)
        scores = [score_of(vector, o.outputs.get(name), y[f.validation.indices]) for o, f in pairs]
        means[index] = np.nan_to_num(np.nanmean(scores), nan=-np.inf)
    return int(means.argmax())


def nested(selector, vector, X, y, groups, seed):
    """The mean of five outer folds, and the lower end of its usual one-sided t-interval."""
    inner = sklearn.clone(selector).set_params(scoring=selector.refit, refit=True)
    splitter = (KFold if groups is None else GroupKFold)(5, shuffle=True, random_state=seed)
    scores = []
    for train, test in splitter.split(X, y, groups):
        with mock.patch("marginselect._selector.estimate", return_value=selector.estimate_):
            inner.fit(X[train], y[train], groups=None if groups is None else groups[train])
        outputs = outputs_for(vector, inner.predict(X[test]), inner.predict_proba(X[test]), y[test])
        scores.append(score_of(vector, outputs, y[test]))
    scores = np.array(scores)[~np.isnan(scores)]
    return scores.mean(), scores.mean() - stats.t.ppf(0.95, len(scores) - 1) * stats.sem(scores)


def run(folder, population, n, raced, number, with_nested):
    seed = zlib.crc32(f"{population} {n} {raced} {number}".encode())
    (X, y, groups), (X_fresh, y_fresh) = draw(folder, population, n, np.random.default_rng(seed))
    classes = np.unique(y_fresh)
    if np.bincount(y, minlength=len(classes)).min() < 3:  # some training rows could lack a class
        return {}
    named = scorers(len(classes))
    vectors = {name: vectorise(scorer, classes) for name, scorer in named.items()}
    picker = "accuracy" if number % 2 == 0 else "roc_auc" if len(classes) == 2 else "roc_auc_ovr"
    selector = ValidationSelectorClassifier(
        [(f"model {i}", model) for i, model in enumerate(candidates(KINDS[number % 3]))],
        scoring=list(dict.fromkeys([picker, "accuracy", PROBABILITIES])),
        cv=5,
        refit=picker,
        race=raced,
        against="model 0",
        random_state=seed,
    )
    problem, board, certificate, _, *rest = fit_recording(selector, X, y, groups)
    add_outputs(problem, board, vectors, y)

    @cache
    def refitted(index):
        fitted = problem.fit(index, problem.data.all_rows())
        return fitted, fitted.model.predict(X_fresh), fitted.model.predict_proba(X_fresh)

    def truth(name, index):
        outputs = outputs_for(vectors[name], *refitted(index)[1:], y_fresh)
        return score_of(vectors[name], outputs, y_fresh)

    def replayed(names, pick):
        listed = make_scorers({name: named[name] for name in names}, None)
        posed = replace(problem, scoring=Scoring(tuple(listed), problem.scoring.classes))
        claims = replace(certificate, best_index=pick)
        found = estimate(posed, board, claims, refitted(pick)[0], *rest)
        return {names[0]: (found, pick)} | {name: (found.others[name], pick) for name in names[1:]}

    remaining = [name for name in named if name != picker]
    found = replayed([picker, *(remaining if raced else [])], selector.best_index_)
    assert found[picker][0].interval == selector.estimate_.interval
    for name in [] if raced else remaining:
        found |= replayed([name], best_by(name, vectors[name], problem, board, y))
    lines = {}
    for name, (own, pick) in found.items():
        lines[name] = {"truth": truth(name, pick), "score": own.score, "lower": own.lower_bound}
        lines[name] |= {"upper": own.interval[1], "lead": own.lead_bound}
        lines[name]["true_lead"] = lines[name]["truth"] - truth(name, 0)
    lines[picker] |= {"certificate": selector.score_bound_, "best_score": selector.best_score_}
    lines[picker] |= {status: board.statuses().count(status) for status in ("dropped", "stopped")}
    if with_nested:
        score, lower = nested(selector, vectors[picker], X, y, groups, seed)
        lines[picker] |= {"nested": score, "nested_lower": lower}
    return lines


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def percent(flags):
    return f"{100 * flags.mean():.1f}"


def report(runs):
    table = pd.DataFrame(
        dict(zip(("population", "n", "raced", "number"), run["key"], strict=True), metric=name)
        | line
        for run in runs
        for name, line in run["lines"].items()
    )
    table["is_bounded"] = np.isfinite(table.lower)
    table["miss"] = table.truth < table.lower
    bounded, picked = table[table.is_bounded], table[table.certificate.notna()]
    print(
        f"{len(runs):,} runs; {sum(not run['lines'] for run in runs)} had a class of under 3 rows."
    )

    # A withheld bound is not a false one, but it is no true one either: count only those given.
    cells = bounded.groupby(["population", "metric"]).miss.agg(["sum", "size", "mean"])
    cells["p"] = stats.binom.sf(cells["sum"] - 1, cells["size"], 0.05)
    print_header("Population", "Runs", "False, %", "raced", "Worst metric, false / given", "p")
    for name in table.population.unique():
        own, worst = bounded[bounded.population == name], cells.loc[name].sort_values("p").iloc[0]
        rates = percent(own.miss[~own.raced]), percent(own.miss[own.raced])
        counts = f"{worst.name} {worst['sum']:.0f} / {worst['size']:.0f}"
        print_row(name, (picked.population == name).sum(), *rates, counts, f"{worst.p:.2f}")
    print(f"\n{(cells['mean'] > 0.05).sum()} of {len(cells)} pairs are above 5%.")

    print_header(
        "Metric", "Given, %", "False, %", "worst", "Upper end too low", "Lead false", "worst"
    )
    for name, own in bounded.groupby("metric"):
        leads = own[own.lead.notna()].assign(miss=lambda own: own.true_lead < own.lead)
        worst = [f"{100 * x.groupby('population').miss.mean().max():.1f}" for x in (own, leads)]
        lead = (percent(leads.miss), worst[1]) if len(leads) else ("", "")
        given = percent(table.is_bounded[table.metric == name])
        print_row(name, given, percent(own.miss), worst[0], percent(own.truth > own.upper), *lead)

    print_header("Picked by", "Rows", "Raced", "False, %", "Bias", "Width", "Certificate's width")
    picked = picked.assign(metric=picked.metric.str.removesuffix("_ovr"))
    is_both = picked.is_bounded & np.isfinite(picked.certificate)
    for key, own in picked[is_both].groupby(["metric", "n", "raced"]):
        gaps = own.score - own.truth, own.truth - own.lower, own.truth - own.certificate
        print_row(*key, percent(own.miss), *map(percent, gaps))

    if "nested" not in picked:
        return
    print_header("Picked by", "Rows", "Runs", "RMSE", "nested", "best_score_", "False, %", "nested")
    for key, own in picked.dropna(subset=["nested", "score"]).groupby(["metric", "n"]):
        errors = [own[name] - own.truth for name in ("score", "nested", "best_score")]
        rmse = [f"{100 * np.sqrt(np.mean(error**2)):.2f}" for error in errors]
        print_row(*key, len(own), *rmse, percent(own.miss), percent(own.truth < own.nested_lower))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--runs", type=int, default=30, help="for each population, size and mode")
    parser.add_argument("--nested", type=int, default=12, help="how many also run nested CV")
    parser.add_argument("--only", choices=["raced", "unraced"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 500, 2000])
    parser.add_argument("--populations", nargs="+", default=DEVELOPMENT + UNTOUCHED)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    done = {tuple(run["key"]) for run in read(options.results)}
    modes = [options.only == "raced"] if options.only else [False, True]
    for number, population, n, raced in product(
        range(options.runs), options.populations, options.sizes, modes
    ):
        if (key := (population, n, raced, number)) not in done:
            lines = run(options.folder, *key, with_nested=number < options.nested and not raced)
            with options.results.open("a") as file:
                file.write(json.dumps({"key": key, "lines": lines}) + "\n")
    report([run for run in read(options.results) if run["key"][-1] < options.runs])


if __name__ == "__main__":
    main()
