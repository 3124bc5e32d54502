"""The gate: every attack and utility measure that a kind of release must face, held to the policy's limits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from ...core.columns import modelled
from ...core.dataset import Dataset
from ...core.errors import describe_safely
from ...core.memory import release_memory
from ...core.parallel import Progress, quietly
from ...schemas.release.candidate import Candidate
from ...schemas.spec.document import Analysis
from ...schemas.spec.policy import Policy
from ..inference.intervals import UNKNOWN, Estimate, z_for
from ..risk.closeness import closest_record_share, dominant_values
from ..risk.copies import CopySearch
from ..risk.exposure import Exposure
from ..risk.identifiers import real_identifiers
from ..risk.isolation import Isolation
from ..risk.keys import key_disclosure
from ..risk.linking import direct_linkage, inference, linkability
from ..risk.membership import membership
from ..risk.records import Records
from ..risk.self_test import self_test
from ..risk.singling_out import singling_out
from ..risk.unchanged import unchanged_rows
from ..utility.comparison import MOST_ROWS, Comparison
from .catalogue import CHECKS, UNION_REMEDY
from .findings import Finding
from .soundness import rule_violations
from .verdict import UNION, Assessment, Check, Measured, hold_to

Measure = tuple[list[str], Callable[[], Iterable[Finding]]]
"""The checks that it must give, and how to run it."""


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
    ) -> None:
        """`training` and `holdout` as ingested; `completed` is the two with their nonresponse imputed, if any was."""
        columns = training.columns
        self._columns, self._policy, self._analysis = columns, policy or Policy(), analysis or Analysis()
        self._records = Records(training, holdout, seed)
        training_filled, holdout_filled = completed or (training.rows, holdout.rows)
        self._comparison = Comparison(training_filled, holdout_filled, columns, self._analysis, seed)
        # The tables themselves are not kept: they would take as much memory again as the encoded records.
        self._identifiers = [
            pl.DataFrame([series for series in part if columns[series.name].identifies])
            for part in (training.rows, holdout.rows)
        ]

    def judge(self, candidate: Candidate, tries: int = 1, progress: Progress = quietly) -> Assessment:
        """Every check, and the figures for the report. `tries` widens the bounds."""
        findings = list(_run(self._measures(candidate, tries), progress))
        assessment = Assessment(
            kind=candidate.kind.name,
            checks=list(self._held_to_limits(findings)),
            risk_figures=[Measured.of(finding) for finding in findings if finding.name not in CHECKS],
            notes=list(self._notes()),
            loosened=self._policy.loosened,
        )

        def add_figures() -> list[Finding]:
            rows, units = self._comparison.sample(candidate.stacked)
            detection = next(finding for finding in findings if finding.name == "detection_auc")
            assessment.utility_figures = self._comparison.figures(rows, detection.estimate.value, units)
            assessment.coefficients = self._comparison.coefficients(rows, units)
            return [Finding("figures", Estimate.exactly(0))]

        figures = self._held_to_limits(_run([(["figures"], add_figures)]))
        assessment.checks += [one for one in figures if one.verdict != "pass"]
        return assessment

    def checks(self, candidate: Candidate, tries: int = 1) -> Iterator[Check]:
        """The checks alone, each made when it is asked for."""
        return self._held_to_limits(_run(self._measures(candidate, tries)))

    def judge_union(self, files: list[pl.DataFrame], tries: int = 1, keys_alone: bool = False) -> list[Check]:
        """The attacks alone, on several releases stacked: an attacker can hold them all."""
        attacks = self._attacks(Candidate(files), z_for(self._policy.confidence, tries))
        checks = self._held_to_limits(_run(attacks["keys"] if keys_alone else list(chain(*attacks.values()))))
        return [
            one.model_copy(update={"name": UNION + one.name, "advice": one.advice and f"{one.advice} {UNION_REMEDY}"})
            for one in checks
            if one.entry.group == "risk"
        ]

    def _held_to_limits(self, findings: Iterable[Finding]) -> Iterator[Check]:
        return (hold_to(self._policy, finding) for finding in findings if finding.name in CHECKS)

    def _measures(self, candidate: Candidate, tries: int) -> list[Measure]:
        z, table, comparison = z_for(self._policy.confidence, tries), candidate.stacked, self._comparison
        floor = ["column_distance", "lost_association", "detection_auc"]
        return [
            *chain(*self._attacks(candidate, z).values()),
            (["real_identifiers"], lambda: [real_identifiers(table, self._identifiers)]),
            (floor, lambda: comparison.findings(comparison.sample(candidate.stacked_as_drawn), z)),
            (["rule_violations"], lambda: [rule_violations(table, self._columns)]),
        ]

    def _attacks(self, candidate: Candidate, z: float) -> dict[str, list[Measure]]:
        """Grouped by what the attacker knows."""
        records, limits, copies = self._records, self._policy.limits, candidate.as_drawn
        exposure = Exposure(records, records.encoding.encode(candidate.stacked_as_drawn), z)
        search = CopySearch(exposure, Isolation(records), limits.isolated_records)

        def in_any_copy(names: list[str], attack: Callable[[Exposure], Iterable[Finding]]) -> Measure:
            """A row that is unique in its own copy may not be in the stack, so each copy is attacked as well."""

            def measure() -> list[Finding]:
                alone = (Exposure(records, records.encoding.encode(table), z) for table in copies if len(copies) > 1)
                each = (_complete(names, attack(one)) for one in chain([exposure], alone))
                return _worst_of_each(list(chain.from_iterable(each)))

            return names, measure

        attacks: dict[str, list[Measure]] = {
            "any column": [
                (["exact_copies", "near_copies", "isolated_records"], search.findings),
                (["smallest_leak"], lambda: self_test(exposure, search, limits)),
                (["inference"], lambda: inference(exposure, limits.inference)),
            ],
            "keys": [
                (["dominant_values"], lambda: dominant_values(exposure)),
                in_any_copy(["repu", "disco", "dcap"], key_disclosure),
            ],
        }
        if (link := candidate.link) is None:
            attacks["any column"] += [
                (["membership_auc", "membership_tpr", "outlier_auc", "outlier_tpr"], lambda: membership(exposure)),
                in_any_copy(["singling_out"], singling_out),
                (["linkability"], lambda: linkability(exposure)),
                (["closest_record_share"], lambda: closest_record_share(exposure)),
            ]
            return attacks
        # Partial synthesis keeps real cells on purpose, and is restricted: its attacker knows the declared keys alone.
        keys_alone = candidate.replaced is not None and self._records.keys_declared
        attacks["keys"].append((["direct_linkage"], lambda: direct_linkage(exposure, link, keys_alone)))
        if (replaced := candidate.replaced) is not None:
            attacks["keys"].append((["unchanged_rows"], lambda: unchanged_rows(exposure, link, replaced.to_numpy())))
        return {"keys": attacks["keys"]} if keys_alone else attacks

    def _notes(self) -> Iterator[str]:
        records, names = self._records, self._records.encoding.names
        keys = ", ".join(names[j] for j in records.keys) or "none"
        yield f"Keys: {keys}." + ("" if records.keys_declared else " None was declared, so these were chosen.")
        if records.secrets_declared:
            yield f"Sensitive columns: {', '.join(names[j] for j in records.secrets)}."
        else:
            yield "No sensitive column was declared, so every column but the keys is treated as one."
        chosen = "" if self._analysis.target else " No analysis.target was declared, so the last column is used."
        yield f"Models trained on the file predict {self._comparison.encoding.names[self._comparison.target]}.{chosen}"
        if left_out := [name for name in self._columns if name not in modelled(self._columns)]:
            yield f"Not compared, as identifiers or dropped: {', '.join(left_out)}."
        if len(records.targets) < len(records.rows):
            yield (
                f"The neighbour attacks aim at a sample of {len(records.targets):,} of {len(records.rows):,} real "
                "records, and their intervals show it. The search for copies, exact or near, covers every row."
            )
        if len(records.training) > MOST_ROWS:
            yield f"Utility is measured on samples of at most {MOST_ROWS:,} rows, and its intervals show it."


def _worst_of_each(findings: list[Finding]) -> list[Finding]:
    """For each name, the finding with the highest upper bound. One that is unknown is the worst of all."""
    names = dict.fromkeys(finding.name for finding in findings)
    by_name = ([finding for finding in findings if finding.name == name] for name in names)
    return [max(same, key=lambda finding: np.nan_to_num(finding.estimate.high, nan=np.inf)) for same in by_name]


def _complete(names: list[str], findings: Iterable[Finding]) -> list[Finding]:
    """A check that its measure does not give is unknown, and so blocks."""
    given = list(findings)
    missing = [name for name in names if name not in {finding.name for finding in given}]
    return given + [Finding(name, UNKNOWN, note="Its measure gave no result.", broke=True) for name in missing]


def _run(measures: list[Measure], progress: Progress = quietly) -> Iterator[Finding]:
    """The gate fails closed: the checks of a measure that breaks come out as unknown."""
    for done in range(1, (total := len(measures)) + 1):
        names, measure = measures.pop(0)  # so that the memory of what it worked out is freed
        release_memory()
        try:
            yield from _complete(names, measure())
        except (MemoryError, OSError):
            raise  # the machine's trouble passes, and must not be stored as the file's verdict
        except Exception as error:
            yield from (Finding(name, UNKNOWN, note=describe_safely(error), broke=True) for name in names)
        progress(done, total)
