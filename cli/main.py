"""The `synthgate` command. Each subcommand imports what it needs when it runs, so that help answers at once."""

import logging
import sys
import warnings
from typing import Annotated

import typer

from ..core.errors import SynthgateError, safe_errors
from .approve import accept, approve, withdraw
from .audit import audit
from .history import history, prune, verify
from .impute import impute, inject
from .inspect import init, inspect, schema
from .run import demo, run
from .serve import serve, watch
from .study import imputer, stasy, vae
from .synthesize import synthesize

app = typer.Typer(
    help="Synthetic microdata, released only through a measured risk gate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, run, audit, serve, watch, approve, accept, withdraw, history, verify, prune):
    app.command()(command)
for command in (inspect, init, schema, synthesize, impute, inject):
    app.command()(command)
study = typer.Typer(help="Run a paper's experiments, as tables and plots.", no_args_is_help=True)
for command in (vae, stasy, imputer):
    study.command()(command)
app.add_typer(study, name="study")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"synthgate {version('synthgate')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _show_own_warnings() -> None:
    """On a handler of their own: Prefect takes over the root logger, and a flow's command silences that."""
    handler, log = logging.StreamHandler(), logging.getLogger("synthgate")
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.WARNING)
    log.propagate = False


def main() -> None:
    _show_own_warnings()
    warnings.simplefilter("ignore")  # a library's warning may quote a cell
    try:
        with safe_errors():
            app()
    except SynthgateError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
