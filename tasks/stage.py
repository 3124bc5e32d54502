"""What every stage shares: the run that it belongs to, safe errors, and reuse of its stored artifact."""

import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np
import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import deployment, flow_run
from prefect.states import Completed
from pydantic import BaseModel

from ..core.columns import Columns
from ..core.dataset import Dataset
from ..core.errors import safe_errors
from ..core.streams import stream
from ..core.units import Unit
from ..reports.progress import announce
from ..schemas.spec.document import Spec
from ..storage.vault.artifacts import Artifact, note_use, obtain
from ..storage.vault.hashes import digest
from ..storage.vault.history import Linker
from ..storage.vault.home import Home
from .cluster import cluster_address

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

STARTED: list[str] = []
"""The stages that this process has started."""


class Ingested(NamedTuple):
    """The source with all its columns, and no mask. People are linked, and editions compared, on this."""

    version: Path
    columns: Columns


@dataclass(frozen=True)
class Run:
    name: str
    home: Home
    spec: Spec
    spec_file: Path
    source: str
    """The digest of the spec's source section, as its file has it."""
    unit: Unit | None = None
    """Declared once the source has been validated."""
    whole: Ingested | None = None
    """Where `keep` or `synthesis.mask` has made another table of the source. `spec` then describes that table."""

    @property
    def folder(self) -> Path:
        return self.home.run_folder(self.name)

    def dataset(self, rows: pl.DataFrame) -> Dataset:
        return Dataset.flat(rows, self.spec.columns, self.unit)

    def ingested(self, version: Path) -> Ingested:
        return self.whole or Ingested(version, self.spec.columns)

    def linker(self, version: Path) -> Linker:
        return Linker(self.home, self.name, *self.ingested(version), self.spec.synthesis.mask)

    def stored(self, stage: str, inputs: list[object], build: Callable[[Path], None]) -> Artifact:
        """Every stage depends on the column descriptions, so they are part of every key."""
        artifact = obtain(self.home, stage, [list(self.spec.columns.items()), *inputs], build)
        note_use(self.home, self.name, artifact.folder)
        return artifact

    def drawn(
        self,
        stage: str,
        parents: list[Artifact],
        settings: list[object],
        build: Callable[[Path, np.random.Generator], None],
        beside: Iterable[object] = (),
    ) -> Artifact:
        """A stage that draws at random. Its stream is keyed on all that it is made from, since two files that shared
        one could be laid side by side. `beside` is whatever else decides the stored files, but not the rows in them.
        """
        columns = {
            name: column.model_dump(exclude={"label", "labels"}, exclude_defaults=True)
            for name, column in self.spec.columns.items()
        }
        chosen = [one.model_dump(exclude_defaults=True) if isinstance(one, BaseModel) else one for one in settings]
        lineage = digest([stage, self.spec.seed, columns, [parent.lineage for parent in parents], chosen])
        rng = stream(self.home.secret("seed", lineage))
        artifact = self.stored(stage, [*parents, lineage, *beside], lambda folder: build(folder, rng))
        return replace(artifact, lineage=lineage)


class Stage(Generic[Arguments, Result]):
    """A function that runs as a Prefect task.

    Prefect stores the text of an exception, so errors are made safe inside the task. A library's warning may quote a
    cell too. Prefect's own cache is off, because it would pickle confidential results. A task that reused its artifact
    ends in a state named Cached.
    """

    def __init__(self, work: Callable[Arguments, Result]) -> None:
        self.__wrapped__, label = work, work.__name__.replace("_", " ")

        def as_task(*arguments: Any, **options: Any) -> Any:
            started = time.time()
            with safe_errors(), warnings.catch_warnings(action="ignore"):
                reused = _was_reused(result := work(*arguments, **options), started)
                announce(label, None if reused else time.time() - started, flow_run.name if deployment.id else None)
            return Completed(name="Cached", data=result) if reused else result

        decorate = task(name=label, task_run_name=label, cache_policy=NO_CACHE, persist_result=False, retries=0)
        self._task: Any = decorate(as_task)

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        STARTED.append(self._task.name)
        return self._task(*arguments, return_state=True, **options).result()

    def each(self, calls: Iterable[tuple[Any, ...]]) -> list[Result]:
        """Side by side on a Dask cluster, and otherwise in turn: threads would share PyTorch's one seed."""
        if not cluster_address():
            return [self(*arguments) for arguments in calls]  # pyright: ignore[reportCallIssue]
        futures = [self._task.submit(*arguments) for arguments in calls]
        STARTED.extend([self._task.name] * len(futures))
        return [future.result() for future in futures]


stage = Stage


def _was_reused(result: object, started: float) -> bool:
    if isinstance(result, Path):  # a stored version of the input
        return result.stat().st_mtime < started
    return isinstance(result, Artifact) and result.reused
