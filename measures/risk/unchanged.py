"""Replaced cells that came back as they were, in a partial synthesis (Little 1993).

The attacker takes the file at its word. They are right wherever the kept columns determine the replaced ones.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import rate


def unchanged_rows(file: FileUnderTest) -> Iterator[Finding]:
    records, candidate = file.records, file.candidate
    assert candidate.link is not None and candidate.replaced is not None
    sources, replaced = candidate.link[file.order], candidate.replaced.to_numpy()[file.order]
    real = records.training[sources]
    same = (real == file.synthetic) | np.isnan(real)
    due, units = replaced.any(axis=1), records.units[sources]
    share = rate((same | ~replaced).all(axis=1)[due], units[due], file.z)
    yield Finding("unchanged_rows", share, note=f"{due.mean():.1%} of the rows were due for replacement")
    yield Finding("real_rows", rate(same.all(axis=1), units, file.z))
