"""The synthesizers by name."""

from ...schemas.spec.section import Method, Section
from ..registry import find_method
from .base import Synthesizer

SYNTHESIZERS = {
    "boosted": "synthesizers.boosted.sequence:Boosted",
    "vae": "synthesizers.vae:Vae",
    "stasy": "synthesizers.stasy:Stasy",
    "cart": "synthesizers.cart:Cart",
    "independent": "synthesizers.independent:Independent",
}


def find_synthesizer(method: Method) -> tuple[type[Synthesizer], Section]:
    return find_method(method, SYNTHESIZERS, "synthesizer", "synthesis.methods")
