"""Opens a file that may be gzipped or zipped, as bytes or as text. Nothing unpacked is ever written to disk."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import chardet

from ...core.errors import InputError
from ...schemas.spec.source import Source
from .raw import check_unpacked, damaged
from .warnings import log

SAMPLE_BYTES = 1 << 17
"""Many lines for the guess at the encoding, whose cost grows with them."""
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252"]
"""Those that can be told apart reliably. Any other is named in the spec."""


def inner_name(path: Path, source: Source) -> str:
    """The name of the file inside any packing. It is `open_bytes` that reports a damaged archive."""
    if path.suffix.lower() == ".gz":
        return path.stem
    if path.suffix.lower() != ".zip":
        return path.name
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if source.member in members or (len(members) == 1 and not source.member):
        return source.member or members[0]
    raise InputError(f"{path}: set source.member to one of the files that it holds: {', '.join(members[:20])}.")


@contextmanager
def open_bytes(path: Path, source: Source) -> Iterator[IO[bytes]]:
    packing = path.suffix.lower()
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            if packing == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file))
                member = archive.getinfo(inner_name(path, source))
                check_unpacked(path, member.file_size, member.compress_size)
                if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(f"{path}: the archive has a password or an unusual compression. Unpack it first.")
                yield stack.enter_context(archive.open(member))
            elif packing == ".gz":
                yield io.BufferedReader(_Gunzipped(path, file), 1 << 20)
            else:
                yield file
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error):
        raise damaged(path, "zip" if packing == ".zip" else "gzip") from None
    except PermissionError:
        raise InputError(f"{path}: permission denied. Ask for the right to read it.") from None


def whole_file(path: Path, source: Source) -> Path | io.BytesIO:
    """For libraries that need to seek: the path, or the unpacked bytes in memory."""
    if path.suffix.lower() not in (".gz", ".zip"):
        return path
    with open_bytes(path, source) as file:
        return io.BytesIO(file.read())


def size_of(file: Path | io.BytesIO) -> int:
    return file.stat().st_size if isinstance(file, Path) else file.getbuffer().nbytes


def settle_encoding(path: Path, source: Source) -> Source:
    if source.encoding:
        return source
    with open_bytes(path, source) as file:
        # Plain ASCII says nothing about the encoding, however much of it comes first.
        blocks = iter(lambda: file.read(SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or _is_utf16(block)), b"")
    if not _is_utf16(sample):
        # Each cell once: a few labels repeated on every line do not look like any language.
        sample = b"".join(
            dict.fromkeys(cell + b"\n" for cell in re.split(rb'[,;\t\r\n"]', sample) if not cell.isascii())
        )
    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    if found == "cp1252":
        log.warning(
            "%s: read as cp1252, which fits almost any bytes. If letters look wrong, set source.encoding.", path
        )
    return source.settled(encoding=found or "utf-8")


def _is_utf16(block: bytes) -> bool:
    return block.startswith((codecs.BOM_LE, codecs.BOM_BE)) or block.count(0) > len(block) / 10


@contextmanager
def open_text(path: Path, source: Source) -> Iterator[IO[str]]:
    """Every kind of line end reads as \\n, and a byte-order mark is dropped."""
    encoding = "utf-8-sig" if source.encoding == "utf-8" else source.encoding
    try:
        with open_bytes(path, source) as file:
            yield io.TextIOWrapper(file, encoding)
    except UnicodeError:
        raise InputError(
            f"{path}: not text in {source.encoding}, or cut off in the middle of a character. "
            "Set source.encoding to what it was saved in, such as cp932, cp1252 or utf-16."
        ) from None


class _Gunzipped(io.RawIOBase):
    """Stops at the limit on unpacked size, which gzip does not state in advance."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file, self._stream = path, file, gzip.GzipFile(fileobj=file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        check_unpacked(self._path, self._stream.tell(), self._file.tell())
        return count
