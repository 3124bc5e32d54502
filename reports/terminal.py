"""The verdict in the terminal."""

import shlex
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..measures.gate.outcome import DRIFT, Outcome
from ..schemas.spec.policy import loosened_notice
from ..schemas.spec.purposes import FIT_FOR
from .figures import number

COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


def show_outcome(outcome: Outcome, home: Path | None) -> None:
    """`home` is given where the next command will need --home."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    where = f" --home {shlex.quote(str(home))}" if home else ""
    is_drift = any(name.startswith(DRIFT) for name in outcome.blocked_by)
    if outcome.status != "unchanged" and not is_drift:
        table = Table("check", box=None, pad_edge=False)
        for heading in ("value", "at most", "limit"):
            table.add_column(heading, justify="right")
        table.add_column("verdict")
        for check in outcome.checks:
            table.add_row(
                check.name,
                *map(number, (check.value, check.high, check.limit)),
                Text(check.verdict, COLOURS[check.verdict]),
            )
        console.print("", table, "", sep="\n")
    blocking = [check for check in outcome.checks if check.verdict != "pass"]
    approve = f"synthgate approve {outcome.run} --by NAME{where}"
    standing = f"the release stands: {outcome.release}" if outcome.release else f"run {outcome.run} stays withdrawn."
    cause = "drift from the last edition" if is_drift else ", ".join(outcome.blocked_by)
    endings = {
        "released": f"Released to {outcome.release}",
        "unchanged": f"The data and the spec are unchanged, so {standing}",
        "awaiting_sign_off": f"Passed, and awaiting sign-off. Read the report, then run: {approve}",
        "passed": "Passed.",
        "blocked": f"Blocked by {cause}. Nothing was released.",
    }
    if outcome.is_kept:
        waiting = f"run {outcome.run} still awaits sign-off: {approve}"
        endings["unchanged"] = f"No new file is needed, so {standing if outcome.release else waiting}"
    if outcome.loosened:
        endings["passed"] = "Passed only under looser limits."
        endings["released"] = f"Released, as restricted, to {outcome.release}"
        endings["awaiting_sign_off"] = (
            "Passed only under looser limits, so the release will be restricted. Read the report, then run: "
            f"{approve} --reason TEXT"
        )
        console.print(loosened_notice(outcome.loosened), style="bold yellow")
    console.print(
        endings[outcome.status], style=f"bold {'red' if blocking else 'yellow' if outcome.loosened else 'green'}"
    )
    if outcome.purpose and not blocking:
        console.print(f"The file is fit for {FIT_FOR[outcome.purpose]}.")
    for note in outcome.notes:
        console.print(note)
    for reason in dict.fromkeys(check.reason for check in blocking):
        console.print(f"  {', '.join(check.name for check in blocking if check.reason == reason)}: {reason}")
    if outcome.advice:
        console.print("", *outcome.advice, "", sep="\n")
    if is_drift:
        console.print(
            f"Correct the data or, if the change is real: synthgate accept {outcome.run} --reason TEXT{where}"
        )
    console.print(f"Internal report (confidential): {outcome.report}")
