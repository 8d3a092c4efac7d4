"""Upper quantiles of Dirichlet-weighted means, many samples at a time, without random draws.

With D ~ Dirichlet(n) and independent G_v ~ Gamma(n_v),

    P(sum D_v v > u) = P(sum (v - u) G_v > 0) = 1/(2 pi i) * integral of Phi(s)/s ds,

where Phi(s) = prod (1 - s(v - u))^(-n_v). The same integral of Phi(s), times sum(n) - 1, is
the density at u, so Newton's method gets its slope at no extra cost.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv
from scipy.stats import beta

from .arguments import Floats, row_blocks

# (lean toward the likely side, step of the trapezoid rule), in the order they are tried
_PATHS = ((0.35, 0.1), (-0.35, 0.1), (0.35, 0.02), (-0.35, 0.02), (0.0, 0.002))
_NODES_PER_PASS = 36  # even, so that every other node is the same in each pass
_LAST_NODE = 40.0
_NEGLIGIBLE = -32.0  # log size of a term, relative to the first
_CELLS_PER_BLOCK = 4096  # keeps a block's (sample, node, value) arrays in cache
_ALLOWANCE = 1e-9  # added to the log of every integral, to cover its numerical error
_CLEARLY_ABOVE = 1.5  # log of a factor by which the saddle-point estimate is never too high
_LEAST_GAP = 1e-18
_LEAST_CHANCE = 1e-300
_MOST_STEPS = 200


def upper_limits(
    values: Floats, counts: Floats, top: float | Floats, alpha: float | Floats
) -> Floats:
    """Gaffke's level-`alpha` limit for each row of `counts`. Zero counts are padding."""
    tops = np.broadcast_to(top, len(counts)).astype(float)
    levels = np.broadcast_to(alpha, len(counts))
    gaps = np.where(counts > 0, tops[:, None] - values, 0.0)
    span = gaps.max(axis=1)
    below_top = np.where(gaps > 0, counts, 0.0)
    at_top = counts.sum(axis=1) - below_top.sum(axis=1) + 1
    two_valued = ((gaps == 0) | (gaps == span[:, None])).all(axis=1)

    limits = tops.copy()
    rows = np.flatnonzero(two_valued & (span > 0))
    if rows.size:
        share = beta.isf(levels[rows], at_top[rows], below_top[rows].sum(axis=1))
        limits[rows] = tops[rows] - span[rows] + span[rows] * np.nan_to_num(share, nan=1.0)

    others = np.flatnonzero(~two_valued)
    for block in row_blocks(len(others), counts.shape[1], _CELLS_PER_BLOCK):
        rows = others[block]
        scaled = np.column_stack([np.zeros(len(rows)), gaps[rows] / span[rows, None]])
        weights = np.column_stack([at_top[rows], below_top[rows]])
        limits[rows] -= span[rows] * _quantile_of_gap(scaled, weights, levels[rows])
    return limits


def log_tails(values: Floats, counts: Floats, tops: Floats, near: Floats | None = None) -> Floats:
    """For each row, log P(the Dirichlet-weighted mean of its values and its top is at least 0).

    Gaffke's level-alpha limit is below 0 if this is below log(alpha). With `near`, a result far
    from it is only on the right side of it, which spares the integral.
    """
    offsets = np.column_stack([tops, np.where(counts > 0, values, 0.0)])
    weights = np.column_stack([np.ones(len(counts)), counts])
    offsets[:, 0] = offsets.max(axis=1)  # rounding can leave a value a hair above its top
    lowest = offsets.min(axis=1)
    tails = np.where(lowest < 0, -np.inf, 0.0)
    mixed = np.flatnonzero((lowest < 0) & (offsets[:, 0] > 0))
    offsets[mixed] /= -lowest[mixed, None]
    offsets[mixed, 0] = np.maximum(offsets[mixed, 0], _LEAST_GAP)

    # With one positive and one negative value the tail is a Beta probability.
    scaled, times = offsets[mixed], weights[mixed]
    at_top, at_bottom = scaled == scaled[:, :1], scaled == -1
    simple = (at_top | at_bottom | (scaled == 0)).all(axis=1)
    if simple.any():
        n_top, n_bottom = (times * at_top).sum(axis=1), (times * at_bottom).sum(axis=1)
        share = scaled[:, 0] / (1 + scaled[:, 0])
        chances = beta.cdf(share[simple], n_bottom[simple], n_top[simple])
        tails[mixed[simple]] = np.log(np.maximum(chances, _LEAST_CHANCE)) + _ALLOWANCE
        mixed = mixed[~simple]

    if near is not None and mixed.size:
        saddle, _, width, log_peak = _peak(offsets[mixed], weights[mixed])
        chernoff = log_peak + np.log(saddle) + _ALLOWANCE
        estimate = log_peak + np.log(width / np.sqrt(2 * np.pi))
        tails[mixed] = chernoff
        mixed = mixed[(chernoff >= near[mixed]) & (estimate < near[mixed] + _CLEARLY_ABOVE)]
    for block in row_blocks(len(mixed), counts.shape[1], _CELLS_PER_BLOCK):
        rows = mixed[block]
        tails[rows], _ = _log_tail(offsets[rows], weights[rows])
    return np.fmin(tails, 0.0)  # an integral that failed counts as a probability of 1


