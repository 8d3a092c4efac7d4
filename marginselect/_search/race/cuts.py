"""Who goes on after a round of a race."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..._inputs.candidates import Candidate
from ..._plan.cost import is_forest
from ...bounds.arguments import Floats
from .entrants import Entrant, n_trees
from .rows import N_BLOCKS

type BlockScores = dict[int, BlockScore]  # by a candidate's index

# Standard errors by which a candidate clears its requirements: it may, should or will qualify.
_CLEARANCES = (-2, 2, 5)


@dataclass(frozen=True, eq=False)
class BlockScore:
    """A score on the rows of a round, and on each block of them. Higher is better."""

    value: float
    blocks: Floats

    @property
    def is_known(self) -> bool:
        return math.isfinite(self.value) and bool(np.isfinite(self.blocks).sum() > N_BLOCKS / 2)

    def exceeds(self, standard_errors: float) -> bool:
        """Whether it is above zero by more than this many standard errors."""
        blocks = self.blocks[np.isfinite(self.blocks)]
        return bool(self.value > standard_errors * blocks.std(ddof=1) / math.sqrt(len(blocks)))

    def __sub__(self, other: BlockScore) -> BlockScore:
        """The paired difference, from which the noise that the two share has gone."""
        with np.errstate(invalid="ignore"):
            return BlockScore(self.value - other.value, self.blocks - other.blocks)


@dataclass(frozen=True)
class Cut:
    """Keeps those within `margin` standard errors of the leader, best first, while they cost no
    more than `budget` together. The best of each kind of model gets the wider `kind_` limits,
    because kinds gain unequally from more rows.
    """

    margin: float
    budget: float
    kind_margin: float
    kind_budget: float


def contests(scores: BlockScores, slacks: BlockScores) -> Iterator[BlockScores]:
    """The rankings in which doing well keeps a candidate in the race. Each has its own budget.

    `slacks` are the least margins over the targets of `require`. With those, the best picking score
    is worth nothing unless it qualifies, and the candidate that clears them by most may be the only
    one that does.
    """
    yield slacks or scores
    for clearance in _CLEARANCES:
        yield {index: scores[index] for index in slacks if slacks[index].exceeds(clearance)}


def survivors(
    costs: Mapping[Entrant, float], scores: BlockScores, cut: Cut, fewest: int
) -> list[Entrant]:
    """An entrant is as good as its best candidate in `scores`. Ties go to the earliest listed."""
    entrant_of = {}
    for entrant in costs:
        for candidate in entrant.candidates:
            entrant_of[candidate.index] = entrant
    best: dict[Entrant, BlockScore] = {}
    for index in sorted(scores, key=lambda index: (-scores[index].value, index)):
        best.setdefault(entrant_of[index], scores[index])

    kept: list[Entrant] = []
    kinds = set()
    spent = 0.0
    for entrant, score in best.items():
        margin, budget = cut.margin, cut.budget
        if entrant.kind not in kinds:
            margin, budget = cut.kind_margin, cut.kind_budget
        kinds.add(entrant.kind)
        if len(kept) >= fewest:
            gap = best[kept[0]] - score
            if gap.exceeds(margin) or spent + costs[entrant] > budget:
                continue
        kept.append(entrant)
        spent += costs[entrant]
    return kept


def with_one_forest_size(
    entrant: Entrant, stand_ins: Mapping[int, Candidate], scores: BlockScores
) -> Entrant:
    """A forest at the smallest size that should lose under a standard error to the largest.

    Other sizes would win only by luck. What a forest loses to an endless one falls as one over
    its trees, so the gap between two stand-ins tells the gap between their candidates.
    """
    if not is_forest(entrant.classifier):
        return entrant
    *smaller, largest = sorted(entrant.candidates, key=n_trees)
    for candidate in smaller:
        real = 1 / n_trees(candidate) - 1 / n_trees(largest)
        raced = 1 / n_trees(stand_ins[candidate.index]) - 1 / n_trees(stand_ins[largest.index])
        gap = scores[largest.index] - scores[candidate.index]
        if raced > 0 and not gap.exceeds(raced / real):
            return entrant.only([candidate.index])
    return entrant.only([largest.index])
