"""Each candidate faces the attacks and the utility measures, alone and with the earlier releases."""

from pathlib import Path

from ..reports.progress import progress_bar
from ..schemas.validation.expectations import ExpectationResults
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.candidates import Origin, read_candidate
from ..storage.vault.digests import masking_digest
from ..storage.vault.history import History
from .split import pseudonyms_of
from .stage import Run, stage


@stage
def evaluate(
    run: Run,
    parts: Artifact,
    completed: Artifact,
    baseline: Artifact,
    candidate: Artifact,
    refits: list[Artifact],
    history: History,
) -> Artifact:
    spec = run.spec

    def build(folder: Path) -> None:
        from ..measures.gate.assess import Evidence, Split, assess  # a rerun should not wait for its libraries

        def load_split() -> Split:
            real = {name: parts.compact_table(name) for name in ("training", "holdout")}
            imputed = [name for name, column in spec.columns.items() if column.nonresponse]
            filled = [table.with_columns(completed.compact_table(name, imputed)) for name, table in real.items()]
            return Split(run.dataset(real["training"]), run.dataset(real["holdout"]), filled, pseudonyms_of(parts))

        origin = candidate.record(Origin)
        earlier = history.earlier_releases(origin.digest, parts.folder)
        seed = run.home.secret("attacks")  # the vault's alone, so that no spec can shop for luckier attacks
        evidence = Evidence(
            load_split,
            baseline.record(ExpectationResults),
            earlier,
            history.tries,
            masking_digest(spec),
            seed,
            origin.updates,
        )
        with progress_bar("Attacking and measuring") as progress:
            file = read_candidate(candidate.folder, compact=True, refits=[one.folder for one in refits])
            write_record(folder, assess(file, origin.columns, spec, evidence, progress))

    judged_by = [spec.policy.limits, spec.policy.confidence, spec.policy.purpose]
    inputs = [parts, completed, baseline, candidate, *refits, history.tries, history.releases]
    return run.stored("evaluate", [*inputs, spec.analysis, *judged_by], build)
