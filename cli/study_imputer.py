"""`study imputer`: the masked Transformer's experiments, with the published figures beside ours."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, Dask, HomeOption
from .study_synthesizers import StudySeed, run_study

app = typer.Typer()


@app.command()
def imputer(
    data: Annotated[list[Path], typer.Argument(help="The tables to read.")],
    drop: Annotated[list[str] | None, typer.Option(help="A column to leave out, such as a class label.")] = None,
    baseline: Annotated[
        list[str] | None, typer.Option(help="An imputer to compare with; repeat it for more. By default, all.")
    ] = None,
    rows: Annotated[int, typer.Option(min=100, help="The most rows to sample. The paper uses up to 30,000.")] = 2000,
    repeats: Annotated[int, typer.Option(min=1, help="Masks to average over.")] = 1,
    max_steps: Annotated[int | None, typer.Option(min=1, help="The training steps of each network.")] = None,
    seed: StudySeed = 0,
    home: HomeOption = None,
    as_json: AsJson = False,
    dask: Dask = None,
) -> None:
    """Muraoka and Kimura's experiments: MCAR, MAR and MNAR, rates from 10% to 80%, and the tokenizer ablation."""
    options = {"drop": drop, "baselines": baseline, "rows": rows, "repeats": repeats, "max_steps": max_steps}
    run_study("study_imputer", data, home, as_json, dask, seed=seed, **options)
