"""A table far longer than the attacks' sample: a few records that the sample misses must still be found."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.measures.gate.file_under_test import FileUnderTest, RealData
from synthgate.measures.risk import isolated_records, predicates, records, repeats
from synthgate.measures.risk.isolation import Isolation
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Analysis
from synthgate.schemas.spec.policy import Limits

ROWS = 30_000
COLUMNS = {name: Column(type="category" if name == "a" else "number") for name in "abcdef"}


def invent(rows, seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({"a": rng.integers(0, 5, rows)} | {name: rng.lognormal(size=rows) for name in "bcdef"})
    return table.with_columns(f=pl.when(pl.Series(rng.random(rows) > 0.2)).then("f"))


@pytest.fixture(scope="module")
def data():
    training = Dataset.flat(invent(ROWS, 0), COLUMNS)
    return RealData(training, training.changed(invent(ROWS // 4, 1)), Analysis(), (), 0)


@pytest.fixture(scope="module")
def real(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "MOST_MEMBERS", 1500)
        patch.setattr(records, "MOST_OTHERS", 1000)
        return data.encoded[0][0]


@pytest.fixture(scope="module")
def ranks(real):
    """Of the training records that are no targets, by a full search."""
    rows = np.setdiff1d(np.arange(ROWS), real.targets)
    found = np.full(ROWS, np.nan)
    found[rows] = Isolation(real).ranks_of(rows, real.to_training(real.space, rows)[:, 0], 1.0)
    return found


@pytest.fixture(scope="module")
def count_with(data, real):
    """The finding for a fresh sample with some encoded rows planted in it."""

    def count(planted):
        codes = real.encoding.decode(planted)["a"]
        table = pl.DataFrame(planted, list(COLUMNS), orient="row").fill_nan(None).with_columns(codes)
        file = FileUnderTest(Candidate([pl.concat([invent(ROWS, 2), table])]), data, [], Limits(), 1.645)
        search, copied = isolated_records.IsolatedRecords(file), repeats.repeated(real.rows, file.synthetic)
        return search.count(copied, search.distances_to_file(copied))

    return count


def blurred(rows):
    """No amount is left as it was, and the blanks are filled."""
    return np.nan_to_num(rows, nan=1.0) * [1, 1.0005, 0.9995, 1.0005, 0.9995, 1.0005]


def test_a_fresh_sample_gives_nothing_away(count_with, real):
    assert count_with(real.rows[:0]).estimate.high == 0


@pytest.mark.parametrize(
    ("disguise", "least", "most", "count"),
    [(np.copy, 0, 0.0015, 1), (blurred, 0, 0.0015, 1), (np.copy, 0.005, 0.02, 1), (blurred, 0.03, 0.1, 40)],
)
def test_a_few_copies_outside_the_sample_are_all_found(count_with, real, ranks, disguise, least, most, count):
    rows = np.flatnonzero((ranks >= least) & (ranks <= most))[:count]
    found = count_with(disguise(real.training[rows]))
    assert found.estimate.value > 0
    assert found.training == count


def test_an_isolated_copy_is_found_among_many_of_ordinary_records(count_with, real, ranks, monkeypatch):
    monkeypatch.setattr(isolated_records, "FIRST_BATCH", 1)
    rows = np.r_[np.flatnonzero(ranks > 0.2)[:12_000], np.flatnonzero(ranks <= 0.0015)[0]]
    assert count_with(real.training[rows]).estimate.value == 1


def test_the_count_stops_once_a_file_of_copies_is_blocked(count_with, real):
    found = count_with(real.training)
    assert found.estimate.low > 0
    assert found.note.startswith("at least")


@pytest.mark.parametrize("few_pairs", [0, 2000])
def test_copies_are_found_under_any_pattern_of_blanks(monkeypatch, few_pairs):
    monkeypatch.setattr(repeats, "FEW_PAIRS", few_pairs)
    rng = np.random.default_rng(0)
    real, synthetic = (rng.choice([0, 1, 2.5, np.nan], (600, 9)) for _ in range(2))
    expected = ((real[:, None] == synthetic) | np.isnan(real)[:, None]).all(axis=2).any(axis=1)
    assert 0.1 < expected.mean() < 0.9
    assert (repeats.repeated(real, synthetic) == expected).all()


def test_predicates_in_chunks_agree_with_trying_every_row(monkeypatch):
    monkeypatch.setattr(predicates, "ROWS_AT_ONCE", 128)
    rng = np.random.default_rng(0)
    own, other = (rng.integers(0, 7, (300, 5)).astype(float) for _ in range(2))
    other[rng.random(other.shape) < 0.1] = np.nan
    columns = rng.permuted(np.tile(np.arange(5), (200, 1)), axis=1)
    low = np.take_along_axis(own[:200], columns, axis=1)
    high = np.where(rng.random(low.shape) < 0.3, np.inf, low)

    def meets(rows):
        """(rows, predicates, conditions so far)"""
        return np.logical_and.accumulate((rows[:, columns] >= low) & (rows[:, columns] <= high), axis=2)

    grown, is_alone = predicates.Predicates(columns, low, high), meets(own).sum(axis=0) == 1
    lengths = grown.lengths_that_isolate(own)
    assert (lengths == np.where(is_alone.any(axis=1), is_alone.argmax(axis=1) + 1, 0)).all()
    met = meets(other)[:, np.arange(200), lengths - 1] & (lengths > 0)
    assert (grown.only_match(other, lengths) == np.where(met.sum(axis=0) == 1, met.argmax(axis=0), -1)).all()
