"""How many matches chance explains, when the worst of very many comparisons is sought.

Noise alone would take an upper bound on the worst of thousands beyond any useful limit. So these searches count only
what they can show: an excess that passes the upper limit of a negative binomial prediction interval.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import nbinom

from ...core.encoding import Vector

FALSE_POSITIVE_RATE = 0.005  # of a whole search, with the Bonferroni correction, which overstates it
CORROBORATED = 0.05
TELLING_RATIO = 2
"""A match is evidence against a person if members are matched so many times as often as controls."""


class Tally(NamedTuple):
    """An entry for each comparison."""

    matched: np.ndarray
    examined: np.ndarray

    def at(self, places: Any) -> "Tally":
        return Tally(self.matched[places], self.examined[places])

    @property
    def rate(self) -> float:
        """Of one comparison, as are its words."""
        return float(self.matched / max(self.examined, 1))

    def __str__(self) -> str:
        return f"{self.matched:,.0f} of {self.examined:,.0f}"


def beyond_chance(members: Tally, controls: Tally, neighbours: Tally, comparisons: np.ndarray | int) -> Vector:
    """The members' matches beyond twice the controls' rate, where chance cannot explain them. Elsewhere zero.

    `neighbours` tallies how often real records match each other. It makes up for a small holdout, but a file need not
    be as like the real records as they are like each other, so the controls must bear out both its rate and the excess.
    """
    rate = FALSE_POSITIVE_RATE / comparisons
    both = Tally(controls.matched + neighbours.matched, controls.examined + neighbours.examined)
    most = partial(most_by_chance, members.examined)
    by_both = np.maximum(most(*both, rate), most(*controls, CORROBORATED))
    by_both[
        controls.matched > most_by_chance(controls.examined, neighbours.matched, neighbours.examined, CORROBORATED)
    ] = np.inf
    usual = members.examined * controls.matched / np.maximum(controls.examined, 1)
    is_shown = members.matched > np.minimum(most(*controls, rate), by_both)
    return np.where(is_shown, np.maximum(members.matched - TELLING_RATIO * usual, 0), 0)


def surprise(members: Tally, controls: Tally) -> Vector:
    """A z-score for the members' share of the matches. It is quick, and only guides a search."""
    matches = members.matched + controls.matched
    share = members.examined / np.maximum(members.examined + controls.examined, 1)
    return (members.matched - share * matches) / np.sqrt(matches * share * (1 - share) + 1)


def most_by_chance(
    examined: Vector | float, seen: Vector | float, tried: Vector | float, rate: Vector | float
) -> Vector:
    """The count among `examined` that chance passes only at this `rate`, if it gave `seen` among `tried`."""
    tried = np.maximum(tried, 1e-3)
    return nbinom.isf(rate, seen + 1, tried / (tried + examined))
