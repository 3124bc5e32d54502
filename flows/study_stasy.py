"""Kim, Lee and Park's evaluation, ablation and sensitivity study at a processor's budget, and the tuned STaSy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError, safe_errors
from ..studies.stasy.stages import Study, report, sample_and_score, score_real_rows, split_table, stored_scores, train
from ..tasks.lifecycle import current_run, vault_flow

FINE_TUNED = {"fine_tune_epochs": 5, "fine_tune_rate": 2e-6}
SENSITIVITY = {"sde": ["ve", "vp", "sub_vp"], "alpha_0": [0.05, 0.1, 0.3], "beta_0": [0.7, 0.8, 0.9]}


class Variant(NamedTuple):
    part: str
    name: str
    trained: dict[str, Any]
    afterwards: dict[str, Any] = {}


@vault_flow("study-stasy")
def study_stasy(
    data: list[Path],
    home: Path,
    target: str | None = None,
    hidden: tuple[int, ...] = (64, 128, 64),
    steps: int = 3_000,
    repeats: int = 1,
    sensitivity: bool = True,
    seed: int = 0,
) -> Study:
    with safe_errors():
        if len({path.stem for path in data}) < len(data):
            raise InputError("Two of the tables have the same name, so their results would be mixed. Rename one.")
        vault, _ = current_run(home)
        splits, results = [split_table(path, target, seed) for path in data], []
        for split in splits:
            results.append({"table": split.name, "part": "evaluation", "variant": "real rows"} | score_real_rows(split))
            paced = {"preset": "paper", "hidden": hidden, "max_steps": steps, "fine_tune_epochs": 0, "sde": "ve"}
            if split.published:  # the paper chose these for each of its tables
                paced |= {"sde": split.published.sde, "layer": split.published.layer}
            variants = [*_ablation(paced), *(_sensitivity(paced) if sensitivity else [])]
            cells = [(variant, repeat) for variant in variants for repeat in range(repeats)]
            models = train.each((vault, split, variant.trained, repeat) for variant, repeat in cells)
            scores = sample_and_score.each(
                (vault, split, model, variant.trained | variant.afterwards, repeat)
                for (variant, repeat), model in zip(cells, models, strict=True)
            )
            results += [
                {"table": split.name, "part": variant.part, "variant": variant.name} | stored_scores(scored)
                for (variant, _), scored in zip(cells, scores, strict=True)
            ]
        return report(vault, splits, results, hidden, steps, repeats)


def _ablation(paced: dict[str, Any]) -> Iterator[Variant]:
    naive = paced | {"self_paced": False}
    yield Variant("ablation", "neither", naive)
    yield Variant("ablation", "self-paced only", paced)
    yield Variant("ablation", "fine-tuning only", naive, FINE_TUNED)
    yield Variant("ablation", "both", paced, FINE_TUNED)
    yield Variant("evaluation", "tuned", {"max_steps": paced["max_steps"]})


def _sensitivity(paced: dict[str, Any]) -> Iterator[Variant]:
    for key, values in SENSITIVITY.items():
        for value in values:
            yield Variant("sensitivity", f"{key} {value}", paced | {key: value})
    naive = paced | {"self_paced": False}
    yield Variant("samplers", "ode", naive)
    for predictor in ["euler", "reverse"] + ["ancestral"] * (paced["sde"] != "sub_vp"):
        yield Variant("samplers", predictor, naive, {"sampler": predictor})
        yield Variant("samplers", f"{predictor} + Langevin", naive, {"sampler": predictor, "corrector": True})
