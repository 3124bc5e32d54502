"""What a file can be good for. A purpose sets the utility floor, and never a limit on risk."""

from typing import Literal

Purpose = Literal["code", "teaching", "analysis"]

_CODE = ("column_distance",)
_TEACHING = (*_CODE, "lost_association", "lost_relations", "worst_relation", "detection_auc")
FLOORS: dict[Purpose, tuple[str, ...]] = {
    "code": _CODE,
    "teaching": _TEACHING,
    "analysis": (*_TEACHING, "regression_error"),
}
"""The utility checks that each purpose needs, from the lowest purpose up."""

FIT_FOR: dict[Purpose, str] = {
    "code": "writing and testing code",
    "teaching": "teaching",
    "analysis": "the declared analyses",
}
