"""Linear dependencies among columns: sums and differences, and in logarithms, products and ratios."""

from collections.abc import Iterator

import numpy as np

from .encoding import Vector

EVIDENCE = 30
"""The fewest rows that must bear a relation out."""
MOST_FACTORS = 3
"""With more, some product of powers fits by chance."""


def whole_combinations(points: dict[str, Vector], tolerance: float) -> Iterator[tuple[str, dict[str, float]]]:
    """Each column that is a combination of earlier ones with whole coefficients, on the complete rows."""
    rows = np.column_stack(list(points.values())) if points else np.empty((0, 0))
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(np.unique(rows, axis=0)) < len(points) + EVIDENCE:
        return
    basis: list[int] = []
    directions, triangle = np.zeros((len(rows), len(points)), order="F"), np.zeros((len(points), len(points)))
    for j, (name, values) in enumerate(zip(points, rows.T, strict=True)):  # Gram-Schmidt, each projection made twice
        size, known = len(basis), directions[:, : len(basis)]
        along = known.T @ values
        along += known.T @ (values - known @ along)
        rest = values - known @ along
        if (length := np.linalg.norm(rest)) > tolerance * np.linalg.norm(values):
            directions[:, size], triangle[:size, size], triangle[size, size] = rest / length, along, length
            basis.append(j)
        elif size and np.count_nonzero(values) >= EVIDENCE:
            coefficients = np.linalg.solve(triangle[:size, :size], along)
            if np.abs(coefficients - coefficients.round()).max() < 0.02:
                yield name, {list(points)[i]: k for i, k in zip(basis, coefficients.round().tolist(), strict=True) if k}
