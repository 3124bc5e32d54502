"""The release flow: from a confidential file to a release, or to the reasons why there is none."""

from pathlib import Path

from prefect import State, flow

from ..measures.verdict import Assessment
from ..schemas.errors import safe_errors
from ..tasks.conclude import conclude, look_for_release
from ..tasks.copies import impute_copies
from ..tasks.editions import profile
from ..tasks.evaluate import consult_ledger, evaluate
from ..tasks.gate import gate, record_tries
from ..tasks.impute import impute
from ..tasks.ingest import ingest
from ..tasks.inject import inject
from ..tasks.mask import mask
from ..tasks.prepare import read_spec
from ..tasks.publish import publish
from ..tasks.split import split
from ..tasks.stage import Run
from ..tasks.synthesize import synthesize
from ..tasks.train import train
from ..tasks.validate import Edition, validate


@flow(name="release", persist_result=False)
def release(spec: Path, home: Path, data: Path | None = None, name: str | None = None) -> State:
    """Takes paths, never contents: Prefect stores a flow's parameters."""
    with safe_errors():
        run = read_spec(spec, home, data, name)
        with run.home.lock(f"spec-{run.spec.name}"):
            return _stages(run)


def _stages(run: Run) -> State:
    version = ingest(run)
    valid = validate(run, version)
    edition = valid.record(Edition)
    if standing := look_for_release(run, edition.digest):
        return conclude(
            run.home, run.name, "unchanged" if standing.event == "released" else "awaiting_sign_off", standing
        )
    baseline = profile(run, version, valid)

    parts = split(run, version, valid)
    trial = inject(run, parts)
    completed = impute(run, parts, trial)
    if masking := run.spec.imputation.release:
        candidates = [mask(run, parts, completed, masking)]
    else:
        copies = impute_copies(run, parts, trial) if run.spec.synthesis.copies > 1 else completed
        candidates = [
            synthesize(
                run,
                version,
                copies,
                method,
                [train(run, copies, method, copy) for copy in range(run.spec.synthesis.copies)],
            )
            for method in run.spec.synthesis.methods
        ]

    history = consult_ledger(run, edition.digest, parts, candidates)
    evaluations = [evaluate(run, parts, completed, baseline, candidate, history) for candidate in candidates]
    record_tries(run, edition.digest, candidates, evaluations)
    chosen = gate(run, edition, completed, baseline, trial, candidates, evaluations)
    if not evaluations[chosen].record(Assessment).passed:
        return conclude(run.home, run.name, "blocked")

    entry = publish(run, edition.digest, parts, candidates[chosen], evaluations[chosen], history)
    return conclude(run.home, run.name, "released" if entry.event == "released" else "awaiting_sign_off", entry)
