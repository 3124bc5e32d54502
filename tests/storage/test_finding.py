import shutil

import pytest

from synthgate.core.errors import InputError
from synthgate.storage.vault.finding import home_for, nearest_home, record_home
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import Entry, append


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for folder in ("specs", "first", "second"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path / "second")
    return tmp_path


def judge(root, spec, source=None):
    append(home := Home.open(root), Entry(event="judged", run="r", name="a", data="d", spec_file=str(spec)))
    if source:
        record_home(home, [spec, source])
    return root


def test_a_spec_or_its_source_leads_back_to_its_home_from_any_folder(desk):
    spec, source = desk / "specs" / "a.yaml", desk / "a.csv"
    assert home_for(spec, [source]) == desk / "second" / "synthgate-home"
    home = judge(desk / "first" / "synthgate-home", spec, source)
    assert home_for(spec, []) == home_for(desk / "copy.yaml", [source]) == home
    assert home_for(spec, [source], named=desk / "chosen") == desk / "chosen"
    Home.open(desk / "second" / "synthgate-home")
    assert home_for(spec, [source]) == home
    with pytest.raises(InputError, match="Name a home"):
        home_for(desk / "copy.yaml", [source])


@pytest.mark.parametrize("place", ["", "specs"])
def test_a_home_that_was_never_noted_is_found_above_or_beside_the_spec(desk, place):
    home = judge(desk / place / "synthgate-home", desk / "specs" / "a.yaml")
    assert home_for(desk / "specs" / "a.yaml", []) == home


def test_another_projects_home_above_is_consulted_but_not_taken_over(desk):
    home = judge(desk / "synthgate-home", desk / "other.yaml")
    assert (nearest_home(), home_for(desk / "specs" / "a.yaml", []).parent) == (home, desk / "second")


def test_a_home_that_is_gone_is_not_silently_replaced(desk):
    shutil.rmtree(judge(desk / "second" / "synthgate-home", desk / "a.yaml", desk / "a.csv"))
    with pytest.raises(InputError, match="which is gone"):
        home_for(desk / "a.yaml", [])
