"""The digests of a spec that the ledger holds, as version 1 of the stored format defines them.

They decide whether data is released again, so none may move when the spec's models gain a key or change a default.
A change to anything here needs a new format version, with this definition kept for the entries that have version 1.
"""

from typing import Any

from ...core.columns import with_role
from ...schemas.spec.document import Spec
from .hashes import digest

ANY = "*"
NOT_SHAPING = {
    **dict.fromkeys(["source", "schedule", "new_data", "editions", "webhook", "keep"], True),
    "policy": {"reason"},
}
"""Moving the source or changing the schedule calls for no new release. What `keep` does shows in the columns."""

MASK = {ANY: {"groups": {}, "bands": [], "top": None, "bottom": None}}
UNSTATED: dict[str, Any] = {
    **dict.fromkeys(["title", "credit", "seed"]),
    "columns": {
        ANY: {
            **dict.fromkeys(["role", "label", "levels", "min", "max", "decimals", "format", "skip_if"]),
            **dict.fromkeys(["empty", "special_codes", "missing_codes", "rules"], []),
            "labels": {},
            "nonresponse": False,
            "drop": False,
        }
    },
    "imputation": {
        "methods": [{"name": "boosted"}],
        "trial": {
            **dict.fromkeys(["columns", "drivers", "patterns"], []),
            "mechanism": None,
            "rate": 0.2,
            "tail": "high",
            "most_rows": 3000,
            "most_columns": 6,
        },
        "release": {"mask": MASK, "suppress_below": None},
    },
    "synthesis": {
        "methods": [{"name": "boosted"}],
        "rows": None,
        "copies": 1,
        "strata": [],
        "min_units": 5,
        "calibrate": False,
        "stratum_rows": {},
        "totals": {},
        "partial": {"columns": [], "rows": "all"},
        "hybrid": 0,
        "mask": MASK,
    },
    "analysis": {"target": None, "regressions": []},
    "policy": {
        "purpose": "teaching",
        "sign_off": True,
        "confidence": 0.95,
        "holdout": None,
        "most_set_aside": 0.02,
        "limits": {
            **dict.fromkeys(["isolated_records", "dominant_values", "extreme_values"], 0),
            **dict.fromkeys(["singling_out", "linkability", "inference", "direct_linkage"], 0.09),
            "exact_copies": 0.0075,
            "near_copies": 0.025,
            "closest_record_share": 0.565,
            "membership_auc": 0.56,
            "membership_tpr": 0.045,
            "outlier_auc": 0.56,
            "outlier_tpr": 0.055,
            "repu": 0.035,
            "disco": 0.065,
            "dcap": 0.06,
            "unchanged_rows": 0.5,
            "key_uniques": 0.01,
            "smallest_leak": 0.01,
            "column_distance": 0.05,
            "lost_association": 0.5,
            "detection_auc": 0.95,
            "tries": 10,
            "partial_copies": 0.002,
            "subgroup_copies": 0.025,
            "row_order": 0.01,
            "counts_auc": 0.56,
            "counts_tpr": 0.045,
            "exact_counts": 0.6,
            "learnt_inference": 0.09,
            "lost_relations": 0.35,
            "worst_relation": 0.5,
            "regression_error": 1,
        },
    },
    "output": {"formats": ["csv", "parquet"]},
}
"""The values that count as not written, so that spelling out a default makes no new release."""

SWITCHES = {"partial", "release"}
"""Sections that say something by being there, even when empty."""


def spec_digest(spec: Spec) -> str:
    """Of what shapes and judges the file."""
    return digest(stated(spec))


def source_digest(spec: Spec) -> str:
    """Of where the data is and how it is read."""
    return digest(spec.source.model_dump(mode="json", exclude_unset=True))


def masking_digest(spec: Spec) -> str:
    """Of how the keys of real records are masked. Empty unless the spec asks for an imputed release."""
    if (written := stated(spec).get("imputation", {}).get("release")) is None:
        return ""
    unstated = UNSTATED["imputation"]["release"]
    masks = {name: unstated["mask"][ANY] | keys for name, keys in written.get("mask", {}).items()}
    return digest([unstated | written | {"mask": masks}, with_role(spec.as_written.columns, "key")])


def stated(spec: Spec) -> dict[str, Any]:
    """The spec as plain data, with only what its author chose."""
    return _without(spec.as_written.model_dump(mode="json", exclude=NOT_SHAPING, exclude_unset=True), UNSTATED)


def _without(section: dict[str, Any], unstated: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for key, value in section.items():
        usual = unstated.get(ANY, unstated.get(key, ...))
        if isinstance(usual, dict) and usual:
            if value is not None and ((inner := _without(value, usual)) or key in SWITCHES):
                kept[key] = inner
        elif value != usual:
            kept[key] = value
    return kept
