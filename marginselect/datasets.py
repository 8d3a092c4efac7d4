"""Synthetic binary problems whose Bayes risk is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.utils import check_random_state

from ._inputs.folds import Seed
from .bounds.arguments import Floats, in_range, size, unwrap

__all__ = [
    "MarginDistribution",
    "TwoGaussians",
    "make_margin_classification",
    "make_two_gaussians",
]


@dataclass(frozen=True, eq=False)
class TwoGaussians:
    """Two equally likely classes with unit variance; `means` has a row for each."""

    means: Floats

    @property
    def bayes_risk(self) -> float:
        return float(ndtr(-np.linalg.norm(self.means[1] - self.means[0]) / 2))


@dataclass(frozen=True)
class MarginDistribution:
    """X uniform on [-1, 1], and `2 eta(x) - 1 = sign(x) |x|^(1/q)` for the noise exponent q."""

    noise_exponent: float

    @property
    def bayes_risk(self) -> float:
        return 1 / (2 * (self.noise_exponent + 1))

    def eta(self, X: ArrayLike) -> float | Floats:
        """P(Y = 1 | x), for values of x or for the rows of a generated `X`.

        Returns
        -------
        probability : float or ndarray
        """
        x = in_range("X", X, -1, 1)
        if x.ndim == 2:
            x = x[:, 0]
        return unwrap((1 + np.sign(x) * np.abs(x) ** (1 / self.noise_exponent)) / 2)

    def excess_risk(self, threshold: ArrayLike) -> float | Floats:
        """How far the error of the rule `x > threshold` is above the Bayes risk.

        Returns
        -------
        excess : float or ndarray
        """
        power = 1 + 1 / self.noise_exponent
        return unwrap(np.abs(in_range("threshold", threshold, -1, 1)) ** power / (2 * power))


def make_two_gaussians(
    n_samples: int = 20_000,
    n_features: int = 1000,
    *,
    random_state: Seed = None,
    return_distribution: bool = False,
) -> tuple[Any, ...]:
    """Two Gaussian classes; each coordinate of each mean is drawn from {-0.2, 0, 0.2}.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
    distribution : TwoGaussians
        Only with `return_distribution=True`.

    Examples
    --------
    >>> X, y, truth = make_two_gaussians(100, 50, random_state=0, return_distribution=True)
    >>> X.shape, round(truth.bayes_risk, 2)
    ((100, 50), 0.22)
    """
    shape = int(size("n_samples", n_samples)), int(size("n_features", n_features))
    rng = check_random_state(random_state)
    means = rng.choice([-0.2, 0.0, 0.2], size=(2, shape[1]))
    y = rng.randint(2, size=shape[0])
    X = rng.standard_normal(shape)
    X += means[y]
    if return_distribution:
        return X, y, TwoGaussians(means)
    return X, y


def make_margin_classification(
    n_samples: int = 1000,
    *,
    noise_exponent: float = 1.0,
    random_state: Seed = None,
    return_distribution: bool = False,
) -> tuple[Any, ...]:
    """One feature, with labels that meet the margin condition at `noise_exponent` and C0 = 1.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
    y : ndarray of shape (n_samples,)
    distribution : MarginDistribution
        Only with `return_distribution=True`.

    Examples
    --------
    >>> X, y, truth = make_margin_classification(noise_exponent=4, return_distribution=True)
    >>> truth.bayes_risk, truth.eta(0.0625)
    (0.1, 0.75)
    """
    truth = MarginDistribution(float(in_range("noise_exponent", noise_exponent, 0, np.inf, "(]")))
    rng = check_random_state(random_state)
    X = rng.uniform(-1, 1, size=(int(size("n_samples", n_samples)), 1))
    y = (rng.uniform(size=len(X)) < truth.eta(X)).astype(int)
    if return_distribution:
        return X, y, truth
    return X, y
