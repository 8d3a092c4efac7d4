"""The progress bar."""

from collections.abc import Callable, Iterable

from .._certificate.names import shorten
from .._plan.tasks import Task
from .scoreboard import Scoreboard

type Show = Callable[[Iterable[Task]], None]  # hears which tasks are running


class ProgressBar:
    """Counts outcomes up to `total`, and names the best candidate and those that are running."""

    def __init__(self, board: Scoreboard, total: int, label: str) -> None:
        from tqdm.auto import tqdm  # importing it in a notebook without widgets warns

        self._board = board
        self._bar = tqdm(
            total=total,
            desc=label,
            bar_format="{desc} {n_fmt}/{total_fmt} |{bar:10}| {elapsed}<{remaining}{postfix}",
        )

    def advance(self, outcome: object) -> None:
        self._bar.update()

    def show(self, running: Iterable[Task]) -> None:
        names, best = self._board.names, self._board.best
        notes = []
        if best is not None:
            notes.append(f"best {self._board.mean_so_far(best):.4g} {shorten(names[best], 40)}")
        indices = list(dict.fromkeys(index for task in running for index in task.recipes))
        if indices:
            notes.append(f"running {shorten(names[indices[0]], 40)}")
        if len(indices) > 1:
            notes[-1] += f" and {len(indices) - 1} more"
        text = ", ".join(notes)
        if text != self._bar.postfix:
            self._bar.set_postfix_str(text)

    def close(self) -> None:
        self.show([])
        self._bar.close()
