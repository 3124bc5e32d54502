"""The risk-utility frontier that the flow searches, from the closest fit down to smoothed margins."""

from ...schemas.spec.section import Method
from ...schemas.spec.synthesis import DEFAULT_METHOD


def _boosted(**settings: object) -> Method:
    return Method.model_validate({"name": "boosted", **settings})


RELATIVE_RISKS = [1.0, 0.8, 0.5, 0.42, 0.22]
"""Each step's excess membership AUC as a share of the first's, on small tables. They only guide the search's jumps."""
FRONTIER = [
    DEFAULT_METHOD,
    _boosted(detail="smooth"),
    _boosted(detail="linear"),
    _boosted(detail="linear", sample=0.4),
    _boosted(detail="margins", sample=0.4),
]
