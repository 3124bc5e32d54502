"""Whether a file gives the declared regressions' coefficients as well as a new sample would."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from ..gate.findings import Finding
from ..inference.intervals import UNKNOWN, Estimate
from .regression import Compared, Regression
from .terms import FEWEST_UNITS, MOST_LEVELS

if TYPE_CHECKING:
    from ..gate.file_under_test import FileUnderTest

NAME = "regression_error"
FALSE_POSITIVE_RATE = 0.04
"""For all coefficients together. It is under one in twenty, since each test is only approximate. It does not fall with
the tries, or a wrong file would get easier to pass."""
MOST_NAMED = 5


def declared_analyses(file: "FileUnderTest") -> list[Finding]:
    """The released file alone is judged, since its users get no refit."""
    comparison = file.comparison
    if not comparison.regressions:
        return [Finding(NAME, Estimate.exactly(0), note="no regression is declared")]
    return [regression_error(comparison.compare_regressions(comparison.sample(file.candidate.stacked)))]


def regression_error(compared: Mapping[str, Compared]) -> Finding:
    """The largest difference in any coefficient, as a share of what chance allows among so many (Bonferroni)."""
    for formula, (differences, inestimable, _) in compared.items():
        if inestimable:
            note = (
                f"In {formula}, the file cannot estimate {', '.join(dict.fromkeys(t.factors for t in inestimable))}: "
                "a group is absent, or a column is constant or follows from others. Merge small groups, "
                "or take the term out of analysis.regressions."
            )
            detail = f"Not estimable in the file: {', '.join(term.name for term in inestimable)}."
            return Finding(NAME, UNKNOWN, note=note, is_error=True, detail=detail)
        if not differences:
            note = (
                f"The real data cannot estimate {formula}: too few rows have all of its columns, or its response has "
                "one value. Simplify it, or take it out of analysis.regressions."
            )
            return Finding(NAME, UNKNOWN, note=note, is_error=True)
    every = [(formula, one) for formula, found in compared.items() for one in found.differences]
    tail = FALSE_POSITIVE_RATE / (2 * len(every))
    shares = np.array([one.statistic / -stdtrit(one.freedom, tail) for _, one in every])
    wrong = [every[place][1].coefficient for place in np.argsort(-shares)[:MOST_NAMED] if shares[place] > 1]
    detail = " ".join(
        f"The coefficient of {one.term} is {one.real[0]:.3g} in the real data and {one.synthetic[0]:.3g} in the file."
        for one in wrong
    )
    formula, worst = every[int(shares.argmax())]
    note = f"Worst of {len(every)} coefficients: {worst.term.factors} in {formula}"
    return Finding(NAME, Estimate.exactly(float(shares.max())), note=note, detail=detail)


def describe(regression: Regression, compared: Compared) -> str:
    """Which model was fitted, and to which real rows."""
    model = "A logit of not having the commonest level" if regression.is_logit else "Least squares"
    parts = [f"{model}, on {regression.rows_used:,} of {regression.rows:,} real rows."]
    if lacking := regression.rows - regression.rows_complete:
        parts.append(f"Left out for want of a usable value in one of its columns: {lacking:,}.")
    if rare := regression.rows_complete - regression.rows_used:
        parts.append(
            f"Left out for a level or cell of under {FEWEST_UNITS} units, or a level beyond the {MOST_LEVELS} "
            f"commonest: {rare:,}."
        )
    if compared.is_reweighted:
        parts.append(
            "The file has nonresponse filled in, so its rows are weighted here to stand for those who answered. "
            "A plain fit to the file stands for everyone, and may differ."
        )
    return " ".join(parts)
