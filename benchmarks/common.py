"""Data sets, timing and tables for the benchmarks."""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification

DataSet = tuple[str, np.ndarray, np.ndarray]


def load_sets(paths: Iterable[str]) -> list[DataSet]:
    """CSV files with a header and the class last; without any, one bundled and one generated."""
    sets = [_read(Path(path)) for path in paths]
    generated = make_classification(4000, 20, n_informative=8, flip_y=0.05, random_state=0)
    return sets or [("digits", *load_digits(return_X_y=True)), ("generated", *generated)]


def _read(path: Path) -> DataSet:
    table = pd.read_csv(path)
    X = pd.get_dummies(table.iloc[:, :-1]).to_numpy(dtype=float)
    return path.name.split(".")[0], X, table.iloc[:, -1].factorize(sort=True)[0]


def load_set(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    return _read(folder / f"{name}.csv.gz")[1:]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """The arguments of every part of `python -m benchmarks`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where benchmarks.data wrote the seven sets")
    parser.add_argument("--rows", type=int, default=10**9, help="at most, to try the code out")
    return parser


def hide_warnings() -> None:
    """Searches meet bad settings on purpose. Deprecations stay visible."""
    warnings.simplefilter("ignore", UserWarning)


def median_seconds(
    runs: Mapping[str, Callable[[], Any]], repeats: int | None = None
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each run's median time and last result. Runs take turns, so drift affects all alike.

    By default there are three rounds if the first takes under three seconds, and otherwise one.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    results = {}
    for _ in range(repeats or 3):
        for name, run in runs.items():
            start = time.perf_counter()
            results[name] = run()
            times[name].append(time.perf_counter() - start)
        if repeats is None and sum(seconds[0] for seconds in times.values()) >= 3:
            break
    return {name: statistics.median(seconds) for name, seconds in times.items()}, results


def speed_ups(*by_jobs: Iterable[float], summary: Callable = statistics.geometric_mean) -> str:
    """A cell such as "2.1x / 1.8x", with a figure for each number of jobs."""
    return " / ".join(f"{summary(ratios):.1f}x" for ratios in by_jobs)


def mean_and_error(values: list[float]) -> str:
    spread = np.std(values, ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.nan
    return f"{np.mean(values):+.2f} ± {spread:.2f}"


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def save_figure(figure: Any, name: str) -> None:
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / f"{name}.png", dpi=100)
