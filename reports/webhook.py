"""Word of a run's outcome, posted to the spec's webhook. It holds names only: no figure, path or error text."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import httpx

from ..schemas.errors import InputError
from ..schemas.spec import load_spec

PAUSES = (0, 1, 4)
"""The seconds before each attempt."""
TIMEOUT_SECONDS = 5


def send_word(spec_file: Path, run: str, status: str, blocked_by: Sequence[str] = ()) -> None:
    """A webhook that is down changes no outcome."""
    try:
        spec = load_spec(spec_file)
    except InputError:
        return
    if not spec.webhook:
        return
    text = f"synthgate run {run}: {status.replace('_', ' ')}"  # the key that chat services show
    word = {"name": spec.name, "run": run, "status": status, "blocked_by": list(blocked_by), "text": text}
    for pause in PAUSES:
        time.sleep(pause)
        try:
            httpx.post(os.path.expandvars(spec.webhook), json=word, timeout=TIMEOUT_SECONDS).raise_for_status()
            return
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = type(error).__name__  # its text would hold the address, and that may hold a token
    print(f"The webhook of {spec.name} was not told of run {run}: {problem}.", file=sys.stderr)  # pyright: ignore[reportPossiblyUnboundVariable]
