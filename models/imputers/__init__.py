"""The imputers by name. Each is imported only when asked for, since PyTorch and LightGBM are slow to load."""

from ...core.errors import InputError
from ...schemas.spec.section import Method, Section, did_you_mean
from .base import Imputer

IMPUTERS = ["boosted", "transformer", "gain", "missforest", "mice", "knn", "mean"]


def find_imputer(method: Method) -> tuple[type[Imputer], Section]:
    """The method's class, and its settings checked."""
    match method.name:
        case "boosted":
            from .boosted import BoostedImputer as found
        case "transformer":
            from .transformer import TransformerImputer as found
        case "gain":
            from .gain import Gain as found
        case "missforest":
            from .classical import MissForest as found
        case "mice":
            from .classical import Mice as found
        case "knn":
            from .classical import Knn as found
        case "mean":
            from .mean import Mean as found
        case _:
            hint = did_you_mean(method.name, IMPUTERS) or f" Choose from {', '.join(IMPUTERS)}."
            raise InputError(f"imputation.methods: there is no imputer called {method.name}.{hint}")
    return found, found.Settings.parse(method.settings, f"imputation.methods.{method.name}")
