"""The deployments that `serve` registers, and the runner that starts their runs."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from prefect.events import DeploymentEventTrigger
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from ..flows.release import release
from ..flows.sign_off import sign_off
from ..schemas.spec.document import Spec
from ..storage.vault.home import Home
from ..tasks.display import SIGN_OFF
from .source_watch import NEW_DATA, resource


def deploy(home: Home, specs: dict[Path, Spec]) -> Callable[[], None]:
    """Registers the deployments, and gives the function that runs them until Ctrl-C or SIGTERM."""
    # No concurrency limit: Prefect's does not keep order, and stays taken for minutes after a kill. Runs take turns
    # by a lock in the vault.
    runner = Runner("synthgate", query_seconds=1, prefetch_seconds=1, limit=None)
    for file, spec in specs.items():
        runner.add_flow(
            release,
            name=spec.name,
            description="Runs the release flow on this spec.",
            parameters={"spec": str(file), "home": str(home.root)},
            schedules=[Cron(spec.schedule.cron, timezone=spec.schedule.timezone)] if spec.schedule else [],
            triggers=[DeploymentEventTrigger.model_validate({"expect": [NEW_DATA], "match": resource(spec.name)})],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
    runner.add_flow(
        sign_off,
        name=SIGN_OFF.split("/")[1],
        parameters={"home": str(home.root)},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )

    def run() -> None:
        with suppress(KeyboardInterrupt, SystemExit, asyncio.CancelledError):
            asyncio.run(runner.start())

    return run
