"""`study vae`, `study stasy` and `study imputer`: each paper's experiments, with its published figures beside ours."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import AsJson, Dask, Data, HomeOption, home_for_files, use_dask

StudySeed = Annotated[int, typer.Option(min=0, help="Another seed gives other runs.")]


def vae(
    data: Data,
    latent: Annotated[
        list[int] | None, typer.Option(min=1, help="A value of k; repeat it for more. By default, the paper's six.")
    ] = None,
    regression: Annotated[str | None, typer.Option(help="For Table 4, as y ~ a + b. By default, the paper's.")] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut each VAE's training short.")] = None,
    seed: StudySeed = 0,
    home: HomeOption = None,
    as_json: AsJson = False,
    dask: Dask = None,
) -> None:
    """Sano and Minami's Tables 2 to 4, then the same for the tuned VAE and the default synthesizer."""
    options = {"latents": latent, "regression": regression, "max_steps": max_steps, "seed": seed}
    run_study("study_vae", data, home, as_json, dask, **options)


def stasy(
    data: Annotated[list[Path], typer.Argument(help="The tables to read.")],
    target: Annotated[
        str | None, typer.Option(help="The column to predict. By default the paper's, or the last.")
    ] = None,
    hidden: Annotated[
        list[int] | None, typer.Option(min=1, help="A layer's width; repeat it for more. By default 64, 128, 64.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="The most training steps for each model.")] = 3_000,
    repeats: Annotated[int, typer.Option(min=1, help="Runs to average. The paper has 5.")] = 1,
    sensitivity: Annotated[bool, typer.Option(help="Also vary the SDE, alpha_0, beta_0 and the sampler.")] = True,
    seed: StudySeed = 0,
    home: HomeOption = None,
    as_json: AsJson = False,
    dask: Dask = None,
) -> None:
    """The STaSy paper's evaluation, ablation and sensitivity study, at a reduced training budget."""
    options = {"target": target, "hidden": hidden, "steps": steps, "repeats": repeats, "sensitivity": sensitivity}
    run_study("study_stasy", data, home, as_json, dask, seed=seed, **options)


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


def run_study(
    flow: str, data: Path | list[Path], home: Path | None, as_json: bool, dask: str | None, **options: Any
) -> None:
    from .session import run_flow

    opened = home_for_files(data if isinstance(data, list) else [data], home)
    use_dask(dask)
    given = {name: value for name, value in options.items() if value is not None}
    paths = [path.absolute() for path in data] if isinstance(data, list) else data.absolute()
    study: Any = run_flow(flow, opened, data=paths, **given)[1].result()
    if as_json:
        typer.echo(study.as_json())
    else:
        study.show()