def _quantile_of_gap(gaps: Floats, counts: Floats, alpha: Floats) -> Floats:
    """The `alpha` quantile of the weighted mean of `gaps` in [0, 1], by bracketed Newton steps.

    It works on the logs of both the gap and the probability: near zero they are proportional.
    Where it does not settle, it gives the largest gap known to be below the quantile.
    """
    low, high = np.full(len(gaps), np.log(_LEAST_GAP)), np.zeros(len(gaps))
    log_gap = np.log(_beta_approximation(gaps, counts, alpha))
    active = np.arange(len(gaps))
    for _ in range(_MOST_STEPS):
        at = log_gap[active]
        log_tail, slope = _log_tail(np.exp(at)[:, None] - gaps[active], counts[active])
        excess = log_tail - np.log(alpha[active]) + _ALLOWANCE
        low[active] = np.where(excess < 0, at, low[active])
        high[active] = np.where(excess < 0, high[active], at)
        newton = at - excess / np.maximum(slope * np.exp(at), 1e-200)
        inside = (low[active] <= newton) & (newton <= high[active])
        log_gap[active] = np.where(inside, newton, (low[active] + high[active]) / 2)
        # Convergence is quadratic, so the step just taken leaves an error far below the allowance.
        settled = inside & (np.abs(excess) < 1e-6 * (1 - alpha[active]))
        low[active[settled]] = newton[settled]
        active = active[~settled & (high[active] - low[active] > 1e-14)]
        if not active.size:
            break
    return np.exp(low)


def _beta_approximation(gaps: Floats, counts: Floats, alpha: Floats) -> Floats:
    total = counts.sum(axis=1)
    mean = (counts * gaps).sum(axis=1) / total
    variance = (counts * (gaps - mean[:, None]) ** 2).sum(axis=1) / (total * (total + 1))
    strength = mean * (1 - mean) / variance - 1
    guess = betaincinv(mean * strength, (1 - mean) * strength, alpha)
    return np.clip(np.where(np.isnan(guess), mean, guess), 1e-17, 1 - 1e-12)


