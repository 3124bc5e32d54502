"""The imputers by name."""

from ...schemas.spec.section import Method, Section
from ..registry import find_method
from .base import Imputer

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
