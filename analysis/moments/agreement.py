"""How well a walk's optical moments agree with its digital ones."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.digital import COLUMNS, ORDERS
from gaitbench.analysis.moments.table import MomentsTable


@dataclass(frozen=True)
class OrderAgreement:
    """One order's differences, optical less digital. NaN stands for not measured.

    `error` is their root sum of squares, over frames and the order's moments, divided by that of
    the digital values. `bias` and `limits` are Bland and Altman's mean and mean ± 1.96 standard
    deviations, divided by `size`, the digital values' root mean square.
    """

    error: float = nan
    bias: float = nan
    limits: tuple[float, float] = (nan, nan)
    within_two_sd: float = nan
    size: float = nan


@dataclass(frozen=True)
class Agreement:
    frames: int
    """How many frames have both optical and digital values."""
    area: OrderAgreement
    order2: OrderAgreement
    order3: OrderAgreement
    hu5_rank_correlation: float

    @property
    def orders(self) -> dict[str, OrderAgreement]:
        return {"area": self.area, "order2": self.order2, "order3": self.order3}


def agreement(optical: MomentsTable, digital: MomentsTable) -> Agreement:
    """Compare two tables of the same frames, wherever both have values."""
    both = np.isfinite(optical["m00"] + digital["m00"])
    orders = {order: _of_order(optical, digital, names) for order, names in ORDERS.items()}
    correlation = _rank_correlation(optical["hu5"], digital["hu5"])
    return Agreement(frames=int(both.sum()), **orders, hu5_rank_correlation=correlation)


def _of_order(
    optical: MomentsTable, digital: MomentsTable, names: tuple[str, ...]
) -> OrderAgreement:
    columns = [COLUMNS.index(name) for name in names]
    differences = (optical.values - digital.values)[:, columns]
    both = np.isfinite(differences)
    if not both.any():
        return OrderAgreement()
    differences = differences[both]
    size = float(np.sqrt(np.mean(digital.values[:, columns][both] ** 2))) or nan
    bias = float(differences.mean()) / size
    spread = 1.96 * float(differences.std(ddof=1)) / size if len(differences) > 1 else nan
    covered = nan
    if optical.sd is not None:
        covered = float(np.mean(abs(differences) <= 2 * optical.sd[:, columns][both]))
    error = float(np.sqrt(np.mean(differences**2))) / size
    return OrderAgreement(error, bias, (bias - spread, bias + spread), covered, size)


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
