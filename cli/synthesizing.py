"""`synthgate synthesize`: the flow's synthesizer and protections on the workbench, without Prefect or the gate."""

from typing import Annotated

import typer

from .options import Data, Out, Seed, SpecFile

app = typer.Typer()


@app.command()
def synthesize(
    data: Data,
    out: Out,
    spec: SpecFile = None,
    method: Annotated[str | None, typer.Option(help="boosted (the default), vae, stasy, cart or independent.")] = None,
    rows: Annotated[int | None, typer.Option(min=1, help="By default, as many as DATA has.")] = None,
    seed: Seed = None,
) -> None:
    """Make a synthetic table, trained on all rows. It does not go through the gate."""
    from ..core.streams import seed_or_random, stream
    from ..models.synthesis.protected import Protected
    from ..reports.progress import progress_bar
    from ..schemas.drafting import refuse_undeclared_identifiers, withholding_notes
    from ..schemas.release.description import as_released
    from ..schemas.spec.document import load_spec
    from ..schemas.spec.section import Method
    from ..schemas.spec.synthesis import Synthesis
    from ..schemas.validation.set_aside import set_aside
    from ..storage.tables import open_table
    from ..storage.writers.formats import check_writable, write_table

    check_writable(out, data)
    described = load_spec(spec, data) if spec else None
    settings = described.synthesis if described else Synthesis()
    if rows:  # checked, since some settings fix the size themselves
        settings = Synthesis.parse(settings.model_dump() | {"rows": rows}, "synthesis")
    if settings.copies > 1:
        typer.echo("This makes one copy. `synthgate run` makes all that the spec asks for.", err=True)
    named = [listed for listed in settings.methods if method in (None, listed.name)]
    seed = seed_or_random(seed)

    table, columns = open_table(data, described)
    count, notes = settings.rows or table.height, [] if described else withholding_notes(table, columns)
    if described:  # a draft withholds its ids, and its rules hold on every row
        refuse_undeclared_identifiers(table, columns)
        sound, notes = set_aside(table, columns, described.policy.most_set_aside)
        table = table.filter(sound)
    model = Protected(table, columns, named[0] if named else Method(name=method or ""), settings)
    with progress_bar("Training") as progress:
        model.fit(stream(seed, "train"), progress)
    with progress_bar("Synthesizing") as progress:
        candidate = model.sample(count, stream(seed, "synthesize"), progress)
    write_table(
        candidate.stacked, out, as_released(candidate.stacked, columns), label="Synthetic data, not cleared for release"
    )

    for note in notes + model.notes:
        typer.echo(note, err=True)
    linked = ", each of which corresponds to a real row," if candidate.kind == "row_linked" else ""
    typer.echo(f"Wrote {candidate.tables[0].height:,} synthetic rows{linked} to {out}.")
    typer.echo("This file has not been through the gate. Use `synthgate run` to make a release.")
