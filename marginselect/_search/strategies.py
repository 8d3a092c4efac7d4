"""What a search strategy is, and the plainest one."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass

from .._inputs.candidates import Candidate
from .._inputs.folds import Folds
from .._run.evaluate import Evaluate
from .._run.outcome import Outcome

type Outcomes = Generator[Outcome]


@dataclass(frozen=True)
class Setting:
    """What a strategy may know besides: the selector's seed, its `require` option, and whether it
    picks the best score.
    """

    seed: int
    requirements: Mapping[str, float]
    picks_best: bool = True


# A strategy calls `evaluate` as often as it likes, and yields an outcome for every candidate on
# each of the given folds. It may call a candidate "dropped" only on the evidence of the certified
# fold's training rows, because dropped candidates do not count in the bounds.
type Strategy = Callable[[Sequence[Candidate], Folds, Evaluate, Setting], Outcomes]


def exhaustive(
    candidates: Sequence[Candidate], folds: Folds, evaluate: Evaluate, setting: Setting
) -> Outcomes:
    yield from evaluate(candidates, folds)
