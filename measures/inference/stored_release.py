"""A release's folder as its users have it: the copies, typed by the codebook, and what the manifest says of them."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from ...core.encoding import as_code
from ...core.errors import InputError
from ...core.scales import FEWEST_POINTS
from .design import Design
from .scales import scale_scores


class StoredRelease(NamedTuple):
    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / "manifest.json").is_file():
            raise InputError(f"{folder}: it has no manifest.json. Give a release's folder, such as releases/NAME/RUN.")
        return cls(folder, json.loads((folder / "manifest.json").read_bytes()))

    @property
    def design(self) -> Design:
        """The manifests of earlier versions state none."""
        stated = self.manifest.get("design", {})
        return Design(stated.get("weights"), stated.get("cluster"), tuple(stated.get("strata", ())))

    def copies(self, formula: str) -> list[pl.DataFrame]:
        """An ordinal column is a score, as it is to the gate, unless the formula has it inside `C()`.

        A number's special codes are blank, as they are there.
        """
        names = [name for name in self.manifest["sha256"] if name.endswith(".parquet")]
        codebook = json.loads((self.folder / "codebook.json").read_bytes())["columns"]
        coded = [column for column in codebook if column["codes"] or column["type"] in ("category", "ordinal")]
        copies = (pl.read_parquet(self.folder / name, glob=False) for name in names)
        return [copy.with_columns(_typed(copy[column["name"]], column, formula) for column in coded) for copy in copies]


def _typed(cells: pl.Series, column: dict[str, Any], formula: str) -> pl.Series:
    codes = as_code(cells)
    if column["type"] not in ("category", "ordinal"):
        return _amounts(cells, column) if cells.dtype.is_numeric() else cells
    scale = column.get("scale", list(column["codes"]))
    if column["type"] == "category" or len(scale) < FEWEST_POINTS:
        return codes.cast(pl.Enum(list(column["codes"]))) if column["codes"] else cells
    if re.search(rf"""\bC\(\s*(Q\(['"])?{re.escape(cells.name)}['"]?\s*[,)]""", formula):
        return codes.cast(pl.Enum(scale), strict=False)
    return codes.replace_strict(scale, scale_scores(scale), default=None, return_dtype=pl.Float64)


def _amounts(cells: pl.Series, column: dict[str, Any]) -> pl.Series:
    """Earlier codebooks do not tell special codes from labelled amounts, but leave them out of the range."""
    low, high = map(float, column["range"] or ("inf", "-inf"))
    special = column.get("special_codes", [code for code in column["codes"] if not low <= float(code) <= high])
    return cells.cast(pl.Float64).replace(list(map(float, special)), None) if special else cells
