"""`inspect`, `init` and `schema`: how a file is read, and the spec that reads it the same way every time."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError, printable
from .options import AsJson, SpecFile, key_values

if TYPE_CHECKING:
    from ..storage.readers.drafts import Reading

Files = Annotated[list[Path], typer.Argument(metavar="DATA...", help="The file to read, or several as one table.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook that has several.")]
Layout = Annotated[Path | None, typer.Option(help="For fixed width: a DDI codebook, or a CSV of name, start, width.")]
Keys = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A key of the spec's source, such as decimal=comma or table=people."
    ),
]


def inspect(
    data: Files,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Write the typed table to this file.")] = None,
    spec: SpecFile = None,
    sheet: Sheet = None,
    layout: Layout = None,
    keys: Keys = None,
    as_json: AsJson = False,
) -> None:
    """Show how a file is read: its dialect, its rows, and each column's type, role and empty share."""
    from ..schemas.drafting import refuse_undeclared_identifiers
    from ..storage.writers.formats import check_writable, write_table

    if out:
        check_writable(out, *data)
    reading = (whole := _read(data, spec, sheet, layout, keys, compact=out is None)).narrowed()
    if not as_json:
        _show(_summary(reading))
    if reading.problems:
        raise InputError(*reading.problems)
    if spec and not out:  # as the check before a run
        refuse_undeclared_identifiers(whole.table, whole.columns)
    if as_json:
        print(json.dumps(_summary(reading)))
    if out:
        write_table(reading.table, out, reading.columns, is_confidential=True)
        typer.echo(f"Wrote {out}. It holds the real records and is still confidential.", err=True)


def init(
    data: Files,
    out: Annotated[Path, typer.Option("-o", "--out", help="The spec to write.")],
    sheet: Sheet = None,
    layout: Layout = None,
    keys: Keys = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,C", help="Release only these columns: names, q1:q20 or trust*. Repeat for more."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a spec that is there.")] = False,
) -> None:
    """Write a commented spec that runs as it is."""
    from ..core.dataset import Dataset
    from ..core.units import FEWEST_UNITS
    from ..schemas.drafting import withholding_notes
    from ..schemas.drafting.spec_text import spec_text
    from ..storage.writers.formats import check_place, replacing

    check_place(out, *data, *([layout] if layout else []))
    if out.exists() and not force:
        raise InputError(
            f"{out}: is there already, and may hold your corrections. Choose another name, or add --force."
        )
    reading = _read(data, None, sheet, layout, keys, compact=True, keep=keep)
    # The extension tells the format, so that `run --data` can be given the next edition in another.
    source = reading.source if any("format=" in pair for pair in keys or []) else reading.source.settled(format=None)
    with replacing(out) as draft:
        draft.write_text(spec_text(reading.table, source, reading.columns, out.parent, reading.keep), encoding="utf-8")
    if reading.problems:
        raise InputError(*reading.problems, f"Wrote {out}, which will not run until these are put right.")
    (rows, columns), dataset = reading.table.shape, Dataset.flat(reading.table, reading.columns)
    typer.echo(dataset.describe_unit() + f" A release needs {FEWEST_UNITS}." * (dataset.unit_count < FEWEST_UNITS))
    for note in withholding_notes(reading.table, reading.columns, reading.keep):
        typer.echo(note)
    size = f"{rows:,} rows, " + (f"{len(reading.keep):,} of " if reading.keep else "") + f"{columns:,} columns"
    typer.echo(f"Wrote {out}: {size}. Check its roles and rules, then: synthgate run {out}")


def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from ..schemas.spec.json_schema import spec_schema

    typer.echo(spec_schema(), nl=False)


def _read(
    data: list[Path],
    spec_file: Path | None,
    sheet: str | None,
    layout: Path | None,
    keys: list[str] | None,
    compact: bool,
    keep: list[str] | None = None,
) -> "Reading":
    from ..schemas.spec.document import load_spec
    from ..schemas.spec.source import Source
    from ..storage.readers.drafts import read_and_draft
    from ..storage.tables import read_described

    given = {key.removeprefix("source."): value for key, value in key_values(keys).items()}
    named = {key: value for key, value in {"path": data, "sheet": sheet, "layout": layout}.items() if value}
    spec = load_spec(spec_file) if spec_file else None
    source = Source.parse((spec.source.model_dump(exclude_defaults=True) if spec else {}) | given | named, "source")
    try:
        if spec:
            return read_described(source, spec.columns, compact, spec.keep)
        return read_and_draft(source, compact, keep or [])
    except InputError as error:
        if key := re.search(r"[Ss]et source\.(\w+)", str(error)):
            raise InputError(*error.problems, f"On this command line: --set {key[1]}=VALUE") from None
        raise


def _summary(reading: "Reading") -> dict[str, Any]:
    table = reading.table
    return {
        "files": [str(path) for path in reading.source.files()],
        "dialect": reading.source.model_dump(mode="json", exclude_defaults=True, exclude={"path"}),
        "rows": table.height,
        "columns": [
            {
                "name": name,
                "type": column.type,
                "role": column.role,
                "empty_share": table[name].null_count() / table.height,
            }
            | column.model_dump(include={"label", "empty", "skip_if"}, exclude_defaults=True)
            for name, column in reading.columns.items()
        ],
    }


def _show(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    size = f"{summary['rows']:,} rows, {len(summary['columns']):,} columns"
    console.print(f"{', '.join(summary['files'])}: {size}", soft_wrap=True)
    console.print(", ".join(f"{key}: {json.dumps(value)}" for key, value in summary["dialect"].items()), soft_wrap=True)
    listing = Table("column", "type", "role", "empty", "notes", box=None, pad_edge=False)
    listing.columns[0].overflow, listing.columns[3].justify = "fold", "right"
    for column in summary["columns"]:
        notes = [
            column.get("label"),
            "empty" in column and f"empty is {' or '.join(column['empty'])}",
            "skip_if" in column and f"skipped if {column['skip_if']}",
        ]
        cells = column["name"], column["type"], column["role"] or "", f"{column['empty_share']:.1%}"
        listing.add_row(*map(printable, [*cells, "; ".join(filter(None, notes))]))
    console.print(listing)
