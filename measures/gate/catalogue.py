"""What each check and figure means, in the words that the reports and the terminal use."""

from typing import Literal, NamedTuple

Group = Literal["risk", "utility", "soundness"]


class Meaning(NamedTuple):
    group: Group
    question: str
    remedy: str = ""
    chance: float = 0.0
    """What a file that leaks nothing and loses nothing scores."""
    doubt: str = ""
    """Why its interval may be wide, other than a lack of rows."""


SMOOTHER = "Fit less closely: use boosted with a higher caution (1, then 3), drop columns, or train on more rows."
COARSER = "Coarsen or drop the key variables, raise synthesis.min_units, or use a synthesizer that fits less closely."
BETTER = "Use the boosted synthesizer, and check each column's type, special codes and skips in the spec."
UNION_REMEDY = "The earlier releases on these people count too."
UNJOIN = (
    "Joined to that release, this file would give back real cells that one of the two withholds. Release a fully "
    "synthetic file or, if that one was partial, replace the same columns as it did."
)
SOUNDER = "Check these in the spec. A file from another tool must meet them too."
UNCOPY = "Do not release this file. Removing the matching rows leaves telling holes, so make it again. " + SMOOTHER

CHECKS = {
    "exact_copies": Meaning("risk", "Share of distinctive records that are copied exactly, beyond chance", UNCOPY),
    "near_copies": Meaning("risk", "Share of records that are nearly copied, beyond chance", UNCOPY),
    "isolated_records": Meaning("risk", "Isolated records that a synthetic row gives away", UNCOPY),
    "dominant_values": Meaning(
        "risk",
        "Columns in which a dominant unit's value is given away",
        "Switch calibration off, top-code the column in the source, or drop it.",
    ),
    "real_identifiers": Meaning(
        "risk", "Identifier columns that carry real values", "Drop these columns, or fill them with new numbers."
    ),
    "closest_record_share": Meaning("risk", "Share of rows nearer to training than to holdout records", SMOOTHER, 0.5),
    "membership_auc": Meaning("risk", "Telling who was in the training part (AUC)", SMOOTHER, 0.5),
    "membership_tpr": Meaning("risk", "Share of training records found at 1% false alarms", SMOOTHER, 0.01),
    "outlier_auc": Meaning("risk", "Telling which outlying people were in the training part (AUC)", SMOOTHER, 0.5),
    "outlier_tpr": Meaning("risk", "Share of outlying training records found at 1% false alarms", SMOOTHER, 0.01),
    "singling_out": Meaning("risk", "Risk that a description taken from the file singles out one person", SMOOTHER),
    "linkability": Meaning("risk", "Risk that the file links two halves of a person's record", SMOOTHER),
    "inference": Meaning(
        "risk",
        "Risk that a sensitive value is inferred from all else about a person",
        SMOOTHER,
        doubt="A sensitive column that nearly always has one value gives little evidence. Check that all are marked.",
    ),
    "repu": Meaning("risk", "People unique on the keys who are unique in the file too, beyond chance (repU)", COARSER),
    "disco": Meaning(
        "risk", "People whose keys point to their true sensitive value alone, beyond chance (DiSCO)", COARSER
    ),
    "dcap": Meaning("risk", "Chance of guessing a sensitive value from the keys, beyond chance (DCAP)", COARSER),
    "direct_linkage": Meaning(
        "risk",
        "Share of people who can be matched to the row that was made from them",
        "Release generated rows in place of reconstructed ones.",
    ),
    "unchanged_rows": Meaning(
        "risk",
        "Share of rows due for replacement whose replaced cells all came back as they were",
        "The kept columns give the replaced ones away. Replace more columns, among them any that they follow from.",
    ),
    "key_uniques": Meaning(
        "risk",
        "Share of real records that the key variables single out",
        "FunctionalDependency, top-code or suppress the key variables further.",
    ),
    "joined_rows": Meaning("risk", "Files that give real records back when they are joined row by row", UNJOIN),
    "smallest_leak": Meaning(
        "soundness",
        "Smallest share of copied rows that the attacks caught when it was planted",
        "The table has too few distinctive records for this claim. Add rows, or accept a larger limits.smallest_leak.",
    ),
    "column_distance": Meaning("utility", "Mean distance between columns, beyond a real sample's", BETTER),
    "lost_association": Meaning("utility", "Share of the strongest pairwise relations that is lost", BETTER),
    "detection_auc": Meaning("utility", "Telling the file from real rows, by boosted trees (AUC)", BETTER, 0.5),
    "rule_violations": Meaning("soundness", "Edit rules, codebooks and bounds that the file breaks", SOUNDER),
    "expectations": Meaning("soundness", "Expectations that the training part meets and the file does not", SOUNDER),
    "figures": Meaning("soundness", "Reported figures that could not be computed"),
    "tries": Meaning(
        "soundness",
        "Distinct candidates judged on this data",
        "Each try is one more chance to pass by luck. Find out why they fail before you raise limits.tries.",
    ),
}

FIGURES = {
    "matched_rows": "Records repeated exactly, common ones included: excess over the holdout",
    "full_linkage": "People matched to their own row by someone who knows all of their columns",
    "real_rows": "Rows that are a real record, unchanged",
    "uio": "Records unique on the keys (UiO)",
    "tcap": "Confident guesses from the keys that are right (TCAP): excess over the holdout",
    "columns": "Column distance (KS or total variation; lower is better)",
    "pairs": "Pair distance (total variation; lower is better)",
    "weighted_columns": "Column distance, weighted",
    "weighted_pairs": "Pair distance, weighted",
    "s_pmse_one_way": "S_pMSE of one-way tables, median (under 10 is commonly accepted)",
    "s_pmse_two_way": "S_pMSE of two-way tables, median",
    "detection_auc": "Detection by boosted trees (AUC; 0.5 is ideal)",
    "coverage": "Coverage of the real rows (higher is better)",
    "f1": "Trained on the file, tested on real rows: macro F1",
    "auroc": "Trained on the file, tested on real rows: AUROC",
    "r2": "Trained on the file, tested on real rows: R²",
    "rmse": "Trained on the file, tested on real rows: RMSE",
    "interval_overlap": "Overlap of regression intervals (1 is ideal)",
    "sign_agreement": "Regression coefficients with the right sign",
    "maem": "Relative error of the means (MAEM)",
    "maem_median": "MAEM, median",
    "maec": "Error of the correlations (MAEC)",
    "maec_median": "MAEC, median",
    "maeo": "Relative error of the cells, rows paired arbitrarily (MAEO)",
    "maeo_median": "MAEO, median",
    "logistic_accuracy": "Logistic discrimination: accuracy (a copy scores best, so it clears nothing)",
    "logistic_accuracy_cv": "Logistic discrimination: cross-validated accuracy",
    "logistic_recall": "Logistic discrimination: recall",
    "logistic_precision": "Logistic discrimination: precision",
    "logistic_f": "Logistic discrimination: F",
    "logistic_pmse": "Logistic pMSE",
    "logistic_s_pmse": "Logistic S_pMSE",
}
