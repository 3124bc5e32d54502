"""After a block, the advice is worked out for this spec, and the spec that it recommends is written to the vault."""

from collections.abc import Sequence

import numpy as np

from ..core.dataset import Dataset
from ..measures.advice.release import advise
from ..measures.advice.situation import Situation
from ..measures.gate.verdict import Assessment
from ..models.synthesizers.frontier import FRONTIER, RELATIVE_RISKS
from ..schemas.spec.document import spec_content
from ..schemas.spec.editing import Edit, as_yaml, edited
from ..storage.vault.artifacts import Artifact
from ..storage.vault.candidates import Origin
from ..storage.vault.home import ADVISED_SPEC
from ..storage.vault.ledger import read_ledger
from ..storage.vault.people import read_pseudonyms
from .split import pseudonyms_of
from .stage import Run
from .validate import Edition


def advised(
    run: Run,
    edition: Edition,
    parts: Artifact,
    training: Dataset,
    origins: Sequence[Origin],
    assessment: Assessment,
) -> Assessment:
    """Not a stage of its own, and never reused: it depends on the ledger and on how the spec is written."""
    judged = (one for one in read_ledger(run.home) if one.event == "judged" and one.data == edition.digest)
    tried = {one.method for one in judged if one.name == run.spec.name}
    methods = run.spec.synthesis.methods or [step for step in FRONTIER if str(step) == origins[0].method]
    written, kind = spec_content(run.spec_text), origins[0].kind
    situation = Situation(
        run.spec, written, assessment, kind, training, edition.units, methods, FRONTIER, RELATIVE_RISKS, tried
    )

    def source_row(place: int) -> int:
        return 1 + int(np.argmax(read_pseudonyms(run.folder).to_numpy() == pseudonyms_of(parts).to_numpy()[place]))

    assessment, content = advise(situation, source_row)
    if content:
        # A path in a spec is relative to its folder, which this copy has left.
        source = run.spec.source.model_dump(mode="json", include={"path", "layout"}, exclude_defaults=True)
        content = edited(content, [Edit(("source", key), value) for key, value in source.items()])
        (file := run.folder / ADVISED_SPEC).write_text(as_yaml(content), encoding="utf-8")
        assessment.advice.summary.append(f"The whole spec with this change (confidential): {file}")
    return assessment
