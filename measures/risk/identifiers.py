"""Real names and ids in a file. No other attack looks at those columns."""

import numpy as np
import polars as pl

from ...core.encoding import as_code
from ..gate.findings import Finding
from ..inference.intervals import Estimate, excess, wilson, z_for

CONFIDENCE = 0.9995


def real_identifiers(file: pl.DataFrame, parts: list[pl.DataFrame]) -> Finding:
    """New serial numbers meet real ones by chance, but then they meet the holdout's just as often.

    `parts` holds the identifier columns of the training part and of the holdout.
    """
    leaking = []
    for name in file.columns:
        if name in parts[0].columns:
            released = as_code(file[name]).drop_nulls().implode()
            seen, unseen = (as_code(part[name]).drop_nulls().unique().is_in(released) for part in parts)
            if not seen.any():
                continue
            shares = (wilson(float(np.mean(hits.to_numpy())), len(hits), z_for(CONFIDENCE)) for hits in (seen, unseen))
            if not unseen.any() or excess(*shares).low > 0:
                leaking.append(name)
    return Finding("real_identifiers", Estimate.exactly(len(leaking)), note=", ".join(leaking))
