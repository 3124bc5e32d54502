"""Which edition a new one is compared with, and how one that has really drifted becomes the new baseline."""

from ...core.errors import InputError
from .arrival import mark_seen
from .home import Home
from .ledger import Entry, append, entries_of, read_ledger

ACCEPTING = ("judged", "cleared", "accepted", "kept")
"""An edition is accepted once it has got past the comparison, whatever the gate then made of its candidate."""


def last_accepted(home: Home, name: str) -> Entry | None:
    """A withdrawn run's edition may be what was wrong, so it counts only if there is no other."""
    entries = [one for one in reversed(read_ledger(home)) if one.name == name]
    withdrawn = {one.run for one in entries if one.event == "withdrawn"}
    accepting = [one for one in entries if one.event in ACCEPTING]
    return min(accepting, key=lambda one: one.run in withdrawn, default=None)


def accept(home: Home, run: str, reason: str, by: str) -> Entry:
    with home.lock("release"):
        own = entries_of(home, run)
        if "stopped" not in own:
            raise InputError(f"Run {run} was not stopped by drift in the data. The gate's verdict cannot be waived.")
        if "accepted" in own:
            raise InputError(f"The edition of run {run} is already accepted. Run the spec again.")
        stopped, entries = own["stopped"], read_ledger(home)
        if (last := last_accepted(home, stopped.name)) and entries.index(last) > entries.index(stopped):
            raise InputError(f"Run {last.run} has accepted a later edition since. Run the spec again.")
        mark_seen(home, stopped.name, "")  # so that a server takes the edition up again
        return append(home, stopped.model_copy(update={"event": "accepted", "reason": reason, "by": by}))
