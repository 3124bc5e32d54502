import pytest

from synthgate.core.errors import InputError
from synthgate.schemas.spec.source import Source
from synthgate.storage.vault.arrival import Arrival, await_complete, fingerprint


def test_a_file_that_is_open_for_writing_is_not_complete(tmp_path):
    source = Source(path=tmp_path / "town.csv")
    with source.path.open("w"), pytest.raises(InputError, match="another program is writing it"):
        await_complete(source, 0, 0)
    with source.path.open():
        await_complete(source, 0, 0)


def test_a_new_file_of_a_pattern_is_a_change_and_a_touch_is_not(tmp_path):
    source = Source(path=tmp_path / "wave-*.csv")
    arrival = Arrival(source)
    assert not arrival.has_stood_still(0)
    (tmp_path / "wave-1.csv").write_text("a")
    assert (arrival.has_stood_still(60), arrival.has_stood_still(0)) == (False, True)
    before = fingerprint(source)
    (tmp_path / "wave-1.csv").touch()
    assert fingerprint(source) == before
    (tmp_path / "wave-2.csv").write_text("b")
    assert fingerprint(source) != before
