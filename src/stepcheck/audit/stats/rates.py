"""A count's share of its total, how sure that is, and how both are written."""

from math import sqrt

from msgspec import Struct

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Rate(Struct, frozen=True):
    """A share, and its 95% Wilson interval."""

    rate: float
    low: float
    high: float

    @property
    def percent(self) -> str:
        """Never rounded to none or all."""
        if 0 < self.rate < 0.001 or 0.999 < self.rate < 1:
            return "<0.1%" if self.rate < 0.5 else ">99.9%"
        return f"{self.rate:.1%}"

    @property
    def interval(self) -> str:
        return f"{100 * self.low:.1f}-{100 * self.high:.1f}"


def wilson(count: int, total: int) -> Rate | None:
    if total == 0:
        return None
    weight = total + _Z**2
    centre = (count + _Z**2 / 2) / weight
    reach = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / weight
    low, high = centre - reach if count else 0.0, centre + reach if count < total else 1.0
    return Rate(count / total, low, high)
