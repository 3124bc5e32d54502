"""The gate: it runs the measures of the checks that a kind of release must pass, and holds them to their limits."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import numpy as np
import polars as pl

from ...core.columns import modelled
from ...core.dataset import Dataset
from ...core.errors import describe_safely
from ...core.parallel import Progress, quietly, release_memory
from ...schemas.release.candidate import Candidate
from ...schemas.release.kinds import Family
from ...schemas.spec.checks import CHECKS, Measure, checks_of, required_checks
from ...schemas.spec.document import Analysis
from ...schemas.spec.policy import Policy
from ..advice.attribution import find_carriers
from ..inference.intervals import UNKNOWN, z_for
from ..split.folds import Fold
from ..utility.absent_levels import absent_levels
from ..utility.analyses import describe
from ..utility.comparison import MOST_ROWS
from .file_under_test import FileUnderTest, RealData
from .findings import Finding, missing_findings
from .verdict import UNION, Assessment, Check, Measured, hold_to

ATTACKS: tuple[Family, ...] = ("copies", "membership", "keys", "linkage", "replacement")
"""The families that work on the encoded file."""


class Gate:
    """The gate for one split of one table. What depends on the real records alone is worked out once."""

    def __init__(
        self,
        training: Dataset,
        holdout: Dataset,
        policy: Policy | None = None,
        analysis: Analysis | None = None,
        completed: Sequence[pl.DataFrame] = (),
        seed: object = 0,
        folds: Sequence[Fold] = (),
        is_edited: bool = True,
    ) -> None:
        """`training` and `holdout` as ingested; `completed` is the two with their nonresponse imputed, if any was.

        `folds` are the splits of the candidates' refits. `is_edited` says that rows which break a rule were set aside
        before the split, so that a file may have none.
        """
        self._real = RealData(training, holdout, analysis or Analysis(), completed, seed, folds, is_edited)
        self._policy = policy or Policy()

    def judge(self, candidate: Candidate, tries: int = 1, progress: Progress = quietly) -> Assessment:
        """Every check, and the figures for the report. `tries` widens the bounds."""
        findings = list(self._findings(candidate, required_checks(candidate.kind, self._real.columns), tries, progress))
        if aucs := [one for one in findings if one.name in ("membership_auc", "counts_auc") and not one.is_error]:
            findings.append(max(aucs, key=lambda one: one.estimate.value)._replace(name="best_membership_auc"))
        checks = list(self._held_to_limits(findings))
        assessment = Assessment(
            kind=candidate.kind.name,
            checks=[one for one in checks if self._policy.requires(one.name)],
            optional_checks=[one for one in checks if not self._policy.requires(one.name)],
            risk_figures=[Measured.of(finding) for finding in findings if finding.name not in CHECKS],
            fits=1 + len(candidate.refits),
            details={finding.name: finding.detail for finding in findings if finding.detail},
            loosened=self._policy.loosened,
        )

        def add_figures() -> list[Finding]:
            _, comparison = self._real.encoded[0]
            file = comparison.sample(candidate.stacked)
            detection = next(finding for finding in findings if finding.name == "detection_auc")
            assessment.utility_figures = comparison.figures(file, detection.estimate.value)
            assessment.relations = comparison.relations(file).in_words()
            assessment.absent_levels = absent_levels(self._real.levels, candidate.stacked)
            for formula, compared in comparison.compare_regressions(file).items():
                assessment.coefficients[formula] = compared.coefficients
                assessment.regressions[formula] = describe(comparison.regressions[formula], compared)
            return []

        if candidate.kind.is_synthesized:
            assessment.notes = list(self._notes())
            assessment.checks += self._held_to_limits(_failing_closed(["figures"], add_figures))
        risks = [one.name for one in assessment.blocking if one.definition.group == "risk"]
        if risks and "copies" in candidate.kind.attacks:  # other kinds keep real cells on purpose
            self._add_carriers(assessment, candidate, [one for one in findings if one.name in risks])
        return assessment

    def checks(self, candidate: Candidate, tries: int = 1, among: Collection[str] = CHECKS) -> Iterator[Check]:
        """The checks alone, whatever the purpose. Each is made when it is asked for."""
        required = [name for name in required_checks(candidate.kind, self._real.columns) if name in among]
        return self._held_to_limits(self._findings(candidate, required, tries))

    def judge_union(
        self, stack: Candidate, tries: int = 1, keys_alone: bool = False, among: Collection[str] = CHECKS
    ) -> list[Check]:
        """The attacks alone, on several releases stacked: an attacker can hold them all."""
        names = checks_of("keys") if keys_alone else checks_of("copies", "membership", "keys")
        attacks = [name for name in names if CHECKS[name].group == "risk" and name in among]
        reason = "The earlier releases on these people count too."
        return [
            one.model_copy(update={"name": UNION + one.name, "advice": one.advice and f"{one.advice} {reason}"})
            for one in self._held_to_limits(self._findings(stack, attacks, tries))
        ]

    def _add_carriers(self, assessment: Assessment, candidate: Candidate, blocking: list[Finding]) -> None:
        """The verdict stands without them."""
        try:
            assessment.carriers = find_carriers(
                FileUnderTest(candidate, self._real, [], self._policy.limits, 0), blocking
            )
        except Exception as error:
            assessment.notes.append(f"What carries the risk could not be worked out. {describe_safely(error)}")

    def _held_to_limits(self, findings: Iterable[Finding]) -> Iterator[Check]:
        return (hold_to(self._policy, finding) for finding in findings if finding.name in CHECKS)

    def _findings(
        self, candidate: Candidate, checks: list[str], tries: int, progress: Progress = quietly
    ) -> Iterator[Finding]:
        file = FileUnderTest(candidate, self._real, checks, self._policy.limits, z_for(self._policy.confidence, tries))
        measures = [one for one in Measure if one.function and one in {CHECKS[name].measure for name in checks}]
        for done, measure in enumerate(measures, 1):
            if measure.family in ATTACKS:
                _ = file.synthetic  # a file that cannot be encoded is an error in the input, not a verdict
            else:
                file = replace(file)  # without the attacks' searches, to free their memory
            names = [name for name in checks if CHECKS[name].measure is measure]
            yield from _failing_closed(names, partial(_run, measure, names, file))
            progress(done, len(measures))

    def _notes(self) -> Iterator[str]:
        (records, comparison), columns = self._real.encoded[0], self._real.columns
        names = records.encoding.names
        keys = ", ".join(names[j] for j in records.keys) or "none"
        yield f"Keys: {keys}." + ("" if records.keys_declared else " None was declared, so these were chosen.")
        if records.sensitive_declared:
            yield f"Sensitive columns: {', '.join(names[j] for j in records.sensitive)}."
        else:
            yield "No sensitive column was declared, so every column but the keys is treated as one."
        chosen = "" if self._real.analysis.target else " No analysis.target was declared, so the last column is used."
        yield f"Models trained on the file predict {comparison.encoding.names[comparison.target]}.{chosen}"
        if left_out := [name for name in columns if name not in modelled(columns)]:
            yield f"Not compared, as identifiers or dropped: {', '.join(left_out)}."
        if len(records.targets) < len(records.rows):
            yield (
                f"The neighbour attacks aim at a sample of {len(records.targets):,} of {len(records.rows):,} real "
                "records, and their intervals show it. The search for copies, exact or near, covers every row."
            )
        if len(records.training) > MOST_ROWS:
            yield f"Utility is measured on samples of at most {MOST_ROWS:,} rows, and its intervals show it."


def _run(measure: Measure, names: list[str], file: FileUnderTest) -> list[Finding]:
    """Of several copies' findings, the one with the highest upper bound counts. An unknown one is the worst of all."""
    function = resolve_name(f"synthgate.measures.{measure.function}")
    by_name: dict[str, list[Finding]] = {}
    for one in file.with_each_copy() if measure.on_each_copy else [file]:
        given = list(function(one))
        for finding in given + missing_findings(names, [finding.name for finding in given]):
            by_name.setdefault(finding.name, []).append(finding)
    return [max(same, key=lambda one: np.nan_to_num(one.estimate.high, nan=np.inf)) for same in by_name.values()]


def _failing_closed(names: list[str], measure: Callable[[], list[Finding]]) -> list[Finding]:
    """The checks of a measure that raises an error come out as unknown, and so block."""
    release_memory()
    try:
        return measure()
    except (MemoryError, OSError):
        raise  # the machine's trouble passes, and must not be stored as the file's verdict
    except Exception as error:
        return [Finding(name, UNKNOWN, note=describe_safely(error), is_error=True) for name in names]
