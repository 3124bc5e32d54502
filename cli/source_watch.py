"""The watch on the sources: new data becomes a Prefect event. The same loop keeps the UI true to the vault."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prefect import get_client
from prefect.events import Event

from ..core.errors import SynthgateError, safe_errors
from ..schemas.spec.document import load_spec
from ..storage.vault.arrival import Arrival, fingerprint, last_seen
from ..storage.vault.home import Home
from ..tasks.upkeep import close_dead_runs, show_decisions

NEW_DATA = "synthgate.data.arrived"
LOOK_SECONDS = 1
UPKEEP_SECONDS = 5


def resource(name: str) -> dict[str, str]:
    return {"prefect.resource.id": f"synthgate.source.{name}"}


def announce_data(name: str) -> None:
    """Posted, not queued as by `emit_event`, so that a failure is known and the watch tries again."""
    event = Event.model_validate({"event": NEW_DATA, "resource": resource(name)})
    with get_client(sync_client=True) as client:
        client.request("POST", "/events", json=[event.model_dump(mode="json")])


class SourceWatch:
    def __init__(self, home: Home, spec_file: Path) -> None:
        self.home, self.spec_file = home, spec_file
        self.text, self.spec = spec_file.read_bytes(), load_spec(spec_file)
        self.name, self.arrival = self.spec.name, Arrival(self.spec.source)
        self.examined: object = None
        self.announced: str | None = None
        self.seen = last_seen(home, self.name)

    def look(self) -> None:
        self._follow_the_spec()
        if (seen := last_seen(self.home, self.name)) != self.seen:  # a run has ended, or an edition was accepted
            self.seen, self.examined = seen, None
            self.announced = self.announced if seen else None
        is_still = self.arrival.has_stood_still(self.spec.new_data.settle_seconds)
        if not self.spec.new_data.watch or not is_still or self.arrival.stamps == self.examined:
            return
        if self.arrival.is_being_written():
            return
        if (content := fingerprint(self.spec.source)) not in (self.announced, self.seen):
            announce_data(self.name)
            print(f"{self.name}: new data.", flush=True)
        self.examined, self.announced = self.arrival.stamps, None if content == self.seen else content

    def _follow_the_spec(self) -> None:
        if (text := self.spec_file.read_bytes()) != self.text:
            spec = load_spec(self.spec_file)
            if (spec.name, spec.schedule) != (self.spec.name, self.spec.schedule):
                print(f"{self.name}: restart the server for its new name or schedule.", file=sys.stderr)
            self.text, self.spec, self.arrival = text, spec, Arrival(spec.source)
            self.examined = self.announced = None  # data on which a run failed gets another


@contextmanager
def watching(home: Home, spec_files: list[Path]) -> Iterator[None]:
    """A thread for each source, since reading a large one must not delay the others."""
    stop = threading.Event()
    chores = [(SourceWatch(home, file).look, LOOK_SECONDS) for file in spec_files]
    chores += [(lambda: close_dead_runs(home), UPKEEP_SECONDS), (lambda: show_decisions(home), UPKEEP_SECONDS)]
    for chore, seconds in chores:
        threading.Thread(target=_repeat, args=(chore, seconds, stop), daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _repeat(chore: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    """A half-saved spec or a full disk must not end the watch. Each trouble is told once."""
    trouble = ""
    while not stop.is_set():
        try:
            with safe_errors():
                chore()
            trouble = ""
        except SynthgateError as error:
            if str(error) != trouble and not stop.is_set():
                print(trouble := str(error), file=sys.stderr)
        stop.wait(seconds)
