"""The release flow: from a confidential file to a release, or to the reasons why there is none."""

from pathlib import Path

from prefect import State

from ..core.errors import safe_errors
from ..schemas.spec.section import Method
from ..tasks.conclude import conclude, keep, look_for_release, skip, stop_at_drift
from ..tasks.editions import compare_editions, profile
from ..tasks.evaluate import evaluate
from ..tasks.gate import gate
from ..tasks.impute import impute, impute_copies, inject
from ..tasks.ingest import ingest
from ..tasks.lifecycle import vault_flow
from ..tasks.mask import mask
from ..tasks.prepare import open_run
from ..tasks.publish import publish
from ..tasks.records import Entry, consult_ledger, record_tries
from ..tasks.refit import refit_each
from ..tasks.search import choose_methods
from ..tasks.sign_off import waive_sign_off
from ..tasks.split import split
from ..tasks.stage import Artifact, Run
from ..tasks.standing import Update, find_standing, plan_update
from ..tasks.synthesize import synthesize, train
from ..tasks.validate import Edition, as_validated, validate


@vault_flow("release")
def release(spec: Path, home: Path, data: Path | None = None) -> State:
    """Makes a candidate from a spec, and releases it if it passes the gate and is signed off.

    Args:
        spec: The release's YAML spec.
        home: The folder that holds the vault and the releases.
        data: A file to read in place of the spec's source.
    """
    with safe_errors(), open_run(spec, home, data) as run:
        if run is None:
            return skip()
        version = ingest(run)
        valid = validate(run, version)
        edition = valid.record(Edition)
        run, version = as_validated(run, version, valid)
        if result := look_for_release(run, edition):
            return _signed_off(run, result) if result.event == "cleared" else conclude(run, "unchanged", result)

        profiled = profile(run, version, valid)
        comparison = compare_editions(run, version, edition, profiled)
        if comparison.drifts:
            return stop_at_drift(run, edition, comparison)
        if standing := find_standing(run, version):
            return keep(run, edition, standing)

        parts = split(run, version, valid)
        trial = inject(run, parts)
        completed = impute(run, parts, trial)
        methods, path = choose_methods(run, version, parts, completed)
        update = plan_update(run, version, edition)
        candidates = _candidates(run, version, parts, trial, completed, methods, update)
        refits = refit_each(run, version, edition, parts, trial, methods, update)

        # One run at a time is judged, so that each counts the tries and the releases of all before it.
        with run.home.lock("gate"):
            history = consult_ledger(run, version, edition, candidates)
            evaluations = evaluate.each(
                (run, parts, completed, profiled, one, others, history)
                for one, others in zip(candidates, refits, strict=True)
            )
            record_tries(run, edition, parts, candidates, evaluations)
            decision = gate(run, edition, comparison, parts, completed, profiled, trial, path, candidates, evaluations)
            if not decision.passed:
                return conclude(run, "blocked")
            return _signed_off(run, publish(run, edition, parts, decision, refits[decision.chosen]))


def _candidates(
    run: Run,
    version: Path,
    parts: Artifact,
    trial: Artifact,
    completed: Artifact,
    methods: list[Method],
    update: Update | None,
) -> list[Artifact]:
    if masking := run.spec.imputation.release:
        return [mask(run, parts, completed, masking)]
    copies = run.spec.synthesis.copies
    training = impute_copies(run, parts, trial) if copies > 1 else completed
    models = train.each((run, training, method, copy) for method in methods for copy in range(copies))
    return synthesize.each(
        (run, version, training, method, models[place * copies : (place + 1) * copies], update)
        for place, method in enumerate(methods)
    )


def _signed_off(run: Run, cleared: Entry) -> State:
    policy = run.spec.policy
    if policy.sign_off or (cleared.loosened and not (policy.reason or "").strip()):  # someone must give the reason
        return conclude(run, "awaiting_sign_off", cleared)
    return conclude(run, "released", waive_sign_off(run, cleared))
