"""How a run ends: an outcome in the vault, a notice to the webhook, and a Prefect state that is named after it."""

from prefect import State
from prefect.states import Completed, Failed

from ..measures.drift.comparison import EditionChanges
from ..measures.drift.profile import EditionProfile
from ..measures.gate.outcome import DRIFT, Outcome, Status, drift_check
from ..measures.gate.room import carried_over, room_left
from ..measures.gate.verdict import Assessment
from ..reports.webhook import notify
from ..schemas.spec.policy import loosened_notice
from ..storage.vault.artifacts import read_record, write_record
from ..storage.vault.candidates import read_carried
from ..storage.vault.digests import spec_digest
from ..storage.vault.editions import last_accepted
from ..storage.vault.home import REPORT, Home
from ..storage.vault.ledger import Entry, append
from ..storage.vault.releases import put_in_place, standing_result
from .display import show_outcome
from .lifecycle import BLOCKED
from .records import ledger_entry
from .stage import Run, stage
from .standing import why_not_kept
from .validate import Edition

KEPT = "the data have changed by no more than a new draw's own error"
STATE_NAMES = {
    "released": "Released",
    "awaiting_sign_off": "Awaiting sign-off",
    "unchanged": "Unchanged",
    "passed": "Passed",
}


@stage
def look_for_release(run: Run, edition: Edition) -> Entry | None:
    """Each new draw on the same people adds risk, so unchanged data and spec make none."""
    return standing_result(run.home, run.spec.name, edition.digest, spec_digest(run.spec))


def stop_at_drift(run: Run, edition: Edition, comparison: EditionChanges) -> State:
    from ..reports.editions import edition_report

    baseline = last_accepted(run.home, run.spec.name)
    assert baseline is not None
    before, now = (read_record(run.home.run_folder(name), EditionProfile) for name in (baseline.run, run.name))
    page = edition_report(run.spec.title or run.spec.name, run.name, baseline.run, before, now, comparison)
    (run.folder / REPORT).write_text(page, encoding="utf-8")
    checks = [drift_check(found.column, found.problem) for found in comparison.drifts]
    stopped = {"event": "stopped", "blocked_by": [check.name for check in checks]}
    append(run.home, ledger_entry(run, edition).model_copy(update=stopped))
    return _announce(run, Outcome(status="blocked", run=run.name, report=run.folder / REPORT, checks=checks))


def conclude(run: Run, status: Status, entry: Entry | None = None) -> State:
    """`entry` is the candidate that passed, which may be an earlier run's."""
    return _announce(run, _concluded(run, status, entry))


def keep(run: Run, edition: Edition, standing: Entry) -> State:
    """Ends the run of an edition that the `standing` file still describes. Nothing was drawn, so it is no try."""
    entry = ledger_entry(run, edition).model_copy(update={"event": "kept", "standing": standing.run, "reason": KEPT})
    last = last_accepted(run.home, run.spec.name)
    if not last or (last.event, last.data, last.standing) != (entry.event, entry.data, entry.standing):
        append(run.home, entry)
    outcome = _concluded(run, "unchanged", standing)
    notes = [f"Since its file was made, {KEPT}. For a new one all the same, set editions.keep_release to false."]
    return _announce(run, outcome.model_copy(update={"is_kept": True, "notes": notes + outcome.notes}))


def _concluded(run: Run, status: Status, entry: Entry | None) -> Outcome:
    outcome = _outcome(run.home, entry.run if entry else run.name, status)
    found = read_record(run.home.run_folder(outcome.run), Assessment)
    carried = carried_over(read_carried(run.folder), entry.standing if entry else "")
    outcome.notes += [*why_not_kept(run), *carried, *room_left(found)]
    if entry and (release := put_in_place(run.home, entry)):
        outcome = outcome.model_copy(update={"release": release})
        if not (run.home.run_folder(entry.run) / Outcome.file_name).exists():  # its run died before it told anyone
            outcome = outcome.model_copy(update={"status": "released"})
            write_record(run.home.run_folder(entry.run), outcome)
    return outcome


def skip() -> State:
    return Completed(name="Skipped", message="Another run of this spec is waiting, and will read the newest data.")


def conclude_audit(home: Home, run: str) -> State:
    passed = read_record(home.run_folder(run), Assessment).passed
    return _final_state(home, run, _outcome(home, run, "passed" if passed else "blocked"))


def _outcome(home: Home, judged: str, status: Status) -> Outcome:
    found, report = read_record(home.run_folder(judged), Assessment), home.run_folder(judged) / REPORT
    return Outcome(
        status=status,
        run=judged,
        report=report,
        checks=found.checks,
        loosened=found.loosened,
        purpose=found.purpose if found.passed else None,
        advice=found.advice.summary,
    )


def _announce(run: Run, outcome: Outcome) -> State:
    state = _final_state(run.home, run.name, outcome)
    notify(run.spec_file, outcome.run, outcome.status, outcome.blocked_by, KEPT * outcome.is_kept)
    return state


def _final_state(home: Home, run: str, outcome: Outcome) -> State:
    write_record(home.run_folder(run), outcome)
    show_outcome(outcome)
    if outcome.status == "blocked":
        drifts = [f"{one.name.removeprefix(DRIFT)}: {one.advice}" for one in outcome.checks if DRIFT in one.name]
        way_on = [*drifts, f"If that is real: synthgate accept {run} --reason TEXT."] if drifts else []
        verdict = " ".join([f"Blocked by {', '.join(outcome.blocked_by)}.", *way_on])
        return Failed(name=BLOCKED, message=f"{verdict} See {outcome.report}")
    messages = {
        "awaiting_sign_off": f"Read {outcome.report}, then: synthgate approve {outcome.run} --by NAME",
        "released": f"In {outcome.release}",
        "unchanged": f"The result of run {outcome.run} stands." + f" Since then, {KEPT}." * outcome.is_kept,
    }
    message = f"{loosened_notice(outcome.loosened)} {messages.get(outcome.status, '')}".strip()
    return Completed(name=STATE_NAMES[outcome.status], message=message or None)
