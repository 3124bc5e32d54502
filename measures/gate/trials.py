"""Nested cross-validation: a step of the frontier faces the gate's checks on the training part alone.

That part gets folds of its own. So the holdout judges one candidate, and no verdict is picked from several.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from ...core.dataset import Dataset
from ...core.errors import InputError
from ...schemas.release.candidate import Candidate
from ...schemas.spec.checks import CHECKS, Measure
from ...schemas.spec.document import Analysis
from ...schemas.spec.policy import Policy
from ...schemas.spec.section import Method
from ..inference.intervals import z_for
from ..split.folds import Fold, Pseudonyms, count_fits, is_held_out, reshuffled
from .judge import Gate
from .search import Trial
from .verdict import Check, utility_of

MOST_ROWS = 45_000  # a longer table is tried on a sample of its units, which on the whole leaks more
MARGIN = 1.0
"""In standard errors. The gate's figure will differ from the trial's by chance, so a step needs this much to spare.
It applies to the membership attacks, which are the ones that lie near their limits."""
NEAR_CHANCE = 1 / 3  # of the way to the limit. A figure within it lacks only evidence, which no smoother step adds

FLOOR = [name for name, check in CHECKS.items() if check.group == "utility"]
FIRST_ATTACKS = [name for name, check in CHECKS.items() if check.measure in (Measure.MEMBERSHIP, Measure.COUNTS)]
"""They are cheap, and decide most trials."""
OTHER_ATTACKS = [name for name, check in CHECKS.items() if check.group == "risk" and name not in FIRST_ATTACKS]


class InnerSplits:
    """The training part, divided again as the flow divides the whole table."""

    def __init__(
        self,
        training: Dataset,
        completed: pl.DataFrame,
        pseudonyms: Pseudonyms,
        policy: Policy,
        analysis: Analysis,
        seed: object,
    ) -> None:
        rows = np.flatnonzero(pseudonyms <= np.sort(pseudonyms)[:MOST_ROWS][-1])
        inner = reshuffled(pseudonyms[rows])
        self.rows, self.fits = len(rows), count_fits(len(np.unique(inner)), policy.holdout)
        first = Fold.of(is_held_out(inner, policy.holdout))
        stacked = np.concatenate(first)
        refits = [Fold.of(is_held_out(inner[stacked], fold=fold)) for fold in range(1, self.fits)]
        seen = [rows[first.training], *(rows[stacked[fold.training]] for fold in refits)]
        self._trainings = [training.changed(completed[own]) for own in seen]
        real = [training.changed(training.rows[rows[part]]) for part in first]
        split = (real[0], real[1], policy, analysis, [completed[rows[part]] for part in first], seed)
        self._first_fit = Gate(*split)
        self._all_fits = Gate(*split, refits) if refits else self._first_fit
        self._policy, self._z = policy, z_for(policy.confidence)

    def attempt(self, method: Method, make: Callable[[Method, Dataset], Candidate]) -> Trial:
        """`make` fits the method to some rows, and draws a file. The trial ends once the step is out of the running."""
        try:
            gate, file = self._first_fit, make(method, self._trainings[0])
            checks = list(gate.checks(file, among=FIRST_ATTACKS))
            if self.fits > 1 and not any(check.verdict == "fail" for check in checks):
                gate, file = self._all_fits, replace(file, refits=[make(method, one) for one in self._trainings[1:]])
                checks = list(gate.checks(file, among=FIRST_ATTACKS))
        except InputError:  # its rows cannot meet the edit rules. If that is so of the first step, its own fit says why
            return Trial(method=method, too_poor=["rule_violations"])
        floor = list(gate.checks(file, among=FLOOR))
        too_poor = [one.name for one in floor if self._policy.requires(one.name) and _is_too_poor(one)]
        if not any(map(self._is_too_risky, checks)):
            checks += gate.checks(file, among=OTHER_ATTACKS)
        risky = list(filter(self._is_too_risky, checks))
        return Trial(
            method=method,
            utility=utility_of(floor),
            risk=max(map(self._risk, risky), default=min(1.0, max(map(self._risk, checks), default=0.0))),
            too_risky=[one.name for one in risky],
            too_poor=too_poor,
            shrinkage=min(map(self._shrinkage, risky), default=1.0),
        )

    def _bound(self, check: Check) -> float:
        """The upper one, with the margin. A check that could not be measured says nothing about the step."""
        if check.value is None or check.high is None:
            return check.definition.chance
        return check.high + MARGIN * (check.name in FIRST_ATTACKS) * (check.high - check.value) / self._z

    def _risk(self, check: Check) -> float:
        return check.model_copy(update={"high": self._bound(check)}).share_of_limit or 0.0

    def _is_too_risky(self, check: Check) -> bool:
        chance = check.definition.chance
        return self._bound(check) > check.limit and (check.value or 0) - chance > NEAR_CHANCE * (check.limit - chance)

    def _shrinkage(self, check: Check) -> float:
        """A count of faults does not say how far to go, so it asks for one step."""
        excess = (check.value or 0) - check.definition.chance
        return 1.0 if check.high == check.value else 1 - (self._bound(check) - check.limit) / excess


def _is_too_poor(check: Check) -> bool:
    """With half of its interval. The way back leads to a riskier step, so a mere doubt is no reason to take it."""
    return ((check.value or 0) + (check.high or 0)) / 2 > check.limit
