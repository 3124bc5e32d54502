"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError

if TYPE_CHECKING:
    from ..schemas.spec.document import Spec
    from ..storage.vault.home import Home

BLOCKED = 3
"""The exit status of a verdict against a file."""
Data = Annotated[Path, typer.Argument(help="The table to read.")]
Out = Annotated[Path, typer.Option("-o", "--out", help="The file to write. Its extension sets the format.")]
SpecFile = Annotated[Path | None, typer.Option("--spec", help="Without one, a spec is drafted as `init` would.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Makes the output repeatable. Keep it secret.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
HomeOption = Annotated[
    Path | None,
    typer.Option(
        envvar="SYNTHGATE_HOME",
        help="The folder that holds vault/ and releases/. By default the spec's own, or the nearest synthgate-home.",
    ),
]
Dask = Annotated[
    str | None,
    typer.Option(
        envvar="SYNTHGATE_DASK", help="Run candidates, copies and study cells on Dask: `local`, or an address."
    ),
]


def existing_home(named: Path | None) -> "Home":
    from ..storage.vault.finding import nearest_home
    from ..storage.vault.home import Home

    return Home.existing(named or nearest_home())


def home_for_files(files: list[Path], named: Path | None) -> "Home":
    """A file that is not there is reported at once, before a home is made or Prefect has started."""
    from ..schemas.spec.source import Source
    from ..storage.vault.finding import nearest_home
    from ..storage.vault.home import Home

    Source(path=files).files()
    return Home.open(named or nearest_home())


def home_of_specs(specs: "dict[Path, Spec]", named: Path | None) -> "Home":
    from ..storage.vault.finding import home_for
    from ..storage.vault.home import DEFAULT_NAME, Home

    root, *others = sorted({home_for(file, spec.source.paths, named) for file, spec in specs.items()})
    if others:
        raise InputError(f"The specs belong to different homes, {root} and {others[0]}. Name one with --home.")
    if not named and not root.exists():
        typer.echo(f"Making a new home, {root}. If these people have one already, name it with --home.", err=True)
    elif not named and root != Path(DEFAULT_NAME).resolve():
        typer.echo(f"Using the home {root}.", err=True)
    return Home.open(root)


def use_dask(address: str | None) -> None:
    """Through the environment, which the processes of a server's runs inherit."""
    if address:
        os.environ["SYNTHGATE_DASK"] = address


def key_values(pairs: list[str] | None) -> dict[str, str]:
    """From a repeated --set."""
    if not all("=" in pair for pair in pairs or []):
        raise InputError("--set: give a key and its value, as in --set KEY=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs or [])
