"""How well a walk's optical moments agree with its digital ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite, isnan, nan

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.digital import COLUMNS, ORDER_NAMES, ORDERS
from gaitbench.analysis.moments.table import MomentsTable

HEADLINE_NAMES = ORDER_NAMES | {"hu5": "hu5"}
"""The figures that sum up a run: each order pooled, and the invariant that identifies walkers."""

NEAR_ZERO_SKEW = 0.02
"""Order 3 below this share of (nu20 + nu02)^1.5 is near zero, as it is for a symmetric shape.

24 walks of CASIA A, whole or below the hips, gave 0.066 to 0.13, and the synthetic walker 0.038.
"""
_FROM_ORDER3 = {
    *ORDERS["order3"],
    *(name.replace("nu", "mu") for name in ORDERS["order3"]),
    *(f"hu{number}" for number in range(3, 8)),
}


@dataclass(frozen=True)
class OrderAgreement:
    """One order's or one moment's differences, optical less digital. NaN stands for not measured.

    `error` is their root sum of squares, over frames and the order's moments, divided by that of
    the digital values. `bias` and `limits` are Bland and Altman's mean and mean ± 1.96 standard
    deviations, divided by `size`, the digital values' root mean square.

    An order that is `near_zero` has no relative `error`. Its `size` is the least that would not
    be near zero, and only `error_in_sd` and `within_two_sd` say how well it was measured.
    """

    error: float = nan
    bias: float = nan
    limits: tuple[float, float] = (nan, nan)
    within_two_sd: float = nan
    size: float = nan
    error_in_sd: float = nan
    """The root mean square of the differences, each divided by its standard deviation."""
    near_zero: bool = False
    values: int = 0
    """How many differences there are."""

    def describe(self) -> str:
        """Such as "0.52%"."""
        if self.near_zero:
            return f"near zero, {self.error_in_sd:.1f} sd off"
        return f"{self.error:.2%}" if isfinite(self.error) else "not measured"


@dataclass(frozen=True)
class Agreement:
    """How a walk's optical moments differ from its digital ones, order by order."""

    frames: int
    """How many frames have both optical and digital values."""
    area: OrderAgreement
    order2: OrderAgreement
    order3: OrderAgreement
    hu5_rank_correlation: float
    hu5: OrderAgreement = OrderAgreement()

    @property
    def orders(self) -> dict[str, OrderAgreement]:
        """The area and both orders, by the names in `ORDERS`."""
        return {"area": self.area, "order2": self.order2, "order3": self.order3}

    @property
    def headlines(self) -> dict[str, OrderAgreement]:
        """The `orders` and `hu5`, as `HEADLINE_NAMES` lists them."""
        return self.orders | {"hu5": self.hu5}


def agreement(optical: MomentsTable, digital: MomentsTable) -> Agreement:
    """Give each order's error and coverage, from the optical and digital tables of one walk."""
    both = np.isfinite(optical["m00"] + digital["m00"])
    orders = {order: _pooled(optical, digital, names) for order, names in ORDERS.items()}
    hu5 = _of_moment(optical, digital, "hu5", orders["order3"])
    correlation = _rank_correlation(optical["hu5"], digital["hu5"])
    return Agreement(frames=int(both.sum()), **orders, hu5_rank_correlation=correlation, hu5=hu5)


def agreement_by_moment(optical: MomentsTable, digital: MomentsTable) -> dict[str, OrderAgreement]:
    """Give each single moment's error and coverage, from the two tables of one walk.

    Pooling flatters the small moments of an order: `nu11` is far smaller than `nu02`, so the same
    absolute error is a far larger share of it.
    """
    order3 = _pooled(optical, digital, ORDERS["order3"])
    return {name: _of_moment(optical, digital, name, order3) for name in COLUMNS}


def _of_moment(
    optical: MomentsTable, digital: MomentsTable, name: str, order3: OrderAgreement
) -> OrderAgreement:
    result = _pooled(optical, digital, [name])
    if isnan(result.size) or (order3.near_zero and name in _FROM_ORDER3):
        return replace(result, error=nan, near_zero=result.values > 0)
    return result


def _pooled(optical: MomentsTable, digital: MomentsTable, names: Sequence[str]) -> OrderAgreement:
    columns = [COLUMNS.index(name) for name in names]
    differences = (optical.values - digital.values)[:, columns]
    both = np.isfinite(differences)
    if not both.any():
        return OrderAgreement()
    differences = differences[both]
    size = _rms(digital.values[:, columns][both])
    spreads = (digital["nu20"] + digital["nu02"])[both.any(axis=1)]
    least_size = NEAR_ZERO_SKEW * _rms(spreads**1.5) if names == ORDERS["order3"] else 0
    near_zero, size = size <= least_size, max(size, least_size) or nan
    bias = float(differences.mean()) / size
    spread = 1.96 * float(differences.std(ddof=1)) / size if len(differences) > 1 else nan
    covered = error_in_sd = nan
    if optical.sd is not None:
        in_sd = differences / optical.sd[:, columns][both].clip(1e-100)
        covered, error_in_sd = float(np.mean(abs(in_sd) <= 2)), _rms(in_sd)
    return OrderAgreement(
        error=nan if near_zero else _rms(differences) / size,
        bias=bias,
        limits=(bias - spread, bias + spread),
        within_two_sd=covered,
        size=size,
        error_in_sd=error_in_sd,
        near_zero=near_zero,
        values=len(differences),
    )


def _rms(values: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _rank_correlation(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Spearman's coefficient, without the second that importing `scipy.stats` adds to a capture."""
    both = np.isfinite(first + second)
    ranks = [_ranks(history[both]) for history in (first, second)]
    if both.sum() < 3 or min(map(np.ptp, ranks)) == 0:
        return nan
    return float(np.asarray(np.corrcoef(ranks))[0, 1])


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