def _log_tail(offsets: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """log P(sum offsets * G > 0), and the density divided by that probability; NaN on failure."""
    saddle, rates, width, log_peak = _peak(offsets, counts)
    powers = np.column_stack([counts, np.ones(len(counts))])
    plain, first_moment = _contour_integrals(rates * width[:, None], powers)
    log_tail = log_peak + np.log(plain * width / np.pi) + _ALLOWANCE
    return log_tail, (counts.sum(axis=1) - 1) * (saddle + width * first_moment / plain)


def _peak(offsets: Floats, counts: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The saddle point of Phi(s)/s, and the rates, width and log height of its peak there."""
    saddle = _saddle_point(offsets, counts)
    # Relative to the saddle, Phi(s)/s is prod (1 - z * rate)^(-power); 1/s is one more factor.
    rates = offsets / (1 - saddle[:, None] * offsets)
    width = ((counts * rates**2).sum(axis=1) + saddle**-2) ** -0.5
    log_peak = -(counts * np.log1p(-saddle[:, None] * offsets)).sum(axis=1) - np.log(saddle)
    return saddle, np.column_stack([rates, -1 / saddle]), width, log_peak


def _saddle_point(offsets: Floats, counts: Floats) -> Floats:
    """The root of s * (log Phi)'(s) - 1, which is convex, so Newton's method cannot cycle."""
    ceiling = (1 - 1 / (counts.sum(axis=1) + 1)) / offsets[:, 0]
    drift, spread = (counts * offsets).sum(axis=1), (counts * offsets**2).sum(axis=1)
    saddle = np.minimum((np.sqrt(drift**2 + 4 * spread) - drift) / (2 * spread), ceiling)
    for _ in range(_MOST_STEPS):
        inverse = 1 / (1 - saddle[:, None] * offsets)
        terms = counts * offsets * inverse
        value, slope = saddle * terms.sum(axis=1) - 1, (terms * inverse).sum(axis=1)
        if np.all(np.abs(value) < 0.02):  # any nearby point gives the same integral
            break
        step = np.divide(value, slope, out=np.full(len(slope), -np.inf), where=slope > 0)
        saddle = np.minimum(saddle - step, (saddle + ceiling) / 2)
    return saddle


def _contour_integrals(rates: Floats, powers: Floats) -> Floats:
    """Im of the integrals of f(z) and z f(z), f = prod (1 - z * rate)^(-power), upward from 0.

    On the vertical line a few outliers among many equal values make f oscillate and decay slowly.
    All poles are real, so the path may lean to the side where f dies out instead. A result counts
    only if every other node gives nearly the same; if not, the next path is tried.
    """
    likely_side = -np.sign((powers * rates / (1 + (10 * rates) ** 2)).sum(axis=1))
    integrals = np.empty((2, len(rates)))
    pending = np.arange(len(rates))
    for lean, step in _PATHS:
        bend = lean * likely_side[pending, None]
        plain, moment, coarse = _trapezoid(rates[pending], powers[pending], bend, step)
        integrals[:, pending] = plain, moment
        pending = pending[~(np.abs(coarse - plain) < 1e-5 * plain)]
        if not pending.size:
            break
    integrals[:, pending] = np.nan
    return integrals


def _trapezoid(rates: Floats, powers: Floats, bend: Floats, step: float) -> Floats:
    """Both integrals along z = bend (cosh t - 1) + i sinh t, and the first at twice the step."""
    sums = np.array([[0.5], [0.0], [1.0]]).repeat(len(rates), axis=1)
    active = np.arange(len(rates))
    for done in range(0, int(_LAST_NODE / step), _NODES_PER_PASS):
        t = step * np.arange(done + 1, done + 1 + _NODES_PER_PASS)
        z = bend[active] * (np.cosh(t) - 1) + 1j * np.sinh(t)
        dz = bend[active] * np.sinh(t) + 1j * np.cosh(t)
        log_size, phase = _log_product(z, rates[active], powers[active])
        # Once f is negligible the path can go straight up, where f only shrinks.
        matters = np.logical_and.accumulate(log_size + t > _NEGLIGIBLE, axis=1)
        terms = np.exp(np.where(matters, np.minimum(log_size, 100), -np.inf) + 1j * phase) * dz
        sums[0, active] += terms.imag.sum(axis=1)
        sums[1, active] += (terms * z).imag.sum(axis=1)
        sums[2, active] += 2 * terms.imag[:, 1::2].sum(axis=1)
        active = active[matters[:, -1]]
        if not active.size:
            break
    return step * sums


def _log_product(z: NDArray[np.complex128], rates: Floats, powers: Floats) -> tuple[Floats, Floats]:
    """Real and imaginary parts of log f(z), in real arithmetic, which NumPy vectorises."""
    x, y = rates[:, :, None] * z.real[:, None, :], rates[:, :, None] * z.imag[:, None, :]
    log_size = powers[:, None, :] @ np.log1p(x * (x - 2) + y * y)
    phase = powers[:, None, :] @ np.arctan2(y, 1 - x)
    return -0.5 * log_size[:, 0], phase[:, 0]
