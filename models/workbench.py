"""Synthesis without the flow, for the command and the Python function alike. Its output has passed no gate."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import polars as pl

from ..core.columns import Columns
from ..core.dataset import Dataset
from ..core.parallel import Progress, quietly
from ..core.streams import seed_or_random, stream
from ..schemas.drafting import refuse_undeclared_identifiers
from ..schemas.release.candidate import Candidate
from ..schemas.spec.synthesis import Synthesis
from ..schemas.validation.set_aside import set_aside
from .release import synthesis_method
from .survey.strata import Population


def synthesize_table(
    table: pl.DataFrame,
    columns: Columns,
    settings: Synthesis,
    seed: int | None,
    most_set_aside: float | None,
    progress: Callable[[str], AbstractContextManager[Progress]] = lambda _: nullcontext(quietly),
) -> tuple[Candidate, list[str]]:
    """The first method's file, and its notes. `most_set_aside` is None for drafted columns, which need no checking."""
    count, notes, seed = settings.rows or table.height, [], seed_or_random(seed)
    if most_set_aside is not None:
        refuse_undeclared_identifiers(table, columns)
        sound, notes = set_aside(table, columns, most_set_aside)
        table = table.filter(sound)
    dataset, method = Dataset.flat(table, columns), synthesis_method(settings.methods[0], settings)
    with progress("Training") as advance:
        method.fit(dataset, stream(seed, "train"), advance)
    population = Population.of(dataset, settings.model_copy(update={"rows": count}))
    # At the table's own size, the drawn weights already add up to its total, but for sampling error.
    if method.kind.keeps or (count == table.height and not settings.stratum_rows):
        population = population._replace(weights=None)
    with progress("Synthesizing") as advance:
        return method.generate(stream(seed, "synthesize"), population, advance), notes + method.notes
