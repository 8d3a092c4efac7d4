"""An estimate as text, HTML, JSON and a pickle."""

import dataclasses
import json
import pickle

import pytest

from marginselect import Certificate, Estimate

SEARCH = {"best_name": "svc", "n_rows": 418, "n_splits": 5, "n_candidates": 12}
LOSS = Estimate(
    score=-0.1, lower_bound=-0.1201, interval=(-0.13, -0.0809), title="log loss", is_loss=True
)
FOUND = Estimate(
    score=0.8346,
    lower_bound=0.7899,
    interval=(0.7799, 0.8801),
    title="ROC AUC",
    others={"loss": LOSS, "r2": Estimate(title="r2", withheld="it cannot.")},
    against="plain",
    lead_bound=0.0129,
    **SEARCH,
)


def test_the_sentences_round_outwards_and_say_that_they_are_approximate():
    assert str(FOUND).replace("\n  ", " ").splitlines()[:4] == [
        "The estimated ROC AUC is 0.835 (approximate 95% interval 0.779 to 0.881; one-sided, at "
        "least 0.789).",
        "The estimated log loss is 0.100 (approximate 95% interval 0.080 to 0.130; one-sided, at "
        "most 0.121).",
        "There is no estimate of r2: it cannot.",
        "At the same approximate level, its ROC AUC is better than that of plain by at least "
        "0.012.",
    ]
    assert "approximate, not proved" in " ".join(str(FOUND).split())
    assert "at most 0.021" in str(dataclasses.replace(FOUND, lead_bound=-0.0201))


def test_names_stay_text():
    page = dataclasses.replace(FOUND, best_name="<script>$x$\x1b")._repr_html_()
    assert "not a certificate" in page and "&lt;script&gt;<span>$</span>" in page
    assert "\x1b" not in page


@pytest.mark.parametrize("found", [FOUND, Estimate(withheld="no cv.")])
def test_it_survives_json_and_pickle(found):
    read = Estimate.from_dict(json.loads(json.dumps(found.to_dict(), allow_nan=False)))
    assert read == found == pickle.loads(pickle.dumps(found)) != LOSS
    assert (str(read), read.interval) == (str(found), found.interval)
    assert b"marginselect._estimate." not in pickle.dumps(found)
    with pytest.raises(dataclasses.FrozenInstanceError):
        read.score = 1.0


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"approximate": False},
        {"extra": 1},
        {"score": "0.8"},
        {"score": None},
        {"lower_bound": 0.9},
        {"interval": [0.7]},
        {"interval": None},
        {"delta": 5},
        {"n_rows": 4.5},
        {"withheld": 3},
        {"others": {"loss": {}}},
        {"others": []},
    ],
)
def test_a_damaged_record_is_refused(damage):
    with pytest.raises(ValueError, match="estimate"):
        Estimate.from_dict(FOUND.to_dict() | damage)


def test_it_cannot_be_read_as_a_certificate():
    with pytest.raises(ValueError):
        Certificate.from_dict(FOUND.to_dict())
