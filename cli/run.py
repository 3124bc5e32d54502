"""`run` and `demo`: a spec goes through the release flow."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, Dask, HomeOption, home_of_specs, use_dask

DEMO_SPEC = Path(__file__).parents[1] / "deployments" / "demo" / "adult.yaml"


def demo(home: HomeOption = None, as_json: AsJson = False) -> None:
    """Run the whole flow on the bundled Adult census table."""
    from ..storage.vault.home import DEFAULT_NAME, Home
    from .session import decide

    decide("release", Home.open(home or Path(DEFAULT_NAME)), as_json, spec=DEMO_SPEC)


def run(
    spec: Annotated[Path, typer.Argument(help="The release's YAML spec.")],
    data: Annotated[Path | None, typer.Option(help="Read this file in place of the spec's source.")] = None,
    home: HomeOption = None,
    as_json: AsJson = False,
    dask: Dask = None,
) -> None:
    """Take a spec through the release flow. Exits 3 if the gate blocks it."""
    from ..schemas.spec.document import load_spec
    from .session import decide

    (described := load_spec(spec, data)).source.files()  # a slip is reported at once, not after Prefect has started
    use_dask(dask)
    decide(
        "release", home_of_specs({spec: described}, home), as_json, spec=spec.absolute(), data=data and data.absolute()
    )
