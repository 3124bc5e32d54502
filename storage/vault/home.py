"""The home folder: `vault/` holds all that is confidential, and `releases/` all that has been cleared."""

import hmac
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import BaseFileLock

from ...core.errors import InputError
from .locks import file_lock

DEFAULT_NAME = "synthgate-home"
KEY_BYTES = 32

# In a run's folder. These names are part of the stored format.
REPORT = "internal-report.html"
ADVISED_SPEC = "advised.yaml"
"""After a block: the spec with the recommended change."""
PACKAGE = "package"
"""Exactly what a release will hold."""
JUDGED_ROWS = "candidate.parquet"
PEOPLE = "people.parquet"
"""The source, with each row's pseudonym as its last column. By it, a later run knows the same people."""
MEMBERS = "members.parquet"
"""The pseudonyms of the units that the file was made from."""
CARRIED = "carried.parquet"
"""For an update: which of the judged rows came from the release before it."""
REFITS = "refits"
"""A numbered folder for each refit, if there were any, with its own judged rows and members."""

RUN_NAMES = "*-????????-??????-????"
"""The pattern of a run's name: a subject, a date, a time and a random part."""


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def open(cls, root: Path) -> Self:
        """Makes the vault if it is not there, readable by its owner alone."""
        home = cls(root.expanduser().absolute())
        if not home.vault.exists() and home.released_runs():
            raise InputError(f"{home.vault} is missing, although {home.releases} holds releases. Restore it.")
        try:
            home.root.mkdir(parents=True, exist_ok=True)
            home.vault.mkdir(mode=0o700, exist_ok=True)
            home.vault.chmod(0o700)
        except OSError as error:
            raise InputError(f"{root}: {error.strerror}. Give --home a folder that you can write to.") from None
        with home.lock("key"):
            if not (home.vault / "key").exists():
                if home.ledger_file.exists() or home.released_runs() or any(home.vault.glob("runs/*")):
                    # A new key would put people on the other side of the split, and so spoil the holdout.
                    raise InputError(f"{home.vault / 'key'} is missing. Restore it from a backup of the vault.")
                (home.vault / ".gitignore").write_text("*\n")
                (home.vault / "key.new").write_bytes(secrets.token_bytes(KEY_BYTES))
                (home.vault / "key.new").replace(home.vault / "key")
        return home

    @classmethod
    def existing(cls, root: Path) -> Self:
        """For commands that only consult a home: a slip in its path must not make an empty one."""
        if not (root.expanduser() / "vault").is_dir():
            raise InputError(f"{root}: not a synthgate home. Name yours with --home or SYNTHGATE_HOME.")
        return cls.open(root)

    @property
    def vault(self) -> Path:
        return self.root / "vault"

    @property
    def releases(self) -> Path:
        return self.root / "releases"

    @property
    def ledger_file(self) -> Path:
        return self.vault / "ledger.jsonl"

    def run_folder(self, run: str) -> Path:
        return self.vault / "runs" / run

    def released_runs(self) -> set[str]:
        """As the folders under `releases/` have it. The ledger is what counts."""
        return {folder.name for folder in self.releases.glob(f"*/{RUN_NAMES}") if not folder.name.startswith(".")}

    def lock(self, name: str) -> BaseFileLock:
        (self.vault / "locks").mkdir(exist_ok=True)
        return file_lock(self.vault / "locks" / name)

    def secret(self, *purpose: object) -> bytes:
        """A key or seed for one purpose, which nobody can work out without the vault."""
        return hmac.digest(self._key, repr(purpose).encode(), "sha256")

    @property
    def _key(self) -> bytes:
        """Read each time, so that it does not travel when a home is sent to another process."""
        key = (self.vault / "key").read_bytes()
        if len(key) != KEY_BYTES:
            raise InputError(f"{self.vault / 'key'} is damaged. Restore it from a backup of the vault.")
        return key
