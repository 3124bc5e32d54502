"""What a run learns from the ledger, and what it puts there about its edition and its candidates."""

import shutil
from pathlib import Path

from ..measures.gate.verdict import Assessment
from ..schemas.release.kinds import Keeps
from ..storage.vault.artifacts import Artifact
from ..storage.vault.candidates import Origin
from ..storage.vault.digests import masking_digest, spec_digest
from ..storage.vault.finding import record_home
from ..storage.vault.hashes import code_version
from ..storage.vault.history import History, history_of
from ..storage.vault.home import PEOPLE
from ..storage.vault.ledger import Entry, append, read_ledger
from .stage import Run, stage
from .validate import Edition


@stage
def consult_ledger(run: Run, version: Path, edition: Edition, candidates: list[Artifact]) -> History:
    digests = [candidate.record(Origin).digest for candidate in candidates]
    return history_of(run.linker(version), run.spec.name, edition.digest, digests)


@stage
def record_tries(
    run: Run, edition: Edition, parts: Artifact, candidates: list[Artifact], evaluations: list[Artifact]
) -> None:
    """A candidate that was judged before is not a new try, so a run that resumes uses none up."""
    record_home(run.home, [run.spec_file, *run.spec.source.paths])
    shutil.copy(parts.folder / PEOPLE, run.folder / PEOPLE)
    judged = (one for one in read_ledger(run.home) if one.event == "judged" and one.data == edition.digest)
    known = {one.candidate for one in judged if one.name == run.spec.name}
    for candidate, evaluation in zip(candidates, evaluations, strict=True):
        if (entry := judged_entry(run, edition, candidate, evaluation)).candidate not in known:
            append(run.home, entry)
            known.add(entry.candidate)


def ledger_entry(run: Run, edition: Edition) -> Entry:
    return Entry(
        event="judged",
        run=run.name,
        name=run.spec.name,
        data=edition.digest,
        spec=spec_digest(run.spec),
        spec_file=str(run.spec_file),
        source=run.source,
        code=code_version(),
    )


def judged_entry(run: Run, edition: Edition, candidate: Artifact, evaluation: Artifact) -> Entry:
    origin = candidate.record(Origin)
    about = {
        "candidate": origin.digest,
        "method": origin.method,
        "is_partial": origin.kind.keeps == Keeps.CELLS,
        "masking": masking_digest(run.spec),
        "standing": origin.updates,
        "loosened": run.spec.loosened,
        "blocked_by": [check.name for check in evaluation.record(Assessment).blocking],
    }
    return ledger_entry(run, edition).model_copy(update=about)
