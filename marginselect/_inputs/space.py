"""The listed estimators, and the settings that a grid or a sampler gives each of them."""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import check_random_state

from .._certificate.names import shorten
from .estimators import Estimator, Params, descends_from, fingerprint, is_estimator
from .folds import Seed

MAX_CANDIDATES = 100_000
PREPROCESSOR = "preprocessor"
_MOST_TYPICAL = 200

type Named = tuple[str, Estimator]
type Listed = Estimator | Sequence[Estimator | Named]
type ParamsByName = dict[str, list[Params]]  # a listed estimator's name -> its grids or settings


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

    def settings(self, n_iter: int | None = None, random_state: Seed = None) -> ParamsByName:
        """Every point of the grid, or `n_iter` drawn from it."""
        grids = self._grids_by_name()
        if n_iter is None:
            return _expand(grids)
        return _sample(grids, n_iter, random_state)

    def typical_settings(self) -> ParamsByName:
        """Settings that stand for all in tags and methods, which numbers do not change."""
        typical = {}
        for name, grids in self._grids_by_name().items():
            thinned = list(map(_thinned, grids))
            if _count_settings(thinned) <= _MOST_TYPICAL:
                typical[name] = list(ParameterGrid(thinned))
            else:
                typical[name] = _draw_distinct(thinned, _MOST_TYPICAL, np.random.RandomState(0))
        return typical

    def _grids_by_name(self) -> ParamsByName:
        given = {} if self.param_grid is None else self.param_grid
        grids = [given] if isinstance(given, Mapping) else given
        if not isinstance(grids, Iterable) or not all(isinstance(own, Mapping) for own in grids):
            raise TypeError(
                f"param_grid must be a dict or a list of dicts; got {shorten(repr(given))}."
            )
        grids = list(map(dict, grids))
        for key, values in (entry for grid in grids for entry in grid.items()):
            if not (_is_distribution(values) or descends_from(values, "pandas")):
                ParameterGrid({key: values})  # says what is wrong with anything but a list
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


def _expand(grids: ParamsByName) -> ParamsByName:
    every_grid = [grid for own in grids.values() for grid in own]
    if any(_is_distribution(values) for grid in every_grid for values in grid.values()):
        raise ValueError("param_grid holds a distribution. Pass n_iter= to draw settings from it.")
    total = _count_settings(every_grid)
    if total > MAX_CANDIDATES:
        raise ValueError(
            f"param_grid gives {total:,} candidates; the limit is {MAX_CANDIDATES:,}. "
            "Use a coarser grid, or pass n_iter= to draw a sample from it."
        )
    return {name: list(ParameterGrid(own)) for name, own in grids.items()}


def _sample(grids: ParamsByName, n_iter: int, random_state: Seed) -> ParamsByName:
    """The draws are dealt out evenly, and an estimator that runs out passes its share on."""
    if not len(grids) <= n_iter <= MAX_CANDIDATES:
        raise ValueError(
            f"n_iter counts the candidates of all {len(grids)} listed estimators together, so it "
            f"must be from {len(grids)} to {MAX_CANDIDATES:,}; got {n_iter}."
        )
    available: dict[str, float] = {}
    for name, own in grids.items():
        is_endless = any(_holds_distribution(list(grid.values())) for grid in own)
        available[name] = math.inf if is_endless else _count_settings(own)
    shares: dict[str, int] = {}
    for name in sorted(grids, key=available.__getitem__):
        even_share = math.ceil((n_iter - sum(shares.values())) / (len(grids) - len(shares)))
        shares[name] = int(min(even_share, available[name]))
    rng = check_random_state(random_state)
    is_alone = len(grids) == 1
    seed = 0 if is_alone else rng.randint(2**31 - 1)
    settings = {}
    for name, own in grids.items():
        if not is_alone:  # a stream each, so that more draws for one leave the others as they were
            rng = np.random.RandomState([seed, *name.encode()])
        if available[name] == math.inf:
            settings[name] = [_draw_setting(own, rng) for _ in range(shares[name])]
        elif is_alone and available[name] < 2**63:  # the draws of RandomizedSearchCV
            settings[name] = list(ParameterSampler(own, shares[name], random_state=rng))
        else:
            settings[name] = _draw_distinct(own, shares[name], rng)
    return settings


def _draw_setting(grids: list[Params], rng: np.random.RandomState) -> Params:
    """One setting, using `rng` as RandomizedSearchCV does."""
    setting = {}
    for key, values in sorted(grids[rng.randint(len(grids))].items()):
        chosen = values if _is_distribution(values) else values[rng.randint(len(values))]
        setting[key] = _draw_value(chosen, rng)
    return setting


def _draw_value(value: Any, rng: np.random.RandomState) -> object:
    """`value`, with a draw in place of each distribution in it."""
    if not _holds_distribution(value):
        return value
    if isinstance(value, list | tuple):
        return type(value)(_draw_value(part, rng) for part in value)
    if hasattr(value, "rvs"):
        return value.rvs(random_state=rng)
    drawn = float(value.sample(rng=rng))
    is_discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(value).__mro__)
    return int(drawn) if is_discrete else drawn


def _draw_distinct(grids: list[Params], n: int, rng: np.random.RandomState) -> list[Params]:
    """`n` different points of the grids, however many they have. A larger `n` only adds some."""
    sizes = [_count_settings([grid]) for grid in grids]
    total, numbers = sum(sizes), random.Random(rng.randint(2**31 - 1))  # which has no limit
    drawn: dict[int, None] = {}
    while len(drawn) < n:
        drawn[numbers.randrange(total)] = None
    settings = []
    for number in drawn:
        position = 0
        while number >= sizes[position]:
            number -= sizes[position]
            position += 1
        setting = {}
        for key, values in sorted(grids[position].items()):
            number, choice = divmod(number, len(values))
            setting[key] = values[choice]
        settings.append(setting)
    return settings


def _is_distribution(value: object) -> bool:
    """SciPy's newer kind has `sample` and no `rvs`, but so do frames and some estimators."""
    return hasattr(value, "rvs") or (descends_from(value, "scipy") and hasattr(value, "sample"))


def _holds_distribution(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_distribution, value))
    return _is_distribution(value)


def _count_settings(grids: list[Params]) -> int:
    return sum(math.prod(map(len, grid.values())) for grid in grids)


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
    """The grid without distributions, and with one number or tuple of numbers for each key."""
    thinned = {}
    for key, values in grid.items():
        if _is_distribution(values):
            continue
        if isinstance(values, range) or getattr(values, "dtype", np.dtype(object)).kind in "iuf":
            values = values[:1]
        kept: dict[int | str, object] = {}
        for position, value in enumerate(values):
            if not _holds_distribution(value):
                kept.setdefault("numbers" if _is_numeric(value) else position, value)
        if kept:
            thinned[key] = list(kept.values())
    return thinned


def _is_numeric(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_pair(entry: object) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str)


def _head(key: str) -> str:
    return str(key).partition("__")[0]
