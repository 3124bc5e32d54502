"""Direct identifiers: real names and ids in a file. No other attack looks at those columns.

The attacker holds a list of names or ids, and looks them up. New serial numbers meet real ones by chance, but then
they meet the holdout's just as often.
"""

import numpy as np

from ...core.encoding import as_code
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate, excess, wilson, z_for

CONFIDENCE = 0.9995  # one column blocks the file, so serial numbers must seldom do so by chance


def real_identifiers(file: FileUnderTest) -> list[Finding]:
    table, parts, leaking = file.candidate.stacked, file.real.identifiers, []
    for name in (name for name in table.columns if name in parts[0].columns):
        released = as_code(table[name]).drop_nulls().implode()
        seen, unseen = (as_code(part[name]).drop_nulls().unique().is_in(released) for part in parts)
        ours, theirs = (
            wilson(float(np.mean(hits.to_numpy())), len(hits), z_for(CONFIDENCE)) for hits in (seen, unseen)
        )
        if seen.any() and (not unseen.any() or excess(ours, theirs).low > 0):
            leaking.append(name)
    return [Finding("real_identifiers", Estimate.exactly(len(leaking)), note=", ".join(leaking))]
