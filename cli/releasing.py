"""`demo`, `run` and `audit`: the commands that go through the gate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import BLOCKED, AsJson, Dask, HomeOption, SpecFile, home_of_specs, use_dask

if TYPE_CHECKING:
    from ..storage.vault.home import Home

DEMO_SPEC = Path(__file__).parents[1] / "deployments" / "demo" / "adult.yaml"

app = typer.Typer()


@app.command()
def demo(home: HomeOption = None, as_json: AsJson = False) -> None:
    """Run the whole flow on the bundled Adult census table."""
    from ..storage.vault.home import DEFAULT_NAME, Home

    _decide("release", Home.open(home or Path(DEFAULT_NAME)), as_json, spec=DEMO_SPEC)


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(help="The release's YAML spec.")],
    data: Annotated[Path | None, typer.Option(help="Read this file in place of the spec's source.")] = None,
    home: HomeOption = None,
    as_json: AsJson = False,
    dask: Dask = None,
) -> None:
    """Take a spec through the release flow. Exits 3 if the gate blocks it."""
    from ..schemas.spec.document import load_spec

    (described := load_spec(spec, data)).source.files()  # a slip is reported at once, not after Prefect has started
    use_dask(dask)
    _decide(
        "release", home_of_specs({spec: described}, home), as_json, spec=spec.absolute(), data=data and data.absolute()
    )


@app.command()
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
    from ..schemas.spec.source import Source
    from ..storage.vault.finding import nearest_home
    from ..storage.vault.home import Home

    paths = {"file": file.absolute(), "training": training.absolute(), "holdout": holdout.absolute()}
    for path in paths.values():
        Source(path=path).files()
    _decide(
        "audit",
        Home.open(home or nearest_home()),
        as_json,
        **paths,
        spec=spec and spec.absolute(),
        row_linked=row_linked,
    )


def _decide(flow: str, home: "Home", as_json: bool, **parameters: Any) -> None:
    from ..storage.vault.finding import nearest_home
    from .session import run_flow

    is_nearest = home.root.resolve() == nearest_home().resolve()  # asked now, as the flow may change folder
    name, _ = run_flow(flow, home, **parameters)

    from ..measures.gate.outcome import Outcome
    from ..reports.terminal import show_outcome
    from ..storage.vault.artifacts import read_record

    outcome = read_record(home.run_folder(name), Outcome)
    if as_json:
        typer.echo(outcome.model_dump_json())
    else:
        show_outcome(outcome, None if is_nearest else home.root)
    if outcome.status == "blocked":
        raise typer.Exit(BLOCKED)
