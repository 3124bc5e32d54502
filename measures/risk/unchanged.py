"""Partial synthesis protects only as far as the replaced cells really change."""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Mask
from ..gate.findings import Finding
from ..inference.intervals import rate
from .exposure import Exposure


def unchanged_rows(exposure: Exposure, link: Indices, replaced: Mask) -> Iterator[Finding]:
    """A column that the kept ones determine comes back as it was. `replaced` is (rows, fields), in the file's order."""
    records, sources, replaced = exposure.records, link[exposure.order], replaced[exposure.order]
    real = records.training[sources]
    same = (real == exposure.synthetic) | np.isnan(real)
    due, units = replaced.any(axis=1), records.units[sources]
    share = rate((same | ~replaced).all(axis=1)[due], units[due], exposure.z)
    yield Finding("unchanged_rows", share, note=f"{due.mean():.1%} of the rows were due for replacement")
    yield Finding("real_rows", rate(same.all(axis=1), units, exposure.z))
