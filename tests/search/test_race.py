import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from marginselect._inputs.candidates import Candidate
from marginselect._inputs.rows import Rows
from marginselect._model.recipe import FitContext
from marginselect._model.scorers import make_scorers
from marginselect._model.scoring import Scoring
from marginselect._run import evaluate as evaluation
from marginselect._run import fitting
from marginselect._run.evaluate import Evaluate
from marginselect._search.race.cuts import BlockScore, Cut, survivors, with_one_forest_size
from marginselect._search.race.entrants import Entrant, entrants_of, lightened
from marginselect._search.race.rows import trial_fold
from tests.support import (
    LGBMClassifier,
    Threshold,
    XGBClassifier,
    available,
    misses_too_often,
    select,
)

# Threshold and its subclasses take no time, but count as slow because their cost is unknown.
N_COLUMNS = 20
COLUMNS = {"column": range(N_COLUMNS)}
ERRORS = np.linspace(0.05, 0.5, N_COLUMNS)


def noisy_copies(errors=ERRORS, n_rows=4000, positives=0.5, seed=0):
    """Each column is the label, wrong with its own probability, plus a little noise."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < positives).astype(int)
    is_wrong = rng.random((n_rows, len(errors))) < errors
    return (y[:, None] ^ is_wrong) + rng.uniform(-0.1, 0.1, is_wrong.shape), y


def thresholds(kind=Threshold, columns=range(N_COLUMNS)):
    return [kind(column) for column in columns]


def finalists(selector):
    return np.flatnonzero(np.array(selector.cv_results_["status"]) != "dropped").tolist()


class Scored(Threshold):
    def decision_function(self, X):
        return np.asarray(X)[:, self.column] - self.threshold


class NeedsRows(Threshold):
    refused = range(3000)

    def fit(self, X, y):
        if len(y) in self.refused:
            raise ValueError("the wrong number of rows")
        return super().fit(X, y)


class FailsInSecondRound(NeedsRows):
    refused = range(900, 3000)


class Improves(Threshold):
    """Reads the last column instead of its own, if it has enough rows."""

    def fit(self, X, y):
        self.has_enough_ = len(y) >= 3000
        return super().fit(X, y)

    def predict(self, X):
        return (X[:, -1 if self.has_enough_ else self.column] > 0.5).astype(int)


@pytest.fixture
def calls(monkeypatch):
    """The candidates and folds of every call of `evaluate`; the last is the final."""
    seen, original = [], Evaluate.__call__

    def record(self, candidates, folds, *rest):
        seen.append((list(candidates), list(folds)))
        return original(self, candidates, folds, *rest)

    monkeypatch.setattr(Evaluate, "__call__", record)
    return seen


def test_a_race_gives_the_certificate_of_a_search_over_its_finalists():
    X, y = noisy_copies()
    raced = select(Threshold(), COLUMNS, race=True).fit(X, y)
    assert finalists(raced) == [0, 1]
    assert np.isnan(raced.cv_results_["mean_test_score"][2:]).all()
    assert "2 finalists" in str(raced.certificate_)
    plain = select(Threshold(), {"column": [0, 1]}).fit(X, y)
    assert (raced.risk_bound_, raced.oracle_bound_) == (plain.risk_bound_, plain.oracle_bound_)
    assert raced.risk_bound_ < select(Threshold(), COLUMNS).fit(X, y).risk_bound_


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro"])
def test_validation_rows_never_change_the_finalists(scoring, calls):
    X, y = noisy_copies(np.full(N_COLUMNS, 0.3))
    split = [(np.arange(3000), np.arange(3000, 4000))]
    selector = select(Threshold(), COLUMNS, race=True, cv=split, scoring=scoring)
    expected = finalists(selector.fit(X, y))
    loser = next(column for column in range(N_COLUMNS) if column not in expected)
    for labels in [X[3000:, loser] > 0.5, 1 - y[3000:], np.arange(1000) % 7]:
        assert finalists(selector.fit(X, np.concatenate([y[:3000], labels]))) == expected
    rounds = [fold for _, folds in calls for fold in folds if fold.blocks]
    assert len(rounds) >= 4
    for fold in rounds:
        assert max(fold.train.indices.max(), fold.validation.indices.max()) < 3000


def test_with_several_splits_the_race_keeps_to_the_certified_training_rows(calls):
    selector = select(Threshold(), COLUMNS, race=True, cv=5).fit(*noisy_copies())
    assert len(calls) > 1
    for _, [fold] in calls[:-1]:
        read = np.concatenate([fold.train.indices, fold.validation.indices])
        assert not np.isin(read, selector.validation_indices_).any()


def test_a_class_found_only_in_the_validation_rows_does_not_change_the_costs(monkeypatch):
    counts, original = [], Evaluate.cost

    def record(self, estimator, n_rows):
        counts.append(len(self.scoring.classes))
        return original(self, estimator, n_rows)

    monkeypatch.setattr(Evaluate, "cost", record)
    X, y = noisy_copies()
    select(Threshold(), COLUMNS, race=True).fit(
        X[:3000], y[:3000], X_val=X[3000:], y_val=np.arange(1000) % 7
    )
    assert set(counts) == {2}  # with one worker, only the race estimates costs


def test_the_bounds_cover_after_a_race_but_not_after_a_cut_on_the_validation_rows():
    n_columns, error, delta = 24, 0.3, 0.1
    options = {"validation_size": 200, "delta": delta}
    raced, peeked = [], []
    for seed in range(40):
        X, y = noisy_copies(np.full(n_columns, error), 3200, seed=seed)
        selector = select(Threshold(), {"column": range(n_columns)}, race=True, **options)
        assert len(finalists(selector.fit(X, y))) == 2
        raced.append(selector.risk_bound_ < error)
        rows = selector.validation_indices_
        luckiest = np.argsort(((X[rows] > 0.5) != y[rows, None]).sum(axis=0))[:2]
        cheat = select(Threshold(), {"column": luckiest}, **options).fit(X, y)
        peeked.append(cheat.risk_bound_ < error)
    assert not misses_too_often(raced, delta)
    assert misses_too_often(peeked, delta)


def test_a_race_follows_its_seed_and_not_the_backend_or_sharing():
    X, y = noisy_copies(np.full(N_COLUMNS, 0.3))
    split = [(np.arange(3000), np.arange(3000, 4000))]

    def run(**options):
        return finalists(select(Threshold(), COLUMNS, race=True, cv=split, **options).fit(X, y))

    expected = run()
    assert run(share_work=False) == run(n_jobs=2) == expected
    with parallel_config("threading"):
        assert run(n_jobs=2) == expected
    assert any(run(random_state=seed) != expected for seed in (1, 2, 3))


def test_there_are_two_rounds_and_then_the_final_on_every_split(calls):
    X, y = noisy_copies(np.linspace(0.3, 0.33, 40), 6000)
    selector = select(Threshold(), {"column": range(40)}, race=True, cv=3).fit(X, y)
    sizes = [[len(fold.train) for fold in folds] for _, folds in calls]
    assert sizes == [[pytest.approx(500, abs=2)], [pytest.approx(2000, abs=2)], [4000] * 3]
    n_first, n_second, n_final = (len(candidates) for candidates, _ in calls)
    assert 40 == n_first > n_second > n_final
    for split in range(3):
        scores = selector.cv_results_[f"split{split}_test_score"]
        assert np.flatnonzero(~np.isnan(scores)).tolist() == finalists(selector)


def test_a_second_round_among_several_kinds_takes_a_third_of_the_rows(calls):
    estimators = thresholds() + thresholds(Scored)
    select(estimators, race=True).fit(*noisy_copies(np.full(N_COLUMNS, 0.3)))
    assert [len(folds[0].train) for _, folds in calls] == pytest.approx([375, 1000, 3000], abs=2)


def test_there_is_no_second_round_if_the_survivors_fit_into_the_final(calls):
    estimators = thresholds(columns=[0] * 3 + [19] * 57)
    assert finalists(select(estimators, race=True).fit(*noisy_copies())) == [0, 1, 2]
    assert len(calls) == 2


def test_the_best_finalist_starts_first(calls):
    select(Threshold(), COLUMNS, race=True).fit(*noisy_copies(ERRORS[::-1]))
    assert [candidate.index for candidate in calls[-1][0]] == [19, 18]


def test_when_time_is_up_nobody_is_dropped_unseen_and_there_is_a_pick(calls):
    selector = select(Threshold(), COLUMNS, race=True, max_time=1e-9).fit(*noisy_copies())
    assert list(selector.cv_results_["status"]) == ["ok"] + ["not run"] * 19
    assert len(calls) == 1


def test_an_interrupted_race_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    fits, original = [], fitting.fit_classifier

    def stop_at_the_fifteenth(*arguments):
        fits.append(None)
        if len(fits) == 15:
            raise KeyboardInterrupt
        return original(*arguments)

    X, y = noisy_copies(np.full(N_COLUMNS, 0.3))
    unbroken = select(Threshold(), COLUMNS, race=True).fit(X, y)
    monkeypatch.setattr(fitting, "fit_classifier", stop_at_the_fifteenth)
    selector = select(Threshold(), COLUMNS, race=True, checkpoint=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, y)
    selector.fit(X, y)
    assert len(fits) == N_COLUMNS + 2 + 1  # one round, two finalists, and the interrupted fit
    assert finalists(selector) == finalists(unbroken)
    assert selector.certificate_.to_dict() == unbroken.certificate_.to_dict()


def test_a_race_with_groups_fits_and_scores_on_different_groups(calls):
    X, y = noisy_copies(n_rows=4200)
    groups = np.arange(len(y)) // 10
    selector = select(Threshold(), COLUMNS, race=True).fit(X, y, groups=groups)
    assert finalists(selector) == [0, 1]
    ((_, [fold]), _) = calls
    assert not set(groups[fold.train.indices]) & set(groups[fold.validation.indices])


class SlowStep(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


@pytest.mark.parametrize(
    ("data", "estimators", "options"),
    [
        pytest.param({"n_rows": 3996}, thresholds(), {}, id="few rows"),
        pytest.param({"positives": 0.006}, thresholds(), {}, id="few positives"),
        pytest.param({}, thresholds(columns=[0, 9]), {}, id="two candidates"),
        pytest.param(
            {},
            [DecisionTreeClassifier(max_depth=1, random_state=seed) for seed in range(6)],
            {},
            id="quick candidates",
        ),
        pytest.param(
            {"errors": [0.1]},
            [RandomForestClassifier(20, max_depth=depth) for depth in range(1, 5)],
            {},
            id="no quicker on fewer rows",
        ),
        pytest.param(
            {},
            [*thresholds(columns=range(4)), *(GaussianNB() for _ in range(4))],
            {"preprocessor": make_pipeline(*(SlowStep() for _ in range(4)))},
            id="mostly preprocessing",
        ),
    ],
)
def test_no_round_is_run_where_a_race_would_not_pay(data, estimators, options, calls):
    selector = select(estimators, race=True, **options).fit(*noisy_copies(**data))
    assert len(calls) == 1
    assert len(finalists(selector)) == len(estimators)


def test_cheap_and_frozen_candidates_reach_the_final_unraced(calls):
    X, y = noisy_copies()
    # This one knows the training rows by heart, and would beat everyone on them.
    memory = DecisionTreeClassifier(random_state=0).fit(X[:3000], y[:3000])
    frozen = FixedThresholdClassifier(FrozenEstimator(memory))
    frozen = make_pipeline(SlowStep(), frozen)
    selector = select([*thresholds(), GaussianNB(priors=[1, 0]), frozen], race=True)
    with np.errstate(divide="ignore"):
        selector.fit(X[:3000], y[:3000], X_val=X[3000:], y_val=y[3000:])
    assert finalists(selector) == [0, 20, 21]
    assert len(calls[0][0]) == 20


def test_a_candidate_that_fails_only_on_fewer_rows_reaches_the_final_and_can_win():
    estimators = [NeedsRows(0), *thresholds(columns=range(4, N_COLUMNS))]
    selector = select(estimators, race=True, error_score="raise").fit(*noisy_copies())
    assert finalists(selector) == [0, 1, 2]
    assert selector.best_index_ == 0


def test_a_candidate_that_fails_only_in_the_second_round_reaches_the_final(calls):
    estimators = [FailsInSecondRound(0), *thresholds(columns=[0] * 40)]
    assert finalists(select(estimators, race=True).fit(*noisy_copies())) == [0, 1, 2]
    assert len(calls) == 3


@pytest.mark.parametrize("scored_rows", [range(1001, 4000), range(1000)], ids=["whole", "blocks"])
def test_a_candidate_without_a_finite_score_in_the_race_reaches_the_final(scored_rows):
    def scorer(model, X, y):
        if model.column == 19 and len(y) in scored_rows:
            return np.nan
        return np.mean(model.predict(X) == y)

    selector = select(Threshold(), COLUMNS, race=True, scoring=scorer).fit(*noisy_copies())
    assert finalists(selector) == [0, 1, 19]


def test_a_candidate_that_always_fails_is_reported_as_failed():
    with pytest.warns(FitFailedWarning, match="1 of 21"):
        selector = select([Threshold(99), *thresholds()], race=True).fit(*noisy_copies())
    assert list(selector.cv_results_["status"][:4]) == ["failed", "ok", "ok", "dropped"]


def test_the_only_candidate_to_meet_a_requirement_is_not_dropped_for_its_main_score():
    X, y = noisy_copies(np.linspace(0.15, 0.25, N_COLUMNS))
    X[:, -1] = y * (np.arange(len(y)) % 4 == 0)  # never wrongly positive, with a recall of 25%
    options = {"scoring": ["recall", "precision"], "race": True}
    assert 19 not in finalists(select(Threshold(), COLUMNS, **options).fit(X, y))
    selector = select(Threshold(), COLUMNS, require={"precision": 0.9}, **options).fit(X, y)
    assert selector.best_index_ == 19
    assert len(finalists(selector)) < 10


def test_the_closest_to_a_requirement_goes_on_when_none_meets_it_on_fewer_rows():
    X, y = noisy_copies([*np.full(18, 0.3), 0.15, 0])
    X[:, :18] = np.maximum(X[:, :18], y[:, None])  # full recall
    options = {"scoring": ["recall", "precision"], "require": {"precision": 0.95}}
    selector = select([*thresholds(columns=range(18)), Improves(18)], race=True, **options)
    assert selector.fit(X, y).best_index_ == 18
    assert len(finalists(selector)) == 2


def test_the_best_that_meets_a_requirement_survives_both_looser_and_stricter_rivals():
    X, y = noisy_copies(np.full(N_COLUMNS, 0.3), 8000)
    place = np.random.default_rng(1).random(len(y))
    X[:, :8] = (y | (place < 0.5))[:, None]  # full recall, and a precision of 67%
    X[:, 8:16] = (y & (place < 0.2))[:, None]  # full precision, and a recall of 20%
    X[:, 16] = np.where(y, place < 0.6, place < 0.02)
    options = {"scoring": ["recall", "precision"], "require": {"precision": 0.85}}
    assert select(Threshold(), COLUMNS, race=True, **options).fit(X, y).best_index_ == 16


def plain_scorer(model, X, y):
    return {
        "wrong way": -np.mean(model.predict(X) == y),
        "right way": np.mean(model.predict(X) == y),
    }


@pytest.mark.parametrize(
    ("options", "positives", "best"),
    [
        ({"scoring": "roc_auc"}, 0.03, 0),
        ({"scoring": "matthews_corrcoef"}, 0.5, 0),
        ({"scoring": plain_scorer, "refit": "wrong way"}, 0.5, 19),
        ({"scoring": plain_scorer, "refit": "right way"}, 0.5, 0),
    ],
)
def test_the_race_follows_the_picking_scorer(options, positives, best):
    X, y = noisy_copies([0.01, *np.full(18, 0.3), 0.6], positives=positives)
    selector = select(Scored(), COLUMNS, race=True, **options).fit(X, y)
    assert selector.best_index_ == best
    assert len(finalists(selector)) == 2


class Weighted(Threshold):
    def fit(self, X, y, sample_weight):
        assert len(sample_weight) == len(y)
        return super().fit(X, y)


def test_the_race_follows_the_weights():
    X, y = noisy_copies()
    counts = np.arange(len(y)) % 5 == 0
    X[:, -1] = np.where(counts, y, 1 - y)
    selector = select(Weighted(), COLUMNS, race=True)
    assert selector.fit(X, y, sample_weight=np.where(counts, 1, 1e-3)).best_index_ == 19
    assert len(finalists(selector)) == 2


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "balanced_accuracy"])
def test_blocks_are_scored_as_the_scorer_would_score_them(scoring, monkeypatch):
    seen, original = [], Scoring.outcome

    def record(self, index, responses, fold, fitted):
        seen.append((responses.like, fold, original(self, index, responses, fold, fitted)))
        return seen[-1][-1]

    monkeypatch.setattr(Scoring, "outcome", record)
    X, y = noisy_copies()
    weights = np.random.default_rng(0).uniform(0.1, 1, len(y))
    kind = type("WeightedAndScored", (Weighted, Scored), {})
    select(kind(), COLUMNS, race=True, scoring=scoring).fit(X, y, sample_weight=weights)
    model, fold, report = seen[0]
    for block, score in zip(fold.blocks, report.block_scores["score"], strict=True):
        rows = fold.validation.indices[block]
        expected = get_scorer(scoring)(model, X[rows], y[rows], sample_weight=weights[rows])
        assert score == pytest.approx(expected, abs=1e-12)


def test_a_precomputed_kernel_is_cut_in_both_directions(calls):
    X, y = noisy_copies([0, 0.3], 3100)
    X = X.astype(np.float32)
    grid = {"C": np.geomspace(1, 2, 12)}
    selector = select(SVC(kernel="precomputed"), grid, race=True, validation_size=100)
    selector.fit(X @ X.T, y)
    assert len(finalists(selector)) == 2
    assert selector.best_score_ == 1


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_boosters_that_stop_early_are_raced_and_the_winner_is_an_ordinary_fit(library):
    X, y = noisy_copies(ERRORS[4:8])
    frame, labels = pd.DataFrame(X, columns=list("abcd")), np.array(["no", "yes"])[y]
    options = {"n_estimators": 2000, "early_stopping_rounds": 2, "learning_rate": 0.02, "n_jobs": 1}
    booster = XGBClassifier(**options)
    if library == "lightgbm":
        booster = LGBMClassifier(verbose=-1, **options)
    available(booster)
    name = "min_split_gain" if library == "lightgbm" else "gamma"
    grid = {name: [30, *np.linspace(1e4, 2e4, 11)]}
    raced = select(booster, grid, race=True).fit(frame, labels)
    assert len(finalists(raced)) == 2
    plain = select(booster, {name: [30]}).fit(frame, labels)
    np.testing.assert_array_equal(raced.predict_proba(frame), plain.predict_proba(frame))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0]),
        ({"share_work": False}, [0]),
        ({"selection": "simplest"}, [0, 1, 2]),
        ({"scoring": ["accuracy"], "require": {"accuracy": 0.9}}, [0, 1, 2]),
    ],
)
def test_a_forest_at_several_sizes_needs_only_one_to_pick_the_best(options, expected):
    X, y = noisy_copies([0, 0.5])
    forest = RandomForestClassifier(max_depth=1, max_features=None)
    estimators = [("forest", forest), *[(f"t{at}", Threshold(1)) for at in range(8)]]
    selector = select(estimators, {"forest__n_estimators": [5, 10, 20]}, race=True, **options)
    assert [index for index in finalists(selector.fit(X, y)) if index < 3] == expected


@pytest.mark.parametrize(
    ("sizes", "gaps", "expected"),
    [
        ([100, 200, 300], [3.9, 0], 100),  # raced at 25, 50 and 75 trees, so gaps shrink fourfold
        ([100, 200, 300], [4.1, 3.9], 200),
        ([300, 200, 100], [4.1, 4.1], 300),
        ([10, 300], [1], 300),  # ten trees race whole
        ([10, 300], [0.8], 10),
        ([50, 100], [0], 100),  # both race at 25 trees, which says nothing
    ],
)
def test_a_forest_keeps_the_trees_that_are_worth_a_standard_error(sizes, gaps, expected):
    forests = [Candidate(size, "", "", {}, RandomForestClassifier(size)) for size in sizes]
    scoring = Scoring(tuple(make_scorers(None, None)), np.array([0, 1]))
    stand_ins = {forest.index: lightened(forest, scoring, False) for forest in forests}
    noise = np.tile([-3.0, 3.0], 5)  # with a standard error of 1
    results = {max(sizes): BlockScore(0.0, np.zeros(10))}
    for size, gap in zip(sorted(sizes), gaps, strict=False):
        results[size] = BlockScore(-gap, noise)
    entrant = Entrant(tuple(forests), forests[0].estimator, 1, 1)
    kept = with_one_forest_size(entrant, stand_ins, results)
    assert [forest.index for forest in kept.candidates] == [expected]


def test_a_round_is_stratified_and_every_block_has_every_class():
    y = np.repeat([0, 1, 2], [11_000, 990, 10])
    fold = trial_fold(Rows(np.zeros((len(y), 1)), y), 1 / 8, seed=0)
    assert np.bincount(fold.train.labels).tolist() == [1375, 123, 1]
    assert len(fold.validation) == pytest.approx(4000, abs=3)
    assert not np.intersect1d(fold.train.indices, fold.validation.indices).size
    assert len(np.unique(np.concatenate(fold.blocks))) == len(fold.validation)
    for block in fold.blocks:
        assert np.bincount(fold.validation.labels[block]) == pytest.approx([367, 33, 1], abs=1)
        assert 2 in fold.validation.labels[block]


def test_a_large_round_scores_on_as_many_rows_as_it_fits_on():
    y = np.arange(80_000) % 2
    fold = trial_fold(Rows(np.zeros((len(y), 1)), y), 1 / 8, seed=0)
    assert len(fold.validation) == pytest.approx(10_000, abs=2)


def test_a_round_and_its_blocks_keep_groups_whole():
    X, y = noisy_copies([0.1], 6000)
    fold = trial_fold(Rows(X, y, groups=np.arange(6000) // 20), 1 / 8, seed=0)
    parts = [fold.train.groups, *(fold.validation.groups[block] for block in fold.blocks)]
    assert all(set(np.unique(part, return_counts=True)[1]) == {20} for part in parts)
    assert sum(len(np.unique(part)) for part in parts) == len(np.unique(np.concatenate(parts)))
    assert trial_fold(Rows(X, y, groups=np.arange(6000) // 600), 1 / 8, seed=0) is None


def candidate(estimator, index=0):
    return Candidate(index, str(index), "", {}, estimator)


def cut_of(*rows, fewest=1):
    """Each row is a model, its cost, and its gap to the first row in standard errors."""
    wobble = np.tile([-3.0, 3.0], 5)  # a standard error of 1
    shared = np.arange(10) * 100.0  # noise that pairing removes
    costs, scores = {}, {}
    for index, (model, cost, gap) in enumerate(rows):
        costs[Entrant((candidate(model, index),), model, cost, cost)] = cost
        scores[index] = BlockScore(-gap, shared + wobble * (index > 0))
    kept = survivors(costs, scores, Cut(margin=2, budget=10, kind_margin=4, kind_budget=50), fewest)
    return [entrant.candidates[0].index for entrant in kept]


def test_a_cut_keeps_those_within_the_margin_and_the_budget_best_first():
    svc = SVC()
    assert cut_of((svc, 1, 0), (svc, 1, 1.9), (svc, 1, 2.1)) == [0, 1]
    assert cut_of((svc, 4, 0), (svc, 4, 1), (svc, 4, 0.5), (svc, 2, 1.5)) == [0, 2, 3]
    assert cut_of((svc, 99, 0), (svc, 1, 0.1)) == [0]
    assert cut_of((svc, 99, 0), (svc, 99, 9), (svc, 1, 10), fewest=2) == [0, 1]


def test_a_cut_gives_the_best_of_each_kind_wider_limits():
    svc, linear, bayes = SVC(), LogisticRegression(), GaussianNB()
    assert cut_of((svc, 1, 0), (linear, 1, 3), (linear, 1, 3.1), (bayes, 1, 4.1)) == [0, 1]
    assert cut_of((svc, 9, 0), (linear, 30, 1), (bayes, 30, 2)) == [0, 1]


def test_an_entrant_is_one_shared_fit_and_pays_its_share_of_the_steps():
    forests = [RandomForestClassifier(size, random_state=0) for size in (50, 100)]
    models = [*forests, SVC(C=1), SVC(C=2)]
    listed = [candidate(make_pipeline(SlowStep(), own), at) for at, own in enumerate(models)]
    scoring = Scoring(tuple(make_scorers(None, None)), np.array([0, 1]))
    entrants = entrants_of(listed, Evaluate(FitContext({}, 0), scoring, n_features=10), 5000)
    members = sorted([own.index for own in entrant.candidates] for entrant in entrants)
    assert members == [[0, 1], [2], [3]]
    for entrant in entrants:  # the step is estimated at about a second
        assert entrant.cost_alone - entrant.cost == pytest.approx(2 / 3, rel=0.05)


BOOSTING = HistGradientBoostingClassifier(max_iter=400, learning_rate=0.02)
FAST_BOOSTING = HistGradientBoostingClassifier(max_iter=400, learning_rate=0.1)


@pytest.mark.parametrize(
    ("model", "scoring", "is_one_kind", "expected"),
    [
        (BOOSTING, "f1", False, {"max_iter": 100, "learning_rate": 0.08}),
        (BOOSTING, "roc_auc", True, {"max_iter": 40, "learning_rate": 0.2}),
        (FAST_BOOSTING, "f1", False, {"max_iter": 100, "learning_rate": 0.2}),
        (FAST_BOOSTING, "f1", True, {"max_iter": 40, "learning_rate": 0.4}),
        (FAST_BOOSTING, "neg_log_loss", True, {"max_iter": 200, "learning_rate": 0.2}),
        (FAST_BOOSTING, plain_scorer, True, {"max_iter": 200, "learning_rate": 0.2}),
        (HistGradientBoostingClassifier(max_iter=20), "f1", False, {}),
        (HistGradientBoostingClassifier(learning_rate=0.5), "f1", False, {"max_iter": 25}),
        (RandomForestClassifier(400), "f1", True, {"n_estimators": 100}),
        (RandomForestClassifier(40), "f1", True, {"n_estimators": 25}),
        (RandomForestClassifier(400), "neg_brier_score", True, {}),
        (LogisticRegression(max_iter=400), "f1", True, {}),
        (HistGradientBoostingClassifier(max_iter=0), "f1", True, {}),
        (HistGradientBoostingClassifier(learning_rate=-1), "f1", True, {}),
        (type("RandomForestOfMyOwn", (Threshold,), {})(), "f1", True, {}),
    ],
)
def test_ensembles_race_in_a_smaller_size(model, scoring, is_one_kind, expected):
    before = model.get_params()
    scorers = Scoring(tuple(make_scorers(scoring, None)), np.array([0, 1]))
    wrapped = make_pipeline(StandardScaler(), FixedThresholdClassifier(model))
    light = lightened(candidate(wrapped), scorers, is_one_kind).estimator[-1].estimator
    assert light.get_params() == before | expected
    assert model.get_params() == before


class FailsInFinal(NeedsRows):
    refused = range(3000, 4000)


def test_the_error_names_the_race_if_only_its_finalists_failed():
    with pytest.raises(ValueError, match="Every finalist failed. Pass race=False"):
        select(FailsInFinal(), COLUMNS, race=True).fit(*noisy_copies())


def test_a_time_limit_serves_the_finalists_best_first(monkeypatch):
    orders, for_a_budget = [], evaluation.for_a_budget

    def recorded(tasks, folds, listed, is_ranked):
        orders.append(is_ranked)
        return for_a_budget(tasks, folds, listed, is_ranked)

    monkeypatch.setattr(evaluation, "for_a_budget", recorded)
    select(Threshold(), COLUMNS, race=True, max_time=1e6).fit(*noisy_copies())
    assert (orders[0], orders[-1]) == (False, True)
