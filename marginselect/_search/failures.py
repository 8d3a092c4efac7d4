"""Telling the user about candidates and shortcuts that failed."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from sklearn.exceptions import FitFailedWarning

from .._certificate.names import shorten
from .._run.scoreboard import NAN_SCORE, Scoreboard

_FAILURES_LISTED = 5


def nothing_to_pick(board: Scoreboard, hint: str) -> Exception:
    if NAN_SCORE in board.causes():
        return ValueError(f"scoring gave NaN for every candidate that was fitted.{hint}")
    headline = "Every candidate failed."
    if "dropped" in board.statuses():
        headline = "Every finalist failed. Pass race=False to try those that the race dropped."
    for outcome in chain(*board.outcomes):
        if outcome.failure is not None:
            name = board.names[outcome.index]
            return outcome.failure.to_raise(f"{headline}{hint} This is from {name!r}:")
    return TimeoutError("No candidate finished within max_time. Allow more time.")


def warn_of_failures(board: Scoreboard) -> None:
    causes = board.causes()
    n_failed = len(causes) - causes.count(None)
    if not n_failed:
        return
    advice = "See cv_results_['failure']."
    if board.error_score != "raise" and set(causes) - {None, NAN_SCORE}:
        advice = "See cv_results_['failure'], or set error_score='raise'."
    headline = f"{n_failed} of {len(causes)} candidates failed and cannot win. {advice}"
    warnings.warn(_listing(headline, board, causes), FitFailedWarning, stacklevel=4)


def warn_of_broken_rules(board: Scoreboard) -> None:
    """An error that the ordinary fit repeats is the candidate's own, and not the rule's."""
    errors: list[str | None] = [None] * len(board.names)
    explained = set()
    for outcome in chain(*board.outcomes):
        errors[outcome.index] = errors[outcome.index] or outcome.rule_error
        if outcome.status != "ok":
            explained.add(outcome.rule_error)
    errors = [None if error in explained else error for error in errors]
    if any(errors):
        headline = (
            "A shortcut broke, so these candidates were fitted one by one. That took longer, "
            "and changed no result."
        )
        warnings.warn(_listing(headline, board, errors), RuntimeWarning, stacklevel=4)


def _listing(headline: str, board: Scoreboard, causes: Iterable[str | None]) -> str:
    by_cause = defaultdict(list)
    for name, cause in zip(board.names, causes, strict=True):
        if cause is not None:
            by_cause[cause].append(name)
    lines = [headline]
    for cause, (first, *others) in list(by_cause.items())[:_FAILURES_LISTED]:
        more = f" and {len(others)} more" if others else ""
        lines.append(f"{shorten(first, 200)}{more}: {shorten(cause, 400)}")
    return "\n".join(lines)
