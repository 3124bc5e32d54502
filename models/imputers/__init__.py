"""The imputers by name."""

from collections.abc import Sequence

from ...core.encoding import Field
from ...schemas.spec.section import Method, Section
from ..registry import find_method
from .base import Aim, Imputer
from .ordinal import OnScales

IMPUTERS = {
    "boosted": "imputers.boosted:BoostedImputer",
    "transformer": "imputers.transformer:TransformerImputer",
    "gain": "imputers.gain:Gain",
    "missforest": "imputers.classical:MissForest",
    "mice": "imputers.classical:Mice",
    "knn": "imputers.classical:Knn",
    "mean": "imputers.mean:Mean",
}


def find_imputer(method: Method) -> tuple[type[Imputer], Section]:
    return find_method(method, IMPUTERS, "imputer", "imputation.methods")


def make_imputer(method: Method, fields: Sequence[Field], targets: Sequence[int], aim: Aim) -> Imputer:
    kind, settings = find_imputer(method)
    return OnScales(kind, fields, settings, targets, aim)
