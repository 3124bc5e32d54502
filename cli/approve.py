"""`approve`, `accept` and `withdraw`: a person's decisions, each of which goes into the ledger."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from .options import HomeOption, existing_home

Run = Annotated[str, typer.Argument(help="The run's name, as `history` shows it.")]
Reason = Annotated[str, typer.Option(help="Why. It goes into the ledger, so quote no confidential value.")]
By = Annotated[str | None, typer.Option(help="Who decides. By default, your login name.")]


def approve(
    run: Run,
    by: Annotated[str, typer.Option(help="Who signs. The name goes into the ledger.")],
    reason: Annotated[str, typer.Option(help="Why looser limits are acceptable, if the run had any.")] = "",
    home: HomeOption = None,
) -> None:
    """Sign off a candidate that passed, and release it."""
    from ..reports.webhook import notify
    from ..schemas.spec.policy import loosened_notice
    from ..storage.vault.releases import approve, release_folder

    opened = existing_home(home)
    entry = approve(opened, run, by, reason)
    if entry.loosened:
        typer.echo(loosened_notice(entry.loosened))
    typer.echo(f"Released to {release_folder(opened, entry)}")
    notify(Path(entry.spec_file), run, "released")


def accept(run: Run, reason: Reason, by: By = None, home: HomeOption = None) -> None:
    """The drift in the data is real: make that run's edition the new baseline."""
    from ..storage.vault import editions

    entry = editions.accept(existing_home(home), run, _given(reason), by or getpass.getuser())
    typer.echo(f"That edition is now the baseline of {entry.name}. Run the spec again; `serve` does so by itself.")


def withdraw(run: Run, reason: Reason, by: By = None, home: HomeOption = None) -> None:
    """Take a release back, or turn down a candidate that awaits sign-off."""
    from ..reports.webhook import notify
    from ..storage.vault import releases

    entry = releases.withdraw(existing_home(home), run, _given(reason), by or getpass.getuser())
    typer.echo(
        f"Run {run} is withdrawn. Copies that have left releases/ are yours to recall; `verify` now refuses them."
    )
    notify(Path(entry.spec_file), run, "withdrawn")


def _given(reason: str) -> str:
    if not reason.strip():
        raise InputError("--reason is empty. Say why, for whoever reads the ledger.")
    return reason.strip()
