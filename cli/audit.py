"""`audit`: the gate on a file that was made elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, HomeOption, SpecFile, home_for_files


def audit(
    file: Annotated[Path, typer.Argument(help="The synthetic file, made by any program.")],
    training: Annotated[Path, typer.Option(help="The real records that the file was made from.")],
    holdout: Annotated[Path, typer.Option(help="Real records, split off at random, that its maker never saw.")],
    spec: SpecFile = None,
    row_linked: Annotated[bool, typer.Option("--row-linked", help="Row i was made from training row i.")] = False,
    home: HomeOption = None,
    as_json: AsJson = False,
) -> None:
    """Run the gate on a file made anywhere. Exits 3 if it is blocked."""
    from .session import decide

    paths = {"file": file.absolute(), "training": training.absolute(), "holdout": holdout.absolute()}
    opened = home_for_files(list(paths.values()), home)
    decide("audit", opened, as_json, **paths, spec=spec and spec.absolute(), row_linked=row_linked)
