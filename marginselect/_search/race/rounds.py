"""Racing: drop hopeless candidates on the evidence of the training rows alone.

Nothing here may depend on a validation row or on a measured time. The first would make the bounds
false, and the second would make a seeded search unrepeatable.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product, zip_longest

from ..._inputs.candidates import Candidate
from ..._inputs.folds import Fold
from ..._inputs.rows import Rows
from ..._labels import distinct
from ..._model.outcome import Outcome
from ..._model.scoring import Scoring
from ..._run.evaluate import Evaluate
from ..._run.scoreboard import Scoreboard
from ..certifier import Certifier
from .cuts import BlockScore, BlockScores, Cut, contests, survivors, with_one_forest_size
from .entrants import Entrant, candidates_of, entrants_of, lightened
from .rows import trial_fold

FEWEST_ROWS = 3000
# To score one candidate in one round. A scorer that is not vectorised is called on every block.
_SECONDS_VECTORISED, _SECONDS_BY_SCORER = 0.004, 0.025

# Shares of the estimated time of the search without a race, tuned on benchmarks/racing.py.
_TOO_CHEAP_TO_RACE = 0.005
_MOST_FOR_ONE_ENTRANT = 0.4  # exceeded by very short lists, and behind one slow shared step
_MOST_FOR_OPENING_ROUND = 0.35  # exceeded when all candidates are quick
_FIRST_CUT = Cut(margin=2.5, budget=0.05, kind_margin=4, kind_budget=0.25)
_LAST_CUT = Cut(margin=1.5, budget=0.07, kind_margin=2, kind_budget=0.5)


@dataclass(frozen=True, eq=False)
class Round:
    """Stand-ins for the candidates, the rows to try them on, and what each will cost; by index."""

    fold: Fold
    stand_ins: Mapping[int, Candidate]
    costs: Mapping[int, float]

    def cost(self, entrants: Sequence[Entrant]) -> float:
        return sum(self.costs[candidate.index] for candidate in candidates_of(entrants))


def race_on_training_rows(
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    board: Scoreboard,
    evaluate: Evaluate,
    certifier: Certifier,
    picks_best: bool,
) -> None:
    """Fill the board as `evaluate` would, but call hopeless candidates "dropped"."""
    train, requirements = folds[-1].train, certifier.requirements
    rounds = _Race(candidates, board.names, train, len(folds), evaluate, requirements)
    latest, dropped = rounds.run(picks_best)
    dropped -= {certifier.against}
    for index, fold in product(dropped, folds):
        board.add(Outcome(index, fold.number, "dropped"))
    finalists = [candidate for candidate in candidates if candidate.index not in dropped]
    # The best go first, in case `max_time` ends the final early.
    finalists.sort(key=lambda candidate: -latest.get(candidate.index, -math.inf))
    replace(evaluate, is_ranked=bool(latest))(finalists, folds, board)


class _Race:
    """Up to two rounds, each followed by a cut. It holds the training rows and no others."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        names: Sequence[str],
        train: Rows,
        n_folds: int,
        evaluate: Evaluate,
        requirements: Mapping[str, float],
    ) -> None:
        self.names = names
        self.train = train
        self.requirements = requirements
        # Only the scorers that decide, with the classes of the training rows alone.
        given, classes = evaluate.scoring, distinct(train.labels)
        deciding = given.scorers[0], *(own for own in given.scorers[1:] if own.name in requirements)
        self.scoring = Scoring(deciding, classes, given.refit, is_strict=given.is_strict)
        self.evaluate = replace(evaluate, scoring=self.scoring)
        # Costs are those with work shared, so that `share_work` changes no result.
        self.planner = replace(evaluate, scoring=replace(given, classes=classes), share_work=True)
        self.everyone = entrants_of(candidates, self.planner, len(train), n_folds)
        self.total = sum(entrant.cost for entrant in self.everyone)

    def run(self, picks_best: bool) -> tuple[dict[int, float], set[int]]:
        """The latest score of each candidate that has one, by index, and those to drop."""
        entrants = self._worth_racing()
        rounds = self._rounds(entrants)
        # Whoever goes straight to the final is one of the two finalists that there must be.
        fewest = 1 if len(entrants) < len(self.everyone) else 2
        latest: dict[int, float] = {}
        scores: BlockScores = {}
        for current, following in zip_longest(rounds, rounds[1:]):
            final_cost = sum(entrant.cost for entrant in entrants)
            if len(entrants) <= fewest or final_cost <= _LAST_CUT.budget * self.total:
                break
            if self.evaluate.is_late():
                break
            scores, slacks = self._scores(current, entrants)
            for candidate in candidates_of(entrants):
                if candidate.index in scores:
                    latest[candidate.index] = scores[candidate.index].value
                else:  # it leaves the race for the final
                    latest.pop(candidate.index, None)
            entrants = self._cut(entrants, scores, slacks, following, fewest)

        if scores and picks_best and not self.requirements:  # other rules may want any size
            stand_ins = rounds[0].stand_ins
            entrants = [with_one_forest_size(own, stand_ins, scores) for own in entrants]
        return latest, latest.keys() - {candidate.index for candidate in candidates_of(entrants)}

    def _worth_racing(self) -> list[Entrant]:
        """The rest go straight to the final."""
        entrants = []
        spent = 0.0
        for entrant in sorted(self.everyone, key=lambda entrant: entrant.cost):
            spent += entrant.cost
            if spent > _TOO_CHEAP_TO_RACE * self.total and not entrant.is_frozen:
                entrants.append(entrant)
        return entrants

    def _rounds(self, entrants: Sequence[Entrant]) -> list[Round]:
        """No rounds, if a race might take longer than it saves."""
        allowance = _MOST_FOR_OPENING_ROUND * self.total
        for scorer in self.scoring.scorers:
            seconds = (
                _SECONDS_VECTORISED if scorer.name in self.scoring.vectors else _SECONDS_BY_SCORER
            )
            allowance -= seconds * len(list(candidates_of(entrants)))
        if not entrants or allowance <= 0:
            return []
        if max(entrant.cost_alone for entrant in entrants) > _MOST_FOR_ONE_ENTRANT * self.total:
            return []
        # Boosters of one kind lose alike by being shortened, so they can spend more on rows.
        is_one_kind = len({entrant.kind for entrant in entrants}) == 1
        stand_ins = {}
        for candidate in candidates_of(entrants):
            stand_ins[candidate.index] = lightened(candidate, self.scoring, is_one_kind)
        # An eighth may have too few rows of a rare class.
        first = self._round(stand_ins, 1 / 8) or self._round(stand_ins, 1 / 4)
        last = self._round(stand_ins, 1 / 2 if is_one_kind else 1 / 3)
        if last is None:
            return []
        rounds = [last]
        if first and last.cost(entrants) - first.cost(entrants) > _FIRST_CUT.budget * self.total:
            rounds = [first, last]
        if rounds[0].cost(entrants) > allowance:
            return []
        return rounds

    def _round(self, stand_ins: Mapping[int, Candidate], share: float) -> Round | None:
        fold = trial_fold(self.train, share, self.evaluate.context.seed)
        if fold is None:
            return None
        costs = {}
        for entrant in entrants_of(stand_ins.values(), self.planner, len(fold.train)):
            for candidate in entrant.candidates:
                costs[candidate.index] = entrant.cost / len(entrant.candidates)
        return Round(fold, stand_ins, costs)

    def _scores(
        self, current: Round, entrants: Sequence[Entrant]
    ) -> tuple[BlockScores, BlockScores]:
        """The picking scores, and the slacks. Whoever is left out has no evidence against it."""
        stand_ins = [current.stand_ins[candidate.index] for candidate in candidates_of(entrants)]
        board = Scoreboard(self.names, [current.fold], self.scoring)
        self.evaluate(stand_ins, [current.fold], board, "Racing")
        required = [own for own in self.scoring.scorers if own.name in self.requirements]
        scores, slacks = {}, {}
        for [outcome] in board.outcomes:
            if outcome.status != "ok" or any(own.column not in outcome.scores for own in required):
                continue
            column = self.scoring.picking_column(outcome.scores)
            score = BlockScore(outcome.score, outcome.block_scores[column])
            margins = []
            for scorer in required:
                value = outcome.scores[scorer.column] - self.requirements[scorer.name]
                margins.append(BlockScore(value, outcome.block_scores[scorer.column]))
            if all(own.is_known for own in [score, *margins]):
                scores[outcome.index] = score
                if margins:
                    slacks[outcome.index] = min(margins, key=lambda margin: margin.value)
        return scores, slacks

    def _cut(
        self,
        entrants: Sequence[Entrant],
        scores: BlockScores,
        slacks: BlockScores,
        following: Round | None,
        fewest: int,
    ) -> list[Entrant]:
        """Those who go on. Each cut has a budget for whatever follows it."""
        cut = _LAST_CUT if following is None else _FIRST_CUT
        shares = {}
        for entrant in entrants:
            entrant = entrant.only(scores)
            cost = entrant.cost if following is None else following.cost([entrant])
            shares[entrant] = cost / self.total
        kept: set[Entrant] = set()
        for contest in contests(scores, slacks):
            kept.update(survivors(shares, contest, cut, fewest))
        return [entrant for entrant in shares if entrant in kept]
