"""Word of a run's outcome, posted to the spec's webhook. It holds names only: no figure, path or error text."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from ..schemas.errors import InputError
from ..schemas.spec import load_spec

PAUSES = (0, 1, 4)
"""The seconds before each attempt."""
TIMEOUT_SECONDS = 5


def send_word(spec_file: Path, run: str, status: str, blocked_by: Sequence[str] = ()) -> None:
    """A webhook that is down changes no outcome."""
    name, address = _name_and_webhook(spec_file)
    if not address:
        return
    text = f"synthgate run {run}: {status.replace('_', ' ')}"  # the key that chat services show
    word = {"name": name, "run": run, "status": status, "blocked_by": list(blocked_by), "text": text}
    problem = ""
    for pause in PAUSES:
        time.sleep(pause)
        try:
            httpx.post(os.path.expandvars(address), json=word, timeout=TIMEOUT_SECONDS).raise_for_status()
            return
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = type(error).__name__  # its text would hold the address, and that may hold a token
    print(f"The webhook of {name} was not told of run {run}: {problem}.", file=sys.stderr)


def _name_and_webhook(spec_file: Path) -> tuple[str | None, str | None]:
    """A slip elsewhere in the spec fails every run, which is what an unattended office most needs to hear."""
    with suppress(InputError):
        spec = load_spec(spec_file)
        return spec.name, spec.webhook
    with suppress(OSError, yaml.YAMLError):
        lines = [line for line in spec_file.read_bytes().splitlines() if line.startswith((b"name: ", b"webhook: "))]
        keys = yaml.load(b"\n".join(lines), yaml.BaseLoader) or {}
        return str(keys.get("name")), address if isinstance(address := keys.get("webhook"), str) else None
    return None, None
