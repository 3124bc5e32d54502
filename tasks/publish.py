"""A candidate that passed is packed with its documents, and cleared for sign-off."""

import json
import shutil
from datetime import UTC, datetime
from importlib.metadata import version

from ..core.errors import SynthgateError
from ..measures.gate.verdict import Assessment
from ..schemas.release.description import as_released
from ..schemas.release.earlier import Treatment
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.candidates import FILES, Origin, read_candidate
from ..storage.vault.hashes import digest, folder_digests
from ..storage.vault.home import JUDGED_ROWS, MEMBERS, PACKAGE
from ..storage.vault.ledger import Entry, append
from .gate import Decision
from .records import judged_entry
from .stage import Run, stage
from .validate import Edition


@stage
def publish(run: Run, edition: Edition, parts: Artifact, decision: Decision) -> Entry:
    from ..reports.codebook import codebook, codebook_page
    from ..reports.public import Notice, public_report

    candidate, assessment = decision.candidate, decision.evaluation.record(Assessment)
    entry = judged_entry(run, edition, candidate, decision.evaluation)
    if not assessment.passed:
        raise SynthgateError("A candidate that did not pass the gate cannot be published.")
    file, package = read_candidate(candidate.folder), run.folder / PACKAGE
    origin = candidate.record(Origin)
    columns = as_released(file.stacked, origin.columns)
    notice = Notice(
        title=run.spec.title or run.spec.name,
        credit=run.spec.credit,
        release=f"{run.spec.name}-{entry.candidate[:12]}",  # not the run, so that a resumed run gives the same bytes
        kind=file.kind,
        label=origin.label,
        method=entry.method.split()[0],
        rows=file.tables[0].height,
        copies=len(file.tables),
        imputed=any(column.nonresponse for column in run.spec.columns.values()),
        training_rows=parts.table("training-marks").height,
        loosened=assessment.loosened,
    )
    shutil.copytree(candidate.folder / FILES, package)
    described = codebook(file.stacked, columns)
    documents = {
        "codebook.json": json.dumps({"label": notice.label, "columns": described}, indent=1, ensure_ascii=False),
        "codebook.html": codebook_page(notice, described),
        "report.html": public_report(notice, assessment, file.stacked, columns),
    }
    for name, text in documents.items():
        (package / name).write_text(text, encoding="utf-8")
    manifest = {
        "format_version": 1,
        **notice.model_dump(),
        "made": f"{datetime.now(UTC):%Y-%m-%d}",
        "synthgate": version("synthgate"),
        "sha256": folder_digests(package),
    }
    (package / "manifest.json").write_text(json.dumps(manifest, indent=1, ensure_ascii=False), encoding="utf-8")

    # Later releases on the same people are judged together with this one.
    file.stacked_as_drawn.write_parquet(run.folder / JUDGED_ROWS)
    shutil.copy(parts.folder / "training-marks.parquet", run.folder / MEMBERS)
    write_record(run.folder, Treatment.of(run.spec))
    cleared = {
        "event": "cleared",
        "package": digest(folder_digests(package)),
        "judged_with": assessment.judged_with,
    }
    return append(run.home, entry.model_copy(update=cleared))
