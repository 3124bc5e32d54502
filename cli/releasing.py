"""`demo`, `run` and `audit`: the commands that go through the gate."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import BLOCKED, DEFAULT_HOME, AsJson, Dask, HomeOption, SpecFile, use_dask

DEMO_SPEC = Path(__file__).parents[1] / "deployments" / "demo" / "adult.yaml"

app = typer.Typer()


@app.command()
def demo(home: HomeOption = DEFAULT_HOME, as_json: AsJson = False) -> None:
    """Run the whole flow on the bundled Adult census table."""
    run(DEMO_SPEC, None, home, as_json)


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(help="The release's YAML spec.")],
    data: Annotated[Path | None, typer.Option(help="Read this file in place of the spec's source.")] = None,
    home: HomeOption = DEFAULT_HOME,
    as_json: AsJson = False,
    dask: Dask = None,
) -> None:
    """Take a spec through the release flow. Exits 3 if the gate blocks it."""
    from ..schemas.spec import load_spec

    load_spec(spec, data).source.files()  # a slip is reported at once, not after Prefect has started
    use_dask(dask)
    _decide("release", home, as_json, spec=spec.absolute(), data=data and data.absolute())


@app.command()
def audit(
    file: Annotated[Path, typer.Argument(help="The synthetic file, made by any program.")],
    training: Annotated[Path, typer.Option(help="The real records that the file was made from.")],
    holdout: Annotated[Path, typer.Option(help="Real records, split off at random, that its maker never saw.")],
    spec: SpecFile = None,
    row_linked: Annotated[bool, typer.Option("--row-linked", help="Row i was made from training row i.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: AsJson = False,
) -> None:
    """Run the gate on a file made anywhere. Exits 3 if it is blocked."""
    from ..schemas.source import Source

    paths = {"file": file.absolute(), "training": training.absolute(), "holdout": holdout.absolute()}
    for path in paths.values():
        Source(path=path).files()
    _decide("audit", home, as_json, **paths, spec=spec and spec.absolute(), row_linked=row_linked)


def _decide(flow: str, home: Path, as_json: bool, **parameters: Any) -> None:
    from ..storage.home import Home
    from .session import run_flow

    opened = Home.open(home)
    name, _ = run_flow(flow, opened, **parameters)

    from ..measures.outcome import Outcome
    from ..reports.terminal import show_outcome
    from ..storage.artifacts import read_record

    outcome = read_record(opened.run_folder(name), Outcome)
    if as_json:
        typer.echo(outcome.model_dump_json())
    else:
        show_outcome(outcome, opened.root if home != DEFAULT_HOME else None)
    if outcome.status == "blocked":
        raise typer.Exit(BLOCKED)
