"""Sano and Minami's experiment, then the same measures for the tuned VAE and the default synthesizer."""

from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import safe_errors
from ..schemas.spec.section import Method
from ..studies.vae.stages import Study, measure, read_numbers, report, synthesize
from ..tasks.lifecycle import current_run, vault_flow


class Cell(NamedTuple):
    label: str
    latent: int | None
    method: dict[str, Any]
    outputs: list[str]


@vault_flow("study-vae")
def study_vae(
    data: Path,
    home: Path,
    latents: tuple[int, ...] = (3, 5, 10, 15, 20, 32),
    regression: str | None = None,
    max_steps: int | None = None,
    seed: int = 0,
) -> Study:
    with safe_errors():
        vault, _ = current_run(home)
        numbers = read_numbers(data, regression)
        vae = {"name": "vae"} | ({"max_steps": max_steps} if max_steps else {})
        paper = [
            Cell("paper VAE", k, vae | {"preset": "paper", "latent": k}, ["reconstructed", "generated"])
            for k in latents
        ]
        cells = [
            *paper,
            Cell("tuned VAE", None, vae | {"output": "reconstructed"}, ["reconstructed"]),
            Cell("tuned VAE", None, vae, ["generated", "calibrated"]),
            Cell("boosted", None, {"name": "boosted"}, ["generated", "calibrated"]),
        ]
        files = synthesize.each((vault, numbers, Method.model_validate(c.method), c.outputs, seed) for c in cells)
        measured = measure.each((numbers, made, c.label, c.latent) for c, made in zip(cells, files, strict=True))
        results = [result for cell in measured for result in cell]
        results.sort(
            key=lambda result: (result["k"] is None, result["k"] is not None and result["output"] == "generated")
        )
        return report(vault, numbers, results)
