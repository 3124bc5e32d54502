"""Is this folder what was cleared and signed off? The ledger decides: a manifest can be rewritten with its files."""

from pathlib import Path

from pydantic import BaseModel

from ...core.errors import InputError
from .hashes import digest, folder_digests
from .home import PACKAGE, Home
from .ledger import Entry, entries_of, read_ledger


class Verification(BaseModel):
    is_genuine: bool
    problems: list[str] = []
    release: Entry | None = None
    """The release that the folder is, or that it is nearest to."""


def verify(home: Home, folder: Path) -> Verification:
    """The folder may have been copied anywhere, under any name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give a release's folder, which holds manifest.json.")
    inside = sorted(file.parent.name for file in folder.glob("*/manifest.json"))
    if inside and not (folder / "manifest.json").exists():
        raise InputError(f"{folder}: it holds releases. Name one of them: {', '.join(inside)}.")
    found, released = folder_digests(folder), [one for one in read_ledger(home) if one.event == "released"]
    if same := [one for one in released if one.package == digest(found)]:
        withdrawals = [entries_of(home, one.run).get("withdrawn") for one in same]
        if in_force := [one for one, withdrawal in zip(same, withdrawals, strict=True) if not withdrawal]:
            return Verification(is_genuine=True, release=in_force[-1])
        problems = [f"It was withdrawn on {one.time[:10]}: {one.reason}" for one in withdrawals if one]
        return Verification(is_genuine=False, problems=problems, release=same[-1])

    packages = [(one, folder_digests(home.run_folder(one.run) / PACKAGE)) for one in released]
    related = [(one, files) for one, files in packages if files.items() & found.items() or one.run == folder.name]
    if not related:
        return Verification(is_genuine=False, problems=[f"No release in {home.root} has any of its files."])
    nearest, files = max(related, key=lambda pair: len(pair[1].items() & found.items()))
    problems = [
        f"{name} {'is missing' if name not in found else 'was changed' if name in files else 'was added'}."
        for name in sorted(files.keys() | found.keys())
        if files.get(name) != found.get(name)
    ]
    return Verification(is_genuine=False, problems=problems or ["It is not what was signed off."], release=nearest)
