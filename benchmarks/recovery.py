"""Kills releases at random moments, then starts several at once, and compares each release with an undisturbed one.

    python benchmarks/recovery.py SPEC [--kills 30] [--at-once 4]

The spec must waive sign-off and have no webhook. Every home gets the same key.
A home takes kills until it has its release.
"""

import argparse
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import isolation  # noqa: F401

from synthgate.schemas.spec.document import load_spec
from synthgate.storage.vault.hashes import folder_digests
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import read_ledger
from synthgate.storage.vault.verifying import verify

SYNTHGATE = Path(sys.executable).with_name("synthgate")


def new_home(folder: Path) -> Home:
    home = Home.open(Path(tempfile.mkdtemp(dir=folder)))
    (home.vault / "key").write_bytes(bytes(32))
    return home


def start(spec: Path, home: Home) -> subprocess.Popen[str]:
    line = [SYNTHGATE, "run", spec, "--home", home.root, "--json"]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process: subprocess.Popen[str]) -> dict[str, str]:
    return folder_digests(Path(json.loads(process.communicate()[0])["release"]))


def check(home: Home, files: dict[str, str], expected: dict[str, str]) -> None:
    events = Counter(entry.event for entry in read_ledger(home))
    with sqlite3.connect(home.vault / "prefect" / "prefect.db") as database:
        states = Counter(name for [name] in database.execute("SELECT state_name FROM flow_run"))
    print(f"  same bytes: {files == expected}; ledger: {dict(events)}; Prefect: {dict(states)}", flush=True)
    if files != expected or (events["judged"], events["released"]) != (1, 1) or states["Running"]:
        sys.exit("Something was lost.")


def kill(process: subprocess.Popen[str], stages: int, seconds: float) -> str:
    """After so many stages and a further pause, so that short stages are hit as often as the start-up is."""
    assert process.stderr
    lines = [process.stderr.readline() for _ in range(stages)]
    time.sleep(seconds)
    was_running = process.poll() is None
    process.kill()
    lines += process.communicate()[1].splitlines()
    return next((line[:22].strip() for line in reversed(lines) if line), "start-up") if was_running else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--at-once", type=int, default=4)
    options, rng, last_stages = parser.parse_args(), random.Random(0), Counter()
    if load_spec(options.spec).webhook:
        parser.error("the spec's webhook would be told of every trial release. Use a copy without it.")
    with tempfile.TemporaryDirectory() as scratch:
        expected = finish(start(options.spec, new_home(Path(scratch))))
        while last_stages.total() < options.kills:
            home = new_home(Path(scratch))
            for stages in sorted(rng.choices(range(19), k=min(10, options.kills - last_stages.total()))):
                pause = rng.uniform(0, 0.15 if stages else 8)
                if last := kill(start(options.spec, home), stages, pause):
                    last_stages[last] += 1
                if not all(verify(home, folder).is_genuine for folder in home.releases.glob("*/*")):
                    sys.exit("A partial release was left.")
                if home.releases.exists():
                    break
            check(home, finish(start(options.spec, home)), expected)
        print(f"{last_stages.total()} kills, by the last stage that had ended: {dict(last_stages)}")

        home = new_home(Path(scratch))
        print(f"{options.at_once} at once:")
        for process in [start(options.spec, home) for _ in range(options.at_once)]:
            files = finish(process)
        check(home, files, expected)


if __name__ == "__main__":
    main()
