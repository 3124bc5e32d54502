import stat
from datetime import UTC, datetime, timedelta

import pytest

from synthgate.core.errors import InputError, SynthgateError
from synthgate.storage.vault.artifacts import obtain
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import Entry, append, read_ledger, tried


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


def entry(event="judged", name="town", data="d", candidate="c"):
    return Entry(event=event, run="r", name=name, data=data, candidate=candidate)


def test_the_vault_is_its_owners_alone_and_keeps_its_key(home, tmp_path):
    assert stat.S_IMODE(home.vault.stat().st_mode) == 0o700
    assert Home.open(home.root).secret("split") == home.secret("split") != Home.open(tmp_path / "other").secret("split")


def test_a_lost_key_is_not_silently_replaced(home):
    append(home, entry())
    (home.vault / "key").unlink()
    with pytest.raises(InputError, match="Restore it"):
        Home.open(home.root)


@pytest.mark.parametrize("harm", [lambda file: file.unlink(), lambda file: file.write_text("edited")])
def test_an_artifact_is_reused_until_it_is_harmed_or_its_inputs_change(home, harm):
    def get(setting):
        return obtain(home, "stage", [setting], lambda folder: (folder / "out").write_text("made"))

    assert [get(1).reused, get(1).reused, get(2).reused] == [False, True, False]
    harm(get(1).folder / "out")
    again = get(1)
    assert (again.reused, (again.folder / "out").read_text()) == (False, "made")


def test_a_stage_that_dies_leaves_nothing_to_reuse(home):
    def die(folder):
        (folder / "half").write_text("")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        obtain(home, "stage", [], die)
    assert not list(obtain(home, "stage", [], lambda folder: None).folder.iterdir())


@pytest.mark.parametrize(
    "alter", [lambda lines: lines[1:], lambda lines: [lines[0].replace("judged", "cleared"), *lines[1:]]]
)
def test_an_altered_ledger_is_noticed(home, alter):
    for _ in range(3):
        append(home, entry())
    assert len(read_ledger(home)) == 3
    home.ledger_file.write_text("".join(alter(home.ledger_file.read_text().splitlines(keepends=True))))
    with pytest.raises(SynthgateError, match="line 1: the ledger was altered"):
        read_ledger(home)


def test_tries_survive_a_new_name_and_a_touched_up_file(home):
    append(home, entry(candidate="first"))
    entries = read_ledger(home)
    assert tried(entries, "renamed", "d") == tried(entries, "town", "touched up") == {"first"}
    assert (tried(entries, "renamed", "touched up", ["d"]), tried(entries, "other", "strangers")) == ({"first"}, set())
    append(home, entry("released"))
    assert tried(read_ledger(home), "town", "next edition", ["d"]) == set()


def judged(data, days_ago, *blocked_by):
    when = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
    return entry(candidate=f"{data} {days_ago}").model_copy(
        update={"data": data, "time": when, "blocked_by": blocked_by}
    )


def test_tries_on_other_editions_lapse_so_that_blocked_months_lock_no_schedule_out():
    assert len(tried([judged(f"month {n}", 31 * n) for n in range(24, 0, -1)], "town", "this month")) == 5
    weeks = [judged(f"week {n}", 7 * n, *["tries"] * (n <= 17)) for n in range(27, 0, -1)]
    assert len(tried(weeks, "town", "this week")) == 8


def test_waiting_frees_no_candidate_that_was_seen_over_the_cap():
    shopping = [judged(f"edit {n}", 400, *["tries"] * (n >= 10)) for n in range(30)]
    assert [len(tried(shopping, "town", data)) for data in ("edit 25", "edit 3", "unseen")] == [30, 10, 0]


def test_a_ledger_that_is_older_than_a_blocked_run_is_noticed(home):
    append(home, entry())
    backup = {file: file.read_bytes() for file in home.vault.glob("ledger.*")}
    home.run_folder("r").mkdir(parents=True)
    append(home, entry(candidate="second"))
    for file, content in backup.items():
        file.write_bytes(content)
    with pytest.raises(SynthgateError, match="last entries were removed"):
        read_ledger(home)
