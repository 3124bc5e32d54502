"""Muraoka and Kimura's experiments, with every baseline rerun on the same masks."""

from pathlib import Path

from ..core.errors import safe_errors
from ..studies.imputer.stages import Study, design, impute_and_score, read_table, report
from ..tasks.lifecycle import current_run, vault_flow


@vault_flow("study-imputer")
def study_imputer(
    data: list[Path],
    home: Path,
    drop: tuple[str, ...] = (),
    baselines: tuple[str, ...] = ("mean", "knn", "mice", "missforest", "gain", "boosted"),
    rows: int = 2000,
    repeats: int = 1,
    max_steps: int | None = None,
    seed: int = 0,
) -> Study:
    with safe_errors():
        vault, _ = current_run(home)
        experiments = design([read_table(path, drop) for path in data], drop, baselines, rows, max_steps)
        cells = impute_and_score.each((vault, one, seed, repeat) for one in experiments for repeat in range(repeats))
        return report(vault, [result for cell in cells for result in cell], rows, repeats)
