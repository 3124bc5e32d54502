"""The synthesizers by name. Each is imported only when asked for, since PyTorch and LightGBM are slow to load."""

from ...core.errors import InputError
from ...schemas.spec.section import Method, Section, did_you_mean
from .base import Synthesizer

SYNTHESIZERS = ["boosted", "vae", "stasy", "cart", "independent"]


def find_synthesizer(method: Method) -> tuple[type[Synthesizer], Section]:
    """The method's class, and its settings checked."""
    match method.name:
        case "boosted":
            from .boosted import Boosted as found
        case "vae":
            from .vae import Vae as found
        case "stasy":
            from .stasy import Stasy as found
        case "cart":
            from .cart import Cart as found
        case "independent":
            from .independent import Independent as found
        case _:
            hint = did_you_mean(method.name, SYNTHESIZERS) or f" Choose from {', '.join(SYNTHESIZERS)}."
            raise InputError(f"synthesis.methods: there is no synthesizer called {method.name}.{hint}")
    return found, found.Settings.parse(method.settings, f"synthesis.methods.{method.name}")
