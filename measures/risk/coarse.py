"""Coarse tables, in which many records are alike.

A record that many people share is nobody's secret, and any good file matches it by chance. Those matches can leave an
attack's excess too noisy to bound, although it shows no leak. Then the harm is judged instead: the share of all people
who stand alone and are given away.
"""

from ..gate.findings import Finding
from ..inference.chance import TELLING_RATIO
from ..inference.intervals import CLEAR_Z
from .outcomes import Outcomes, Statistic


def is_undecided(found: Finding, outcomes: Outcomes, statistic: Statistic, limit: float) -> bool:
    """True if it does not pass, yet shows neither an excess that is clearly over the limit nor a telling one."""
    clear = statistic(outcomes, CLEAR_Z)
    is_telling = clear.low > 0 and (found.training or 0) >= TELLING_RATIO * (found.holdout or 0)
    return not (found.estimate.high <= limit or clear.low > limit or is_telling)
