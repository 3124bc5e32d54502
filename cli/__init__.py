"""The commands."""

from .. import tasks as tasks  # switches telemetry off before any command imports Prefect
