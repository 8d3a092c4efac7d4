"""Certificates through JSON and pickle, including those that earlier releases stored."""

import copy
import json
import math
import pickle
from dataclasses import FrozenInstanceError, replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from marginselect import Certificate, certify
from marginselect._certificate import issue, withhold
from tests.metrics.problems import problem

STORED = Path(__file__).parent / "stored"
RECORDS = json.loads((STORED / "0.1.0.json").read_text())
RECORDS_2 = json.loads((STORED / "0.2.0.json").read_text())


def state(certificate):
    """Unlike ==, this tells infinity from None and tuples from lists."""
    others = {name: (type(other), state(other)) for name, other in certificate.others.items()}
    return repr({**vars(certificate), "others": others})


@pytest.fixture(scope="module")
def full():
    rows = problem().with_holdout(weights=np.linspace(1, 2, 120), weight_cap=2.0)
    metric = rows.metric("cost")
    observations = [None, *rows.observations(metric), None]
    main = issue(metric, rows.holdout, observations, 3, "abcde", 0.05, dropped=[0], unfinished=[4])
    others = {"accuracy": replace(main, scorer="accuracy", weight_cap=None)}
    return replace(main, others=others, requirements=(("accuracy", 0.5),))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"vc_bound": math.inf, "vc_dimension": math.inf, "vc_obstacle": "reasons"},
        {"vc_bound": math.inf, "vc_dimension": None},
        {"vc_bound": 0.4, "vc_dimension": 3},
        {"unbounded_scorer": "matthews_corrcoef"},
    ],
    ids=str,
)
def test_round_trips_are_exact(full, changes):
    for original in replace(full, **changes), withhold(replace(full, **changes), "Because."):
        record = json.loads(json.dumps(original.to_dict(), allow_nan=False))
        pickled = pickle.loads(pickle.dumps(original))
        for back in Certificate.from_dict(record), pickled, copy.deepcopy(original):
            assert state(back) == state(original)
            assert (back, hash(back)) == (original, hash(original))


def test_a_record_has_the_score_bound_and_no_numpy_numbers(full):
    record = replace(full, requirements=(("accuracy", np.float32(0.5)),)).to_dict()
    assert json.loads(json.dumps(record))["requirements"] == [["accuracy", 0.5]]
    assert record["score_bound"] == -full.risk_bound


def test_a_certificate_cannot_be_changed(full):
    with pytest.raises(FrozenInstanceError):
        full.risk_bound = 0.0


def test_the_pickled_path_is_that_of_the_first_release(full):
    assert b"cmarginselect._certificate\nCertificate\n" in pickle.dumps(full, protocol=0)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"risk_bound": 0.1}, "lacks.*best_index"),
        ({**RECORDS["plain"], "run": 3}, "extra keys.*run"),
        ({**RECORDS["plain"], "version": 99}, "newer"),
        ({**RECORDS["plain"], "delta": 99}, "impossible value for delta"),
        ({**RECORDS["plain"], "delta": "0.05"}, "delta cannot be '0.05'"),
        ({**RECORDS["plain"], "contenders": [1, 7]}, "contenders"),
        ({**RECORDS["plain"], "errors": [0.1, 0.2]}, "errors"),
        ({**RECORDS["plain"], "oracle_bound": None}, "oracle_bound"),
        ({**RECORDS["plain"], "best_index": 0}, "best_name contradicts"),
        ({**RECORDS_2["plain"], "risk_bound": 0.01}, "score_bound contradicts"),
        ({k: v for k, v in RECORDS_2["withheld"].items() if k != "withheld"}, "lacks.*withheld"),
        ([1, 2], "should be a dict"),
    ],
)
def test_foreign_records_are_refused(record, cause):
    with pytest.raises(ValueError, match=cause):
        Certificate.from_dict(record)


JUNK = [None, -1, 0, 99, 10**400, 0.5, math.nan, math.inf, True, "x", [], [99], [[1]], {}, {"a": 1}]


