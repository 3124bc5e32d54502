"""A run's outcome, posted to the spec's webhook. It holds names only: no figure, path or error text."""

import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from ..core.errors import InputError
from ..schemas.spec.document import load_spec

PAUSES = (0, 1, 4)
"""The seconds before each attempt."""
TIMEOUT_SECONDS = 5


def notify(spec_file: Path, run: str, status: str, blocked_by: Sequence[str] = (), why: str = "") -> None:
    """No failure here changes an outcome. Only an error's type is shown: its text may hold the address and a token."""
    try:
        name, address = _name_and_webhook(spec_file)
        # Chat services show the key `text`.
        text = f"synthgate run {run}: {status.replace('_', ' ')}" + f", as {why}" * bool(why)
        word = {"name": name, "run": run, "status": status, "blocked_by": list(blocked_by), "text": text}
        problem = address and _post(os.path.expandvars(address).strip(), word)
    except Exception as error:  # httpx lets through whatever ssl, socket and idna raise
        problem = f"{type(error).__name__}. Check its address, and the variables for proxies and certificates"
    if problem:
        print(f"The webhook was not told of run {run}: {problem}.", file=sys.stderr)


def _post(address: str, word: dict[str, object]) -> str | None:
    """What went wrong, if anything did."""
    if not re.match(r"(?i)https?://([^/]*@)?[^$/?]+([/?]|$)", address):
        return "its variable is not set, or holds no http or https address"
    problem = None
    for pause in PAUSES:
        time.sleep(pause)
        try:
            # Streamed and left unread, as an answer that never ends would keep the run from ending.
            with httpx.stream("POST", address, json=word, timeout=TIMEOUT_SECONDS) as answer:
                answer.raise_for_status()
            return None
        except httpx.HTTPError as error:
            problem = type(error).__name__
    return problem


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
