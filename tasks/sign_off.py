"""The last step to a release: a person's approval, or the spec's waiver."""

from pathlib import Path

from ..reports.webhook import notify
from ..storage.vault import releases
from ..storage.vault.home import Home
from ..storage.vault.ledger import Entry
from .stage import Run, stage


@stage
def approve(home: Home, run: str, by: str, reason: str) -> Entry:
    entry = releases.approve(home, run, by, reason)
    notify(Path(entry.spec_file), run, "released")
    return entry


@stage
def waive_sign_off(run: Run, cleared: Entry) -> Entry:
    return releases.release(run.home, cleared.run, "sign-off waived by the spec")
