"""Where candidates, copies and study cells run: in this process, or on the Dask cluster that SYNTHGATE_DASK names."""

import os
from importlib.util import find_spec
from typing import Any

from ..core.errors import InputError
from ..core.parallel import threads


def cluster_address() -> str | None:
    """`local`, or a scheduler's address."""
    return os.environ.get("SYNTHGATE_DASK") or None


def task_runner() -> Any:
    """None stands for Prefect's default. A cluster is started or joined only once a stage is sent to it."""
    if not (address := cluster_address()):
        return None
    if not find_spec("prefect_dask"):
        raise InputError("SYNTHGATE_DASK is set, but Dask is not installed. Install synthgate with its dask extra.")
    from prefect_dask.task_runners import DaskTaskRunner

    if address != "local":
        return DaskTaskRunner(address=address)
    return DaskTaskRunner(
        cluster_kwargs={
            "n_workers": max(2, threads()),
            "threads_per_worker": 1,  # threads would share PyTorch's one seed
            "memory_limit": 0,  # else Dask spills results, which may be confidential, outside the vault
            "security": True,  # without TLS, any user of the machine could send the workers code
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "worker_dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": False},
            "silence_logs": "CRITICAL",
        }
    )
