"""The picks of `benchmarks.racing` on further splits: `python -m benchmarks.racing_quality --help`.

On one split, luck in the validation rows moves a pick's error by more than the tools differ. This
splits the same rows again, and keeps the same rows untouched. Nothing is timed.
"""

import statistics
import warnings
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from .common import print_header, print_row
from .racing import SETTINGS, TOOLS, Problem, Setting, parser_of_files


def errors_on_split(setting: Setting, problem: Problem, seed: int) -> list[float]:
    """Of the exhaustive, the raced and the halving pick."""
    warnings.simplefilter("ignore")
    order = np.random.default_rng(seed).permutation(len(problem.y))
    problem = replace(problem, X=problem.X[order], y=problem.y[order])
    tools = "unraced", "raced", "halving"
    return [problem.error(TOOLS[tool](setting, problem, tool, 1)) for tool in tools]


def mean_and_error(values: list[float]) -> str:
    spread = statistics.stdev(values) / len(values) ** 0.5
    return f"{statistics.mean(values):+.2f} ± {spread:.2f}"


def main() -> None:
    parser = parser_of_files(__doc__)
    parser.add_argument("--splits", type=int, default=2)
    options = parser.parse_args()
    searches = []
    for seed in range(1, options.splits + 1):
        for name, setting in SETTINGS.items():
            for problem in setting.problems(getattr(options, name)):
                searches.append((setting, problem, seed))

    print_header("Split", "Search", "Data", "Exhaustive", "Raced", "Halving")
    jobs = (delayed(errors_on_split)(*search) for search in searches)
    results = Parallel(n_jobs=-1, return_as="generator")(jobs)
    raced, halving = [], []
    for (setting, problem, seed), errors in zip(searches, results, strict=True):
        print_row(seed, setting.title, problem.name, *(f"{own:.2f}" for own in errors))
        raced.append(errors[1] - errors[0])
        halving.append(errors[2] - errors[0])
    print_header("Searches", "Extra error: raced", "Extra error: halving")
    print_row(len(raced), mean_and_error(raced), mean_and_error(halving))


if __name__ == "__main__":
    main()
