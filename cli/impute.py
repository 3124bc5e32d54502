"""`impute` and `inject`: the flow's imputers and mechanisms on the workbench, without Prefect."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from .options import Data, Out, Seed, SpecFile, key_values

if TYPE_CHECKING:
    import polars as pl

    from ..core.columns import Columns

LABEL = "Confidential: real records"
WARNING = "The output holds real records and is still confidential."


def impute(
    data: Data,
    out: Out,
    spec: SpecFile = None,
    method: Annotated[
        str | None, typer.Option(help="boosted (the default), transformer, gain, missforest, mice, knn or mean.")
    ] = None,
    point: Annotated[bool, typer.Option("--point", help="Best guesses, not draws. They shrink variances.")] = False,
    draws: Annotated[
        int | None, typer.Option(min=1, metavar="M", help="Multiple imputation: M files, OUT-1 to OUT-M.")
    ] = None,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting of the method. Repeat for more.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Fill the nonresponse that the spec declares. Without a spec, fill every empty cell but the skips."""
    from ..models.imputation import tables as imputation
    from ..reports.progress import progress_bar
    from ..schemas.spec.document import load_spec
    from ..schemas.spec.imputation import Imputation
    from ..schemas.spec.section import Method
    from ..storage.tables import open_table
    from ..storage.writers.formats import check_writable, write_table

    if point and draws:
        raise InputError("--point gives best guesses and --draws gives random draws. Choose one.")
    check_writable(out)
    paths = _numbered(out, draws) if draws and draws > 1 else [out]
    for path in paths:
        check_writable(path, data)
    described = load_spec(spec, data) if spec else None
    listed = (described.imputation if described else Imputation()).methods
    chosen = next((each for each in listed if method in (None, each.name)), Method(name=method or ""))
    chosen = Method.model_validate(chosen.model_dump() | key_values(setting) | {"name": chosen.name})
    imputation.check_methods([chosen])

    table, columns = open_table(data, described)
    declared = columns if described else imputation.as_nonresponse(table, columns)
    with progress_bar("Imputing") as progress:
        if len(paths) > 1:
            completed = imputation.impute_multiple(table, len(paths), declared, chosen, seed, progress)
        else:
            completed = [imputation.impute(table, declared, chosen, point, seed, progress)]
    for filled, path in zip(completed, paths, strict=True):
        write_table(filled, path, columns, label=LABEL, is_confidential=True)

    for line in _account(table, completed[0], declared):
        typer.echo(line)
    where = out if len(paths) == 1 else f"{paths[0]} to {paths[-1].name}"
    typer.echo(f"Imputed with {chosen}. Wrote {table.height:,} rows to {where}.\n{WARNING}")


def inject(
    data: Data,
    out: Out,
    mechanism: Annotated[str, typer.Option(help="mcar, mar, mar-sorted, mnar, mnar-limit, patterns or replay.")],
    rate: Annotated[float, typer.Option(help="The share of the known cells to hide, such as 0.2.")],
    spec: SpecFile = None,
    column: Annotated[list[str] | None, typer.Option(help="Hide cells in this column only. Repeat for more.")] = None,
    driver: Annotated[list[str] | None, typer.Option(help="For MAR: a column that decides who is hidden.")] = None,
    tail: Annotated[str, typer.Option(help="Whether high or low values bring on a blank.")] = "high",
    pattern: Annotated[list[str] | None, typer.Option(help="Columns that go missing together: a,b,c.")] = None,
    seed: Seed = None,
) -> None:
    """Hide known cells by a missingness mechanism, to test an imputer or an analysis."""
    from ..core.streams import seed_or_random, stream
    from ..models.imputation import amputation
    from ..models.imputation import tables as imputation
    from ..schemas.spec.document import load_spec
    from ..schemas.spec.imputation import Injection
    from ..storage.tables import open_table
    from ..storage.writers.formats import check_writable, write_table

    patterns = [names.split(",") for names in pattern or []]
    settings = {"columns": column or [], "drivers": driver or [], "tail": tail, "patterns": patterns}
    injection = Injection.parse({"mechanism": mechanism.lower(), "rate": rate, **settings})
    check_writable(out, data)
    described = load_spec(spec, data) if spec else None

    table, columns = open_table(data, described)
    declared = columns if described else imputation.as_nonresponse(table, columns)
    rng = stream(seed_or_random(seed), "inject")
    emptied, hidden = amputation.inject(table, declared, injection, rng)
    write_table(emptied, out, columns, label=LABEL, is_confidential=True)

    for before, after in zip(table, emptied, strict=True):
        if count := after.null_count() - before.null_count():
            typer.echo(f"{before.name}: {count:,} hidden ({count / before.count():.1%})")
    typer.echo(
        f"Hid {hidden.cells.sum():,} cells by {hidden.mechanism}: a rate of {hidden.rate:.1%}, for {rate:.1%} asked."
    )
    typer.echo(f"Wrote {table.height:,} rows to {out}.\n{WARNING}")


def _numbered(out: Path, count: int) -> list[Path]:
    suffix = "".join(out.suffixes[-2:]) if out.suffix.lower() == ".gz" else out.suffix
    return [out.with_name(f"{out.name.removesuffix(suffix)}-{number}{suffix}") for number in range(1, count + 1)]


def _account(table: "pl.DataFrame", filled: "pl.DataFrame", columns: "Columns") -> list[str]:
    """What became of each column's gaps. A drafted skip rule can quote values, so only its columns are named."""
    from ..core.encoding import holds_code
    from ..models.imputation.nonresponse import were_imputed
    from ..schemas.rules.skips import skipped

    lines, skips = [], skipped(filled, columns)
    for before, after in zip(table, filled, strict=True):
        column, parts = columns[before.name], []
        if count := were_imputed(before, after, column).sum():
            parts.append(f"{count:,} filled")
        if count := holds_code(after, column.nonresponse_codes).sum():
            parts.append(f"{count:,} codes left (no value fits the row's other answers)")
        skip_count = int((skips[before.name] & after.is_null()).sum()) if column.skip_rule else 0
        if skip_count and column.skip_rule:
            parts.append(f"{skip_count:,} skips left empty (by {', '.join(column.skip_rule.columns)})")
        if left := after.null_count() - skip_count:
            reasons = {
                "an identifier": column.identifies,
                "dropped": column.drop,
                "no value to learn from": not before.count(),
                "not declared as nonresponse": not column.imputes_blanks,
                "no value fits the row's other answers": True,
            }
            parts.append(f"{left:,} left empty ({next(reason for reason, holds in reasons.items() if holds)})")
        if parts:
            lines.append(f"{before.name}: {'; '.join(parts)}")
    return lines or ["There is no empty cell."]
