"""SHA-256 digests of files, folders, settings and the code itself."""

import hashlib
import json
import re
from functools import cache
from importlib.metadata import requires, version
from pathlib import Path

from pydantic_core import to_jsonable_python

SOURCE_FOLDERS = ["core", "flows", "measures", "models", "reports", "schemas", "storage", "studies", "tasks"]


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(content), sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digests(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {path.relative_to(folder).as_posix(): "a link" if path.is_symlink() else file_digest(path) for path in files}


@cache
def code_version() -> str:
    """Changes with any source file or template, and with any library that the package requires."""
    root = Path(__file__).parents[2]
    files = sorted(path for name in SOURCE_FOLDERS for path in (root / name).rglob("*"))
    libraries = [re.split(r"[^\w.-]", line)[0] for line in requires("synthgate") or [] if "extra ==" not in line]
    return digest(
        [[file_digest(path) for path in files if path.suffix in (".py", ".html")], [*map(version, libraries)]]
    )
