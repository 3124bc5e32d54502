"""Sano and Minami's experiment, then the same measures for the tuned VAE and the default synthesizer."""

from pathlib import Path

from ..core.errors import safe_errors
from ..schemas.spec.section import Method
from ..studies.vae.stages import Study, measure, read_numbers, report, synthesize
from ..tasks.lifecycle import current_run, vault_flow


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
        paper = vae | {"preset": "paper"}
        variants = [  # the label, the paper's k, the method and its outputs
            *(("paper VAE", k, paper | {"latent": k}, ["reconstructed", "generated"]) for k in latents),
            ("tuned VAE", None, vae | {"output": "reconstructed"}, ["reconstructed"]),
            ("tuned VAE", None, vae, ["generated", "calibrated"]),
            ("boosted", None, {"name": "boosted"}, ["generated", "calibrated"]),
        ]
        files = synthesize.each((vault, numbers, Method.model_validate(m), wanted, seed) for *_, m, wanted in variants)
        measured = measure.each((numbers, made, label, k) for (label, k, *_), made in zip(variants, files, strict=True))
        results = [result for each in measured for result in each]
        results.sort(key=lambda result: 2 if result["k"] is None else result["output"] == "generated")  # as in Table 2
        return report(vault, numbers, results)
