"""Every check of the gate, described once. docs/gate.md derives the limits.

A new check is an entry in `CHECKS`. If no measure gives it yet, it also needs a file in `measures/`, named in
`Measure`. The spec's `policy.limits`, the gate and the reports all follow from here.
"""

from enum import Enum
from typing import Literal, NamedTuple

from ...core.columns import Columns, modelled, with_role
from ..release.kinds import Family, Kind


class Measure(Enum):
    """What computes a check, in the order of running: its family, and its function under `measures/`.

    The function takes a `FileUnderTest`, and gives a `Finding` for each of its checks.
    """

    COPIES = "copies", "risk.copies:copies"
    ISOLATED = "copies", "risk.self_test:isolated_and_planted"
    EXTREMES = "membership", "risk.extreme_values:extreme_values"
    ROW_ORDER = "membership", "risk.row_order:row_order"
    SUBGROUPS = "membership", "risk.subgroups:worst_subgroup"
    PARTS = "membership", "risk.partial_copies:partial_copies"
    MEMBERSHIP = "membership", "risk.membership:membership"
    COUNTS = "membership", "risk.counts:counting"
    EXACT_COUNTS = "membership", "risk.exact_counts:exact_counts"
    INFERENCE = "copies", "risk.attribute_inference:attribute_inference"
    LEARNT_INFERENCE = "membership", "risk.learnt_inference:learnt_inference"
    SINGLING_OUT = "membership", "risk.singling_out:singling_out", "each copy"
    LINKABILITY = "membership", "risk.linkability:linkability"
    CLOSEST_RECORD = "membership", "risk.closest_record:closest_record_share"
    DOMINANCE = "keys", "risk.dominance:dominant_values"
    KEYS = "keys", "risk.keys:key_disclosure", "each copy"
    LINKAGE = "linkage", "risk.direct_linkage:direct_linkage"
    UNCHANGED = "replacement", "risk.unchanged:unchanged_rows"
    IDENTIFIERS = "synthesis", "risk.identifiers:real_identifiers"
    UTILITY = "synthesis", "utility.comparison:minimum_utility"
    ANALYSES = "synthesis", "utility.analyses:declared_analyses"
    KEY_UNIQUES = "real records", "risk.key_uniques:key_uniques"
    RULES = "rules", "gate.soundness:soundness"
    # These two need the ledger and the input's profile, so `assess` gives them, and an audit has neither.
    TRIES = "synthesis", None
    EXPECTATIONS = "rules", None
    OCCASIONAL = None, None  # no kind requires these: they appear when their case arises

    def __init__(self, family: Family | None, function: str | None, scope: str = "stack") -> None:
        """A row that is unique in its own copy may not be in the stack, so some attacks run on each copy as well."""
        self.family, self.function, self.on_each_copy = family, function, scope == "each copy"


class Limit(NamedTuple):
    """A spec can move a limit within its range. A whole number as default makes it a count."""

    default: float
    highest: float
    lowest: float = 0
    excludes_lowest: bool = False


Remedy = Literal[
    "smooth", "coarsen", "cap", "shorten", "uncalibrate", "unlink", "replace", "suppress", "refit", "closer", "purpose"
]
"""A sort of change. `measures/advice/` works out whether it is open to a user, and what it means for their spec."""


class CheckDefinition(NamedTuple):
    measure: Measure
    question: str
    remedies: tuple[Remedy, ...]
    """Those that can help, the likeliest first."""
    limit: Limit | None = None
    """A check without one counts faults, and allows none."""
    chance: float = 0.0
    """What a file that leaks nothing and loses nothing scores."""
    group: Literal["risk", "utility", "soundness"] = "risk"
    finding: str = ""
    """What a block means, whoever made the file and however. `{note}` stands for the finding's note."""
    why_imprecise: str = ""
    """Why its interval may be wide, other than a lack of rows."""
    can_fail: bool = True
    """False where it judges the evidence and not the file. Beyond its limit it is then inconclusive."""


SMOOTHER: tuple[Remedy, ...] = ("smooth", "coarsen")
COARSER: tuple[Remedy, ...] = ("coarsen", "smooth")
FEWER: tuple[Remedy, ...] = ("shorten", "smooth", "coarsen")
BETTER: tuple[Remedy, ...] = ("closer", "purpose")
COPIED = "Do not release this file, even without the matching rows: they would leave telling holes."
RELATED = "The internal report names the relations that changed."
UNSOUND = "{note}. The file must meet what the spec says of these columns."
ANONYMETER, AUC, TPR = Limit(0.09, 0.5), Limit(0.56, 0.8), Limit(0.045, 0.3)

