"""The listed estimators, and the settings that a grid or a sampler gives each of them."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import check_random_state

from .._certificate.names import shorten
from .estimators import Estimator, Params, fingerprint, is_estimator
from .folds import Seed

MAX_CANDIDATES = 100_000
PREPROCESSOR = "preprocessor"

type Named = tuple[str, Estimator]
type Listed = Estimator | Sequence[Estimator | Named]
type Settings = dict[str, list[Params]]  # a listed estimator's name -> its candidates' parameters


@dataclass(frozen=True)
class SearchSpace:
    """The selector's first three parameters, as the user gave them."""

    estimators: Any
    param_grid: Params | Sequence[Params] | None = None
    preprocessor: Estimator | str | None = None

    @property
    def is_list(self) -> bool:
        return isinstance(self.estimators, list | tuple)

    def named(self) -> list[Named]:
        """The listed estimators under their names. Does not validate, so `get_params` is safe."""
        entries = self.estimators if self.is_list else [self.estimators]
        classes = [type(entry).__name__.lower() for entry in entries if not _is_pair(entry)]
        automatic = iter(number_repeats(classes, "-"))
        named = []
        for entry in entries:
            name, estimator = entry if _is_pair(entry) else (next(automatic), entry)
            named.append((name, estimator))
        return named

    def replaced(self, name: str, estimator: Estimator) -> Listed:
        """A new value for `estimators`, in which every entry keeps its name."""
        if not self.is_list:
            return estimator
        return [(own, estimator if own == name else listed) for own, listed in self.named()]

    def check_names(self, reserved: Collection[str]) -> None:
        named = self.named()
        if not named:
            raise ValueError("estimators is empty. List at least one classifier.")
        for name, estimator in named:
            if not (is_estimator(estimator) and hasattr(estimator, "fit")):
                raise TypeError(
                    "estimators must be a classifier, or a list of classifiers or (name, "
                    f"classifier) pairs; got {shorten(repr(estimator))}."
                )
            if name in reserved or "__" in name:
                raise ValueError(
                    f"The candidate name {name!r} contains '__' or is a parameter of the selector."
                )
        counts = Counter(name for name, _ in named)
        repeated = [name for name, count in counts.items() if count > 1]
        if repeated:
            raise ValueError(f"estimators has duplicate names: {repeated}.")

    def settings(self, n_iter: int | None = None, random_state: Seed = None) -> Settings:
        """Every point of the grid, or `n_iter` drawn from it."""
        grids = self._grids_by_name()
        if n_iter is None:
            return _expand(grids)
        return _sample(grids, n_iter, random_state)

    def typical_settings(self) -> Settings:
        """Settings that stand for all in tags and methods, which numbers do not change."""
        thinned = {}
        for name, grids in self._grids_by_name().items():
            thinned[name] = list(map(_thinned, grids))
        return _expand(thinned)

    def _grids_by_name(self) -> dict[str, list[Params]]:
        # ParameterSampler's constructor checks lists and distributions alike.
        given = {} if self.param_grid is None else self.param_grid
        grids = list(ParameterSampler(given, 1).param_distributions)
        if not grids:
            raise ValueError("param_grid is an empty list. Pass None to search without a grid.")
        names = [name for name, _ in self.named()]
        if not self.is_list:
            return {names[0]: grids}
        for grid in grids:
            for key in grid:
                if _head(key) not in (*names, PREPROCESSOR):
                    raise ValueError(
                        f"The param_grid key {key!r} must start with a candidate's name or "
                        f"'{PREPROCESSOR}', as in '{names[0]}__{key.split('__')[-1]}'. "
                        f"The names are {names}."
                    )
        return {name: _grids_for(name, grids) for name in names}


def number_repeats(names: list[str], separator: str) -> list[str]:
    totals, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}{separator}{seen[name]}" if totals[name] > 1 else name)
    return numbered


def _expand(grids: Mapping[str, list[Params]]) -> Settings:
    total = sum(map(_count_settings, grids.values()))
    if math.isinf(total):
        raise ValueError("param_grid holds a distribution. Pass n_iter= to draw settings from it.")
    if total > MAX_CANDIDATES:
        raise ValueError(
            f"param_grid gives {total:,} candidates; the limit is {MAX_CANDIDATES:,}. "
            "Use a coarser grid, or pass n_iter= to draw a sample from it."
        )
    return {name: list(ParameterGrid(own)) for name, own in grids.items()}


def _sample(grids: Mapping[str, list[Params]], n_iter: int, random_state: Seed) -> Settings:
    """The draws are dealt out evenly, and an estimator that runs out passes its share on."""
    if not len(grids) <= n_iter <= MAX_CANDIDATES:
        raise ValueError(
            f"n_iter counts the candidates of all {len(grids)} listed estimators together, so it "
            f"must be from {len(grids)} to {MAX_CANDIDATES:,}; got {n_iter}."
        )
    available = {name: _count_settings(own) for name, own in grids.items()}
    shares: dict[str, int] = {}
    for name in sorted(grids, key=available.__getitem__):
        even_share = math.ceil((n_iter - sum(shares.values())) / (len(grids) - len(shares)))
        shares[name] = int(min(even_share, available[name]))
    rng = check_random_state(random_state)
    settings = {}
    for name, own in grids.items():
        settings[name] = list(ParameterSampler(own, shares[name], random_state=rng))
    return settings


def _count_settings(grids: list[Params]) -> float:
    total = 0
    for grid in grids:
        if any(hasattr(values, "rvs") for values in grid.values()):
            return math.inf
        total += math.prod(map(len, grid.values()))
    return total


def _grids_for(name: str, grids: list[Params]) -> list[Params]:
    """The dicts that name this estimator or none; failing that, their preprocessor keys."""
    own, others = [], {}
    for grid in grids:
        restricted = {key: grid[key] for key in grid if _head(key) in (name, PREPROCESSOR)}
        named = set(map(_head, grid)) - {PREPROCESSOR}
        if name in named or not named:
            own.append(restricted)
        else:
            others[fingerprint(restricted)] = restricted
    return own or list(others.values())


def _thinned(grid: Params) -> Params:
    thinned = {}
    for key, values in grid.items():
        if hasattr(values, "rvs"):
            continue
        is_numeric = all(isinstance(v, Real) and not isinstance(v, bool) for v in values)
        thinned[key] = values[:1] if is_numeric else values
    return thinned


def _is_pair(entry: object) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str)


def _head(key: str) -> str:
    return str(key).partition("__")[0]
