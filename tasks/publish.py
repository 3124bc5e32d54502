"""A candidate that passed is packed with its documents, and cleared for sign-off."""

from ..core.errors import SynthgateError
from ..measures.gate.verdict import Assessment
from ..measures.split.folds import is_held_out
from ..schemas.release.earlier import Treatment
from ..storage.vault.artifacts import Artifact
from ..storage.vault.candidates import Origin, read_candidate
from ..storage.vault.ledger import Entry, append
from ..storage.vault.packaging import keep_for_unions, pack
from .gate import Decision
from .records import judged_entry
from .split import pseudonyms_of
from .stage import Run, stage
from .validate import Edition


@stage
def publish(run: Run, edition: Edition, parts: Artifact, decision: Decision, refits: list[Artifact]) -> Entry:
    from ..reports.package import documents, notice_of

    origin, assessment = decision.candidate.record(Origin), decision.evaluation.record(Assessment)
    if not assessment.passed:
        raise SynthgateError("A candidate that did not pass the gate cannot be published.")
    file = read_candidate(decision.candidate.folder, refits=[one.folder for one in refits])
    members = [parts.table("training-pseudonyms").to_series()]
    notice = notice_of(run.spec, file, assessment, origin.digest, origin.method, len(members[0]))
    notice.is_update = bool(origin.updates)
    written = documents(notice, file, origin.columns, assessment)
    package = pack(run.folder, decision.candidate.folder, written, notice.model_dump())
    everyone = pseudonyms_of(parts)
    members += [everyone.filter(~is_held_out(everyone.to_numpy(), fold=fold)) for fold in range(1, 1 + len(refits))]
    keep_for_unions(run.folder, file, members, Treatment.of(run.spec))
    cleared = {"event": "cleared", "package": package, "judged_with": assessment.judged_with}
    judged = judged_entry(run, edition, decision.candidate, decision.evaluation)
    return append(run.home, judged.model_copy(update=cleared))
