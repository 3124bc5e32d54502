"""What attacks achieved on members and on controls, in one fit or in several, and the statistics that compare them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ...core.encoding import Indices, Mask, Vector
from ..inference import intervals
from ..inference.intervals import Estimate

FALSE_POSITIVE_RATE = 0.01  # an AUC would hide an attack that is sure of a few people (Carlini et al. 2022)


class Outcomes(NamedTuple):
    """Each array has an entry for each attack on a person."""

    values: Vector
    """Its success, from 0 to 1, or its score."""
    is_member: Mask
    units: Indices
    fits: Indices

    @classmethod
    def pooled(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        first, *others = parts
        return cls._make(map(np.concatenate, zip(first, *others, strict=True))) if others else first

    def only(self, kept: Mask) -> "Outcomes":
        return Outcomes._make(array[kept] for array in self)

    @property
    def sides(self) -> tuple["Outcomes", "Outcomes"]:
        """The members', and the controls'."""
        return self.only(self.is_member), self.only(~self.is_member)

    @property
    def mean(self) -> float:
        return float(self.values.mean()) if len(self.values) else np.nan


Statistic = Callable[[Outcomes, float], Estimate]


def members_rate(outcomes: Outcomes, z: float) -> Estimate:
    members, _ = outcomes.sides
    return intervals.rate(members.values, members.units, z)


def excess(outcomes: Outcomes, z: float) -> Estimate:
    return intervals.excess(*_rates(outcomes, z))


def normalised_excess(outcomes: Outcomes, z: float, control_scale: float = 1.0) -> Estimate:
    members, controls, correlation = _rates(outcomes, z)
    return intervals.normalised_excess(members, controls.times(control_scale), correlation)


def mean_difference(outcomes: Outcomes, z: float) -> Estimate:
    """For outcomes that are not shares."""
    members, controls = outcomes.sides
    return intervals.mean_difference(members.values, controls.values, members.units, controls.units, z)


def auc(outcomes: Outcomes, z: float) -> Estimate:
    members, controls = outcomes.sides
    return intervals.auc(members.values, controls.values, members.units, controls.units, z)


def true_positive_rate(outcomes: Outcomes, z: float) -> Estimate:
    members, controls = outcomes.sides
    return intervals.true_positive_rate(
        FALSE_POSITIVE_RATE, members.values, controls.values, members.units, controls.units, z
    )


def _rates(outcomes: Outcomes, z: float) -> tuple[Estimate, Estimate, float]:
    members, controls = outcomes.sides
    correlation = intervals.correlation_of_means(members.values, members.units, controls.values, controls.units)
    return members_rate(outcomes, z), intervals.rate(controls.values, controls.units, z), correlation
