"""The ledger in the terminal."""

from typing import Any

from rich.console import Console

from ..core.errors import printable
from ..schemas.spec.policy import loosened_notice

COLOURS = {"released": "green", "withdrawn": "red", "stopped": "red"}


def show_history(entries: list[dict[str, Any]]) -> None:
    """One line for each entry, never wrapped, so that a run's name can be copied or searched for."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    width = max((len(entry["run"]) for entry in entries), default=0)
    for entry in entries:
        when = entry["time"][:16].replace("T", " ")
        line = f"{when} UTC  {entry['run']:<{width}}  {entry['event']:<9}  {_detail(entry)}"
        line += f" ({loosened_notice(entry['loosened'])})" * bool(entry["loosened"])
        console.print(printable(line), style=COLOURS.get(entry["event"]))
    if not entries:
        console.print("The ledger is empty.")


def _detail(entry: dict[str, Any]) -> str:
    if entry["by"]:
        return ": ".join(filter(None, [entry["by"], entry["reason"]]))
    if entry["event"] == "kept":
        return f"the file of {entry['standing']} stands: {entry['reason']}"
    if entry["event"] == "cleared":
        digests = ", ".join(f"{part} {entry[part][:8]}" for part in ("candidate", "data", "spec", "code"))
        return digests + f", updating {entry['standing']}" * bool(entry["standing"])
    verdict = f"blocked by {', '.join(entry['blocked_by'])}" if entry["blocked_by"] else "passed"
    return f"{entry['method']} {verdict}".strip()
