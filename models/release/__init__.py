"""The release methods: one for each way from confidential records to a file."""

from collections.abc import Sequence

from ...core.errors import InputError
from ...schemas.rules.formulas import Formula
from ...schemas.spec.section import Method
from ...schemas.spec.synthesis import Synthesis
from ..synthesizers import find_synthesizer
from .row_linked import PartiallySynthetic, Reconstructed
from .synthesized import Synthesized
from .synthetic import FullySynthetic


def synthesis_method(synthesizer: Method, settings: Synthesis, regressions: Sequence[str] = ()) -> Synthesized:
    """The release method that a spec's `synthesis` asks for. `regressions` are those under its `analysis`."""
    found, its_settings = find_synthesizer(synthesizer)
    reconstructs = found([], its_settings).reconstructs
    if settings.hybrid and not reconstructs:
        raise InputError("synthesis.hybrid: it needs a method that reconstructs: {name: vae, output: reconstructed}.")
    method = PartiallySynthetic if settings.partial else Reconstructed if reconstructs else FullySynthetic
    return method(synthesizer, settings, [Formula.parse(text) for text in regressions])
