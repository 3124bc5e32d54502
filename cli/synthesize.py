"""`synthesize`: the flow's synthesizer and protections on the workbench, without Prefect or the gate."""

from typing import Annotated

import typer

from .options import Data, Out, Seed, SpecFile


def synthesize(
    data: Data,
    out: Out,
    spec: SpecFile = None,
    method: Annotated[str | None, typer.Option(help="boosted (the default), vae, stasy, cart or independent.")] = None,
    rows: Annotated[int | None, typer.Option(min=1, help="By default, as many as DATA has.")] = None,
    seed: Seed = None,
) -> None:
    """Make a synthetic table, trained on all rows. It does not go through the gate."""
    from ..models.interface import synthesize_table
    from ..reports.progress import progress_bar
    from ..schemas.drafting import withholding_notes
    from ..schemas.release.description import as_released
    from ..schemas.spec.document import load_spec
    from ..schemas.spec.section import Method
    from ..schemas.spec.synthesis import Synthesis
    from ..storage.tables import open_whole
    from ..storage.writers.formats import check_writable, write_table

    check_writable(out, data)
    described = load_spec(spec, data) if spec else None
    settings = described.synthesis if described else Synthesis()
    if rows:  # checked, since some settings fix the size themselves
        settings = Synthesis.parse(settings.model_dump() | {"rows": rows}, "synthesis")
    if settings.copies > 1:
        typer.echo("This makes one copy. `synthgate run` makes all that the spec asks for.", err=True)
    named = [listed for listed in settings.methods if method in (None, listed.name)]
    settings = settings.model_copy(update={"methods": named or ([Method(name=method)] if method else [])})
    reading = open_whole(data, described)
    most_set_aside = described.policy.most_set_aside if described else None
    regressions = described.analysis.regressions if described else []
    candidate, notes, columns = synthesize_table(
        reading.table, reading.columns, settings, seed, most_set_aside, progress_bar, regressions
    )
    write_table(
        candidate.stacked, out, as_released(candidate.stacked, columns), label="Synthetic data, not cleared for release"
    )

    for note in notes if described else withholding_notes(reading.table, reading.columns) + notes:
        typer.echo(note, err=True)
    linked = ", each of which corresponds to a real row," if candidate.kind.keeps else ""
    typer.echo(f"Wrote {candidate.tables[0].height:,} synthetic rows{linked} to {out}.")
    typer.echo("This file has not been through the gate. Use `synthgate run` to make a release.")
