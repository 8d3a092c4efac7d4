"""How often leads and subgroup bounds are false: `python -m benchmarks.decisions`.

In the hardest case all models are truly equal, and their mistakes are independent. Each claim is
set beside the same claim without its division of delta.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from marginselect import certify

from .common import print_header, print_row

DELTA = 0.05
ERROR_RATE = 0.2
N_LOOKS = 40

type Trial = Callable[[np.random.Generator], tuple[bool, bool]]


def tied(rng: np.random.Generator, n_rows: int, n_models: int) -> tuple[np.ndarray, np.ndarray]:
    y = (rng.random(n_rows) < 0.3).astype(int)
    return y, y[:, None] ^ (rng.random((n_rows, n_models)) < ERROR_RATE)


def lead(metric: str, rng: np.random.Generator) -> tuple[bool, bool]:
    """The true lead is 0. Undivided, the pick is compared as if it had been the only choice."""
    y, outputs = tied(rng, 500, 20)
    if metric == "roc_auc":
        outputs = y[:, None] + rng.normal(size=outputs.shape)
    found = certify(y, outputs, metric=metric, against=0, delta=DELTA)
    pair = outputs[:, [0, found.best_index]]
    undivided = certify(y, pair, metric=metric, against=0, pick=1, delta=DELTA)
    return found.lead_bound > 0, undivided.lead_bound > 0


def subgroups(n_models: int, grouped: bool, rng: np.random.Generator) -> tuple[bool, bool]:
    """Groups of four rows span subgroups, and the rows of a group are right or wrong together."""
    n_rows, size = 2000, 4 if grouped else 1
    y, answers = (own.repeat(size, axis=0) for own in tied(rng, n_rows // size, n_models))
    options = {"by": rng.integers(10, size=n_rows), "groups": np.arange(n_rows) // size}
    divided, undivided = (
        certify(y, answers, delta=delta, **options).subgroups.values()
        for delta in (DELTA, 10 * DELTA)
    )
    return tuple(
        any(own.risk_bound < ERROR_RATE for own in parts) for parts in (divided, undivided)
    )


def looks(rng: np.random.Generator) -> tuple[bool, bool]:
    """Two models, labels only where they disagree, and a look after every 50 rows."""
    y, answers = tied(rng, 50 * N_LOOKS, 2)
    labels = np.where(answers[:, 0] == answers[:, 1], np.nan, y)

    def is_ever_false(delta: float) -> bool:
        return any(
            certify(labels[:n], answers[:n], pick=1, against=0, delta=delta).lead_bound > 0
            for n in range(50, len(y) + 1, 50)
        )

    undivided = is_ever_false(DELTA)
    return undivided and is_ever_false(DELTA / N_LOOKS), undivided


def one_look(rng: np.random.Generator) -> tuple[bool, bool]:
    y, answers = tied(rng, 2000, 2)
    labels = np.where(answers[:, 0] == answers[:, 1], np.nan, y)
    is_false = certify(labels, answers, pick=1, against=0, delta=DELTA).lead_bound > 0
    return is_false, is_false


CASES: dict[str, tuple[Trial, int]] = {
    "Lead in error, 20 models": (partial(lead, "error"), 2000),
    "Lead in F1, 20 models": (partial(lead, "f1"), 400),
    "Lead in ROC AUC, 20 models": (partial(lead, "roc_auc"), 400),
    "Any of 10 subgroups, 1 model": (partial(subgroups, 1, False), 1000),
    "Any of 10 subgroups, 1 model, groups": (partial(subgroups, 1, True), 1000),
    "Any of 10 subgroups, 5 models": (partial(subgroups, 5, False), 400),
    "Lead with missing labels, 2 models, 1 look": (one_look, 2000),
    f"Lead with missing labels, 2 models, {N_LOOKS} looks": (looks, 300),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="the share of the runs to make")
    share = parser.parse_args().share
    print_header("Claim", "Runs", "False", "False without the division")
    for name, (trial, n_runs) in CASES.items():
        rng = np.random.default_rng(0)
        outcomes = [trial(rng) for _ in range(round(share * n_runs))]
        print_row(
            name, f"{len(outcomes):,}", *(f"{rate:.1%}" for rate in np.mean(outcomes, axis=0))
        )
