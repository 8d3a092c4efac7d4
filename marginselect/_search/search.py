"""One search, from a problem to a certified pick."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from .._certificate import Certificate
from .._inputs.estimators import Params
from .._model.recipe import Fitted
from .._run.checkpoint import check_repeatable
from .._run.dispatch import Limits
from .._run.evaluate import Evaluate
from .._run.pools import open_pool
from ..bounds.arguments import Mask
from .certifier import Certifier, Terms
from .picking import pick
from .problem import Problem
from .race import race
from .scoreboard import Scoreboard
from .sequences import threshold_sequences
from .strategies import Setting, Strategy, exhaustive


@dataclass(frozen=True)
class SearchResult:
    """The winner is at `index`, and `fitted` is its ordinary fit on the certified fold."""

    board: Scoreboard
    index: int
    fitted: Fitted
    certificate: Certificate


def search(
    problem: Problem, options: Params, n_settings: int, flaw: str | None, copies: Sequence[Mask]
) -> SearchResult:
    """`options` are the selector's parameters."""
    terms = Terms(float(options["delta"]), n_settings, flaw, copies)
    required = options["require"] or {}
    sequences = list(threshold_sequences(problem, required))
    certifier = Certifier(problem.folds.certified, problem.scoring, terms, required, sequences)
    selection = options["refit"] if callable(options["refit"]) else options["selection"]
    if options["checkpoint"] is not None:
        check_repeatable(options["random_state"], options["cv"])
    strategy: Strategy = race if options["race"] else exhaustive
    setting = Setting(problem.cookbook.seed, required, selection == "best")
    names = [candidate.name for candidate in problem.candidates]
    board = Scoreboard(names, problem.folds, problem.scoring, options["error_score"])
    timeout = options["timeout"]
    with closing(open_pool(options["n_jobs"], must_end_workers=timeout is not None)) as pool:
        evaluate = Evaluate(
            problem.cookbook,
            problem.scoring,
            problem.data.feature_attributes.get("n_features_in_", 100),
            options["share_work"],
            pool,
            Limits.from_now(options["max_time"], timeout),
            options["checkpoint"],
            shows_progress=options["verbose"] > 0,
        )
        with closing(strategy(problem.candidates, problem.folds, evaluate, setting)) as found:
            for outcome in found:
                board.add(outcome)
    winner = pick(problem, board, selection, certifier)
    certificate = certifier.certify(board, winner.index, len(problem.folds), bool(options["refit"]))
    return SearchResult(board, winner.index, winner.fitted, certificate)