CHECKS = {
    "exact_copies": CheckDefinition(
        Measure.COPIES,
        "Share of distinctive records copied exactly, beyond chance",
        SMOOTHER,
        Limit(0.0075, 0.2),
        finding=COPIED,
    ),
    "near_copies": CheckDefinition(
        Measure.COPIES,
        "Share of records that are nearly copied, beyond chance",
        SMOOTHER,
        Limit(0.025, 0.3),
        finding=COPIED,
    ),
    "isolated_records": CheckDefinition(
        Measure.ISOLATED, "Isolated records that a synthetic row gives away", SMOOTHER, Limit(0, 100), finding=COPIED
    ),
    "partial_copies": CheckDefinition(
        Measure.PARTS,
        "Share of people whose own rare combination of some columns is in the file, beyond chance",
        COARSER,
        Limit(0.002, 0.5),
        finding="{note}.",
    ),
    "subgroup_copies": CheckDefinition(
        Measure.SUBGROUPS,
        "Share of the worst subgroup whom the file matches closely, beyond chance",
        COARSER,
        Limit(0.025, 0.5),
        finding="{note}. The internal report names it.",
    ),
    "row_order": CheckDefinition(
        Measure.ROW_ORDER,
        "Share of people whose value stands in the same row of the file as of the training part, beyond chance",
        ("smooth",),
        Limit(0.01, 0.3),
        finding="{note}.",
    ),
    "extreme_values": CheckDefinition(
        Measure.EXTREMES,
        "Columns whose largest or smallest real values are repeated exactly, beyond chance",
        ("cap", "smooth"),
        Limit(0, 100),
        finding="The extreme values are real ones {note}.",
    ),
    "dominant_values": CheckDefinition(
        Measure.DOMINANCE,
        "Columns in which a dominant unit's value is given away",
        ("uncalibrate", "cap"),
        Limit(0, 100),
        finding="The largest unit's value shows {note}.",
    ),
    "real_identifiers": CheckDefinition(
        Measure.IDENTIFIERS,
        "Identifier columns that carry real values",
        (),
        finding="Real values are in {note}.",
    ),
    "closest_record_share": CheckDefinition(
        Measure.CLOSEST_RECORD,
        "Share of rows nearer to training than to holdout records",
        SMOOTHER,
        Limit(0.565, 0.8),
        chance=0.5,
    ),
    "membership_auc": CheckDefinition(
        Measure.MEMBERSHIP, "Telling who was in the training part (AUC)", SMOOTHER, AUC, chance=0.5
    ),
    "membership_tpr": CheckDefinition(
        Measure.MEMBERSHIP, "Share of members found at 1% false positives", SMOOTHER, TPR, chance=0.01
    ),
    "outlier_auc": CheckDefinition(
        Measure.MEMBERSHIP, "Telling which outlying people were in the training part (AUC)", SMOOTHER, AUC, chance=0.5
    ),
    "outlier_tpr": CheckDefinition(
        Measure.MEMBERSHIP, "Share of outliers found at 1% false positives", SMOOTHER, Limit(0.055, 0.3), chance=0.01
    ),
    "counts_auc": CheckDefinition(
        Measure.COUNTS, "Telling who was in the training part from the file's counts (AUC)", FEWER, AUC, chance=0.5
    ),
    "counts_tpr": CheckDefinition(
        Measure.COUNTS, "Share of members found from the counts at 1% false positives", FEWER, TPR, chance=0.01
    ),
    "exact_counts": CheckDefinition(
        Measure.EXACT_COUNTS,
        "Telling a member from the counts, knowing everyone else (AUC)",
        ("shorten", "uncalibrate", "smooth"),
        Limit(0.6, 0.8),
        chance=0.5,
        finding="The file's counts follow the training part's more closely than a sample's would.",
    ),
    "singling_out": CheckDefinition(
        Measure.SINGLING_OUT, "Risk that a condition taken from the file singles out one person", SMOOTHER, ANONYMETER
    ),
    "linkability": CheckDefinition(
        Measure.LINKABILITY, "Risk that the file links two halves of a person's record", SMOOTHER, ANONYMETER
    ),
    "inference": CheckDefinition(
        Measure.INFERENCE,
        "Risk that a sensitive value is inferred from all else about a person",
        SMOOTHER,
        ANONYMETER,
        why_imprecise="A sensitive column that nearly always has one value gives little evidence. "
        "Check that all are marked.",
    ),
    "learnt_inference": CheckDefinition(
        Measure.LEARNT_INFERENCE,
        "Recall of a sensitive value by a model trained on the file, beyond that for controls",
        SMOOTHER,
        ANONYMETER,
    ),
    "repu": CheckDefinition(
        Measure.KEYS,
        "People unique on the keys who are unique in the file too, beyond chance (repU)",
        COARSER,
        Limit(0.035, 0.3),
    ),
    "disco": CheckDefinition(
        Measure.KEYS,
        "People whose keys point to their true sensitive value alone, beyond chance (DiSCO)",
        COARSER,
        Limit(0.065, 0.3),
    ),
    "dcap": CheckDefinition(
        Measure.KEYS,
        "Probability of guessing a sensitive value from the keys, beyond chance (DCAP)",
        COARSER,
        Limit(0.06, 0.3),
    ),
    "direct_linkage": CheckDefinition(
        Measure.LINKAGE,
        "Share of people who can be matched to the row that was made from them",
        ("replace", "unlink"),
        Limit(0.09, 0.5),
    ),
    "unchanged_rows": CheckDefinition(
        Measure.UNCHANGED,
        "Share of rows due for replacement whose replaced cells all came back as they were",
        ("replace", "unlink"),
        Limit(0.5, 0.9),
        finding="The kept columns give the replaced ones away.",
    ),
    "key_uniques": CheckDefinition(
        Measure.KEY_UNIQUES,
        "Share of real records that the key variables single out",
        ("suppress", "coarsen"),
        Limit(0.01, 0.3),
    ),
    "joined_rows": CheckDefinition(
        Measure.OCCASIONAL,
        "Files that give real records back when they are joined row by row",
        ("unlink",),
        finding="{note}. Joined to that release, this file would give back real cells that one of the two withholds.",
    ),
    "smallest_leak": CheckDefinition(
        Measure.ISOLATED,
        "Smallest share of people given away by planted copies that the attacks caught",
        ("refit",),
        Limit(0.01, 0.5, excludes_lowest=True),
        group="soundness",
        can_fail=False,
        finding="The real records are too few, or too alike, to rule out so small a leak.",
    ),
    "column_distance": CheckDefinition(
        Measure.UTILITY, "Mean column distance, beyond a real sample's", BETTER, Limit(0.05, 0.3), group="utility"
    ),
    "lost_association": CheckDefinition(
        Measure.UTILITY, "Share of the strongest associations that is lost", BETTER, Limit(0.5, 0.9), group="utility"
    ),
    "lost_relations": CheckDefinition(
        Measure.UTILITY,
        "Share of the clear correlations and associations that is lost",
        BETTER,
        Limit(0.35, 0.9),
        group="utility",
        finding=RELATED,
    ),
    "worst_relation": CheckDefinition(
        Measure.UTILITY,
        "Share that is lost of one column's or one pair's relations, beyond chance",
        BETTER,
        Limit(0.5, 0.9),
        group="utility",
        finding=RELATED,
    ),
    "regression_error": CheckDefinition(
        Measure.ANALYSES,
        "Largest error in a declared regression's coefficients, as a share of what chance allows",
        BETTER,
        Limit(1.0, 10),
        group="utility",
        finding="{note}. The internal report gives both estimates.",
    ),
    "detection_auc": CheckDefinition(
        Measure.UTILITY,
        "Telling the file from real rows, by boosted trees (AUC)",
        BETTER,
        Limit(0.95, 1),
        chance=0.5,
        group="utility",
    ),
    "rule_violations": CheckDefinition(
        Measure.RULES, "Edit rules, codebooks and bounds that the file breaks", (), group="soundness", finding=UNSOUND
    ),
    "expectations": CheckDefinition(
        Measure.EXPECTATIONS,
        "Expectations that the training part meets, but not the file",
        (),
        group="soundness",
        finding=UNSOUND,
    ),
    "figures": CheckDefinition(
        Measure.OCCASIONAL, "Reported figures that could not be computed", (), group="soundness"
    ),
    "tries": CheckDefinition(
        Measure.TRIES,
        "Distinct candidates judged on this data",
        (),
        Limit(10, 100, lowest=1),
        group="soundness",
        finding="Each try is one more chance to pass by luck.",
    ),
}


def checks_of(*families: Family) -> list[str]:
    return [name for name, check in CHECKS.items() if check.measure.family in families]


def required_checks(kind: Kind, columns: Columns) -> list[str]:
    """What a file of this kind must pass, if it is made from a table with these columns."""
    has_keys = set(with_role(columns, "key")) & set(modelled(columns))
    attacks = kind.attacks + (() if has_keys else kind.attacks_without_keys)
    return checks_of(*attacks, "rules", "synthesis") if kind.is_synthesized else checks_of(*attacks, "rules")
