"""The gate's limits. A spec can tune each within a range, but switch none off. docs/gate.md derives them."""

from pydantic import Field

from .section import Section

Loosened = dict[str, dict[str, float]]
"""Each limit that is looser than its default, with its `value` and its `default`."""


class Limits(Section):
    exact_copies: float = Field(default=0.0075, ge=0, le=0.2)
    near_copies: float = Field(default=0.025, ge=0, le=0.3)
    isolated_records: int = Field(default=0, ge=0, le=100)
    dominant_values: int = Field(default=0, ge=0, le=100)
    closest_record_share: float = Field(default=0.565, ge=0, le=0.8)
    membership_auc: float = Field(default=0.56, ge=0, le=0.8)
    membership_tpr: float = Field(default=0.045, ge=0, le=0.3)
    outlier_auc: float = Field(default=0.56, ge=0, le=0.8)
    outlier_tpr: float = Field(default=0.055, ge=0, le=0.3)
    singling_out: float = Field(default=0.09, ge=0, le=0.5)
    linkability: float = Field(default=0.09, ge=0, le=0.5)
    inference: float = Field(default=0.09, ge=0, le=0.5)
    repu: float = Field(default=0.035, ge=0, le=0.3)
    disco: float = Field(default=0.065, ge=0, le=0.3)
    dcap: float = Field(default=0.06, ge=0, le=0.3)
    direct_linkage: float = Field(default=0.09, ge=0, le=0.5)
    unchanged_rows: float = Field(default=0.5, ge=0, le=0.9)
    key_uniques: float = Field(default=0.01, ge=0, le=0.3)
    smallest_leak: float = Field(default=0.01, gt=0, le=0.5)
    column_distance: float = Field(default=0.05, ge=0, le=0.3)
    lost_association: float = Field(default=0.5, ge=0, le=0.9)
    detection_auc: float = Field(default=0.95, ge=0, le=1)
    tries: int = Field(default=10, ge=1, le=100)


class Policy(Section):
    sign_off: bool = True
    """A candidate that passed waits for `synthgate approve`."""
    confidence: float = Field(default=0.95, ge=0.9, lt=1)
    """Of each one-sided bound."""
    holdout: float | None = Field(default=None, ge=0.1, le=0.5)
    """The share of units held out. By default a fifth, and up to half where the gate needs more evidence."""
    most_set_aside: float = Field(default=0.02, ge=0, le=0.5)
    """The share of real rows that may break an edit rule. They are left out, and counted."""
    limits: Limits = Limits()
    reason: str | None = None
    """Why a limit is looser than its default. Without one here, the signer must give one. It goes into the ledger."""

    @property
    def loosened(self) -> Loosened:
        usual = Policy()
        raised = {name: (value, default) for (name, value), (_, default) in zip(self.limits, usual.limits, strict=True)}
        looser = {name: pair for name, pair in raised.items() if pair[0] > pair[1]}
        looser |= {"confidence": (self.confidence, usual.confidence)} if self.confidence < usual.confidence else {}
        return {name: {"value": value, "default": default} for name, (value, default) in looser.items()}


def loosened_notice(loosened: Loosened) -> str:
    """Empty under the default limits."""
    limits = ", ".join(f"{name} {limit['value']:g} (default {limit['default']:g})" for name, limit in loosened.items())
    return limits and f"Limits looser than the defaults: {limits}."
