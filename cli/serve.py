"""`serve` and `watch`: the commands that run until they are stopped."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from .options import Dask, HomeOption, home_of_specs, use_dask

if TYPE_CHECKING:
    from ..schemas.spec.document import Spec

Specs = Annotated[list[Path], typer.Argument(help="The YAML specs of the releases.")]


def serve(
    specs: Specs,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback. 0 takes any that is free.")] = 4200,
    home: HomeOption = None,
    dask: Dask = None,
) -> None:
    """Start Prefect's UI, and run each spec on its schedule and whenever its source changes."""
    from importlib import import_module

    from filelock import Timeout

    from .server import login_file, own_server, serving_address

    described = _read_specs(specs)
    opened = home_of_specs(described, home)
    use_dask(dask)
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        sole = opened.lock("serve").acquire(blocking=False)
    except Timeout:
        where = serving_address(opened) or "another port"
        raise InputError(f"{opened.root} is already served, at {where}. Give one `serve` all the specs.") from None
    with sole, own_server(opened, port, meanwhile=lambda: import_module(".deployments", __package__)) as address:
        from .deployments import deploy
        from .source_watch import watching

        runner = deploy(opened, described)
        (opened.vault / "address").write_text(address)
        login = login_file(opened)
        with opened.lock("serving"), watching(opened, list(described)):
            for spec in described.values():
                timed = f"at {spec.schedule.cron} ({spec.schedule.timezone})" if spec.schedule else ""
                when = " and ".join(filter(None, [timed, "on new data" * spec.new_data.watch]))
                typer.echo(f"{spec.name} runs {when or 'when it is started in the UI'}.")
            # A service's output goes to a log that others can read.
            shown = f": {login.read_text().strip()}" if sys.stdout.isatty() else ""
            typer.echo(f"The UI is at {address}\nLog in with the password in {login}{shown}\nCtrl-C stops the server.")
            runner()
    typer.echo("Stopped.")


def watch(specs: Specs, home: HomeOption = None) -> None:
    """Tell the Prefect server at PREFECT_API_URL of new data, for deployments on a work pool."""
    from .server import serving_address
    from .session import check_server, join_server

    described = _read_specs(specs)
    opened = home_of_specs(described, home)
    if serving_address(opened) or not join_server(opened):
        raise InputError("`watch` needs PREFECT_API_URL, and a home without `serve`, which watches by itself.")
    check_server()
    from .source_watch import watching

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with watching(opened, list(described)):
        typer.echo(f"Watching the sources of {', '.join(spec.name for spec in described.values())}.")
        threading.Event().wait()


def _read_specs(files: list[Path]) -> dict[Path, "Spec"]:
    from ..schemas.spec.document import load_spec

    specs = {file.absolute(): load_spec(file) for file in files}
    names = [spec.name for spec in specs.values()]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two of the specs are named {twice}, and would share their releases. Rename one.")
    return specs
