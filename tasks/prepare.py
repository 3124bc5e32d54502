"""Opening a run: its turn is awaited, and the spec is read and checked before any data is touched."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout
from prefect.runtime import deployment

from ..core.errors import InputError
from ..models.imputation.tables import check_methods
from ..models.release.imputed import check_imputed_release
from ..models.synthesizers import SYNTHESIZERS, find_synthesizer
from ..schemas.spec.document import Spec, load_spec
from ..storage.vault.arrival import await_complete, fingerprint, mark_seen
from ..storage.vault.digests import source_digest
from ..storage.vault.hashes import digest
from ..storage.vault.locks import is_held
from .lifecycle import current_run
from .stage import Run
from .upkeep import close_dead_runs

UNATTENDED_PATIENCE = 3600
ATTENDED_PATIENCE = 10


def checked_spec(spec: Path, data: Path | None) -> Spec:
    described = load_spec(spec, data)
    check_methods(described.imputation.methods)
    if described.synthesis.copies > 1 and any(method.name == "mean" for method in described.imputation.methods):
        raise InputError("imputation.methods: mean cannot draw, so it cannot serve several copies. Remove it.")
    if described.imputation.release:
        check_imputed_release(described.columns, described.imputation.release)
    for method in described.synthesis.methods:
        if method.settings or method.name not in SYNTHESIZERS:  # otherwise there is no need to load its libraries
            find_synthesizer(method)
    return described


@contextmanager
def open_run(spec: Path, home: Path, data: Path | None) -> Iterator[Run | None]:
    """Runs of one spec take turns. Each reads the spec and the source once it has its turn, so none is out of date.

    None for an unattended run that would only queue behind another that is waiting.
    """
    vault, name = current_run(home)
    close_dead_runs(vault)
    subject = digest(load_spec(spec).name)  # the name itself may be too long for a file's
    turn, queue = vault.lock(f"spec-{subject}"), vault.lock(f"queue-{subject}")
    if is_held(turn.lock_file):
        print("  Waiting for another run of this spec to end.", file=sys.stderr)
        try:
            if deployment.id and not data:
                queue.acquire(blocking=False)
        except Timeout:
            yield None
            return
    with turn:
        queue.release()
        written = source_digest(load_spec(spec))
        run = Run(name, vault, checked_spec(spec, data), spec.absolute(), written, spec_text=spec.read_bytes())
        if deployment.id:
            await_complete(run.spec.source, run.spec.new_data.settle_seconds, UNATTENDED_PATIENCE)
        else:  # whoever starts a run by hand has just saved the file, and should not be kept waiting
            await_complete(run.spec.source, 0, ATTENDED_PATIENCE)
        source = None if data else fingerprint(run.spec.source)
        run.folder.mkdir(parents=True)
        yield run
        if source:
            mark_seen(vault, run.spec.name, source)
