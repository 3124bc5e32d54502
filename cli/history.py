"""`history`, `verify` and `prune`: the commands that consult and keep a home."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from .options import BLOCKED, AsJson, HomeOption, existing_home


def history(
    name: Annotated[str | None, typer.Argument(help="Only the entries of the spec, or the run, of this name.")] = None,
    home: HomeOption = None,
    as_json: AsJson = False,
) -> None:
    """Show the ledger, once its hash chain has been checked."""
    from ..reports.history import show_history
    from ..schemas.spec.section import did_you_mean
    from ..storage.vault.ledger import read_ledger

    entries = read_ledger(existing_home(home))
    chosen = [entry.model_dump(mode="json") for entry in entries if name in (None, entry.name, entry.run)]
    if name and not chosen:
        raise InputError(f"The ledger has nothing named {name}.{did_you_mean(name, [one.name for one in entries])}")
    if as_json:
        typer.echo(json.dumps(chosen))
    else:
        show_history(chosen)


def verify(
    release: Annotated[Path, typer.Argument(help="A release's folder, or a copy of it.")],
    home: HomeOption = None,
    as_json: AsJson = False,
) -> None:
    """Is this folder what was cleared and signed off? Exits 3 if it is not."""
    from ..storage.vault import verifying
    from ..storage.vault.finding import nearest_home

    above = release.absolute().parent.parent.parent
    opened = existing_home(home or (above if (above / "vault").is_dir() and not nearest_home().exists() else None))
    found = verifying.verify(opened, release)
    if as_json:
        typer.echo(found.model_dump_json())
    elif found.is_genuine and (entry := found.release):
        typer.echo(
            f"Verified against {opened.ledger_file}: run {entry.run}, released on {entry.time[:10]} ({entry.by})."
        )
    else:
        nearest = f" Compared with run {found.release.run}:" if found.release else ""
        typer.echo("\n  ".join([f"Not a release in force.{nearest}", *found.problems]))
    if not found.is_genuine:
        raise typer.Exit(BLOCKED)


def prune(
    everything: Annotated[bool, typer.Option("--all", help="Also what each spec's last run used.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much would go.")] = False,
    home: HomeOption = None,
) -> None:
    """Clear old artifacts that no release needs."""
    from rich.filesize import decimal

    from ..storage.vault import pruning

    freed = pruning.prune(existing_home(home), everything, dry_run)
    typer.echo(
        f"{'Would free' if dry_run else 'Freed'} {decimal(freed)} of stored stages, inputs and unreleased candidates."
    )