def test_any_damage_is_refused_or_leaves_a_certificate_that_can_be_shown(full):
    record, n_refused = full.to_dict(), 0
    for name, junk in product(record, JUNK):
        try:
            opened = Certificate.from_dict(record | {name: junk})
        except ValueError:
            n_refused += 1
        else:
            assert str(opened) and repr(opened) and opened._repr_html_()
    assert n_refused > 0.75 * len(record) * len(JUNK)


@pytest.mark.parametrize(
    "metric",
    ["d2_log_loss_score", "matthews_corrcoef", "positive_likelihood_ratio", "average_precision"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*is higher for")
def test_scores_on_any_scale_can_be_shown_and_stored(metric):
    y = np.arange(60) % 2
    risks = {"perfect": y * 1.0, "wrong": 1.0 - y, "fair": np.where(np.arange(60) < 50, y, 0.5)}
    outputs = {name: {"predict": p > 0.5, "predict_proba": p} for name, p in risks.items()}
    found = certify(y, outputs, metric=metric, pick="fair", against="wrong", by=np.arange(60) < 1)
    for own in found, *found.subgroups.values():
        record = json.loads(json.dumps(own.to_dict(), allow_nan=False))
        assert state(Certificate.from_dict(record)) == state(own)
        assert "nan" not in own._repr_html_()
    if np.isinf(own.oracle_bound):
        with pytest.raises(ValueError, match="too few|no bound|no validation row"):
            own.required_validation_size(0.01)


def test_infinities_keep_their_sign_and_place(full):
    errors = (math.nan, -math.inf, -2.0, -3.0, math.nan)
    unlimited = replace(full, worst_loss=0.0, risk_bound=-1.5, errors=errors, trivial_loss=-1.0)
    record = json.loads(json.dumps(unlimited.to_dict(), allow_nan=False))
    assert state(Certificate.from_dict(record)) == state(unlimited)


@pytest.fixture(scope="module")
def old():
    return pickle.loads((STORED / "0.1.0.pkl").read_bytes())


@pytest.mark.parametrize("name", RECORDS)
def test_pickles_and_records_of_the_first_release_open_whole(old, name):
    opened = old[name]
    assert state(Certificate.from_dict(RECORDS[name])) == state(opened)
    assert opened.to_dict().items() >= RECORDS[name].items()
    assert opened.score_bound == 1 - opened.risk_bound
    assert opened.best_name in str(opened)
    assert opened.best_name in opened._repr_html_()


@pytest.mark.parametrize("name", RECORDS_2)
def test_pickles_and_records_of_the_second_release_open_whole(name):
    opened = pickle.loads((STORED / "0.2.0.pkl").read_bytes())[name]
    assert state(Certificate.from_dict(RECORDS_2[name])) == state(opened)
    assert Certificate.from_dict(opened.to_dict()) == opened
    kept = {
        key: value for key, value in RECORDS_2[name].items() if key not in ("version", "others")
    }
    assert opened.to_dict().items() >= kept.items()
    assert opened.others.keys() == RECORDS_2[name]["others"].keys()
    text = " ".join(str(opened).split())
    assert ("36.04, scikit-learn's clip" in text) == (name == "required")
    assert ("error per group" in text) == (name == "grouped")
    assert ("truly best" in text) == (name not in ("unbounded", "withheld"))


def test_old_certificates_keep_their_caveats_and_plans(old):
    def text(name):
        return " ".join(str(old[name]).split())

    assert "not proved" in text("approximate")
    assert "not proved" not in text("plain")
    assert "SelectKBest" in text("withheld")
    assert "balanced error" in text("balanced")
    assert (old["unseen class"].rarest_class_rows, old["unseen class"].n_class_bounds) == (3, 4)
    plans = [old[name].required_validation_size(0.01) for name in ("plain", "grouped", "balanced")]
    assert plans == [2902, 3475, 23359]
