import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.measures.gate.assess import Split
from synthgate.measures.gate.union import Union
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.release.earlier import EarlierFit, EarlierRelease, Treatment
from synthgate.schemas.release.kinds import IMPUTED, PARTIAL, RECONSTRUCTED, SYNTHETIC
from synthgate.schemas.spec.policy import Policy

ROWS, ALL = 3000, {"age", "sex", "region", "job", "income"}
PSEUDONYMS = pl.Series(range(2 * ROWS))


def replacing(*names, among=ALL, rows="all"):
    return Treatment(keys={"age", "sex"}, kept=among - set(names), replaced=set(names), rows=rows)


def released(file, kind=SYNTHETIC, treatment=None, masking="", members=PSEUDONYMS.clear()):  # noqa: B008
    return EarlierRelease("earlier", kind, masking, treatment, set(file.columns), [EarlierFit(file, members)])


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        (replacing("age", "region"), replacing("age", "region"), "pass"),
        (replacing("age", among=ALL - {"job"}), replacing("age"), "pass"),
        (replacing("sex", "job"), replacing("age", "region"), "fail"),
        (replacing("age"), replacing("age", "region"), "fail"),
        (replacing("age", among=ALL - {"job"}), replacing("age", among=ALL - {"income"}), "fail"),
        (replacing("age", rows="risky"), replacing("age"), "fail"),
        (replacing("age"), None, "fail"),
    ],
)
def test_a_second_partial_file_may_show_no_real_cell_beside_the_firsts(town, town_columns, ours, theirs, verdict):
    table = town(10)
    union = Union([released(table, PARTIAL, theirs)], town_columns, ours, Policy())
    [check] = union.joined(Candidate([table], PARTIAL, np.arange(10), replaced=table))
    assert (check.name, check.verdict) == ("union_joined_rows", verdict)


def test_real_records_undo_a_partial_file_but_not_a_synthetic_one(town, town_columns):
    def verdicts(earlier, kind):
        union = Union([earlier], town_columns, replacing(), Policy())
        return [check.verdict for check in union.joined(Candidate([town(10)], kind))]

    assert verdicts(released(town(10), PARTIAL, replacing("age")), IMPUTED) == ["fail"]
    assert verdicts(released(town(10), IMPUTED, replacing(), "masks"), RECONSTRUCTED) == ["fail"]
    assert verdicts(released(town(10)), IMPUTED) == []


def test_the_keys_of_an_earlier_file_of_real_records_count_although_this_one_has_others(town, town_columns):
    columns = {name: column.model_copy(update={"role": None}) for name, column in town_columns.items()}
    ours, theirs = (Treatment(keys=keys, kept=ALL, replaced=set()) for keys in ({"sex"}, {"age", "region"}))
    union = Union([released(town(10), IMPUTED, theirs, "theirs")], columns, ours, Policy())
    assert [check.verdict for check in union.remasked("ours", town(ROWS))] == ["fail"]


def blocked_by(town, town_columns, earlier):
    union = Union([earlier], town_columns, replacing(), Policy())
    real = Dataset.flat(town(ROWS), town_columns)
    checks = union.stacked(Candidate([town(ROWS, 2)]), real, real.changed(town(ROWS, 1)), PSEUDONYMS, 1, 0)
    assert len({check.name for check in checks}) == len(checks) > 0
    return {check.name for check in checks if check.verdict != "pass"}


def test_copies_in_an_earlier_file_are_found_in_its_other_columns_and_types(town, town_columns):
    copy = town(ROWS).drop("job").with_columns(pl.col("region").cast(pl.Int8), pl.col("age").cast(pl.String))
    assert "union_exact_copies" in blocked_by(town, town_columns, released(copy.select(copy.columns[::-1])))


def test_files_that_share_only_coarse_columns_can_be_cleared(town, town_columns):
    assert not blocked_by(town, town_columns, released(town(ROWS, 3).select("sex", "schooling")))


def test_with_no_controls_left_the_union_blocks(town, town_columns):
    assert blocked_by(town, town_columns, released(town(ROWS, 3), members=PSEUDONYMS))


def test_a_carried_row_is_stacked_once_and_a_leak_that_updates_spread_thinly_adds_up(town, town_columns):
    """Each file drops the copies of the one before it and has its own, too few to block it."""
    real, fresh, size = Dataset.flat(town(ROWS), town_columns), iter(town(2 * ROWS, 2).iter_slices(300)), 12
    usual = real.rows.filter(pl.col("income").is_between(12_000, 24_000)).iter_slices(size)
    is_carried, files = np.arange(ROWS) >= 300, [town(ROWS, 3)]
    for _ in range(5):
        files.append(pl.concat([next(usual), next(fresh)[size:], files[0][300:]]))
    earlier = [
        EarlierRelease(str(n), SYNTHETIC, "", None, ALL, [EarlierFit(file, PSEUDONYMS[:ROWS], is_carried)], str(n - 1))
        for n, file in enumerate(files[:-1])
    ]

    def judged(releases):
        union = Union(releases, town_columns, replacing(), Policy(), updates=releases[-1].run)
        candidate = Candidate([files[-1]], carried=is_carried)
        checks = union.stacked(candidate, real, real.changed(town(ROWS, 1)), PSEUDONYMS, 1, 0)
        return {check.name: check for check in checks}

    few, every = judged(earlier[:1]), judged(earlier)
    assert (few["union_exact_copies"].verdict, every["union_exact_copies"].verdict) == ("pass", "fail")
    assert every["union_closest_record_share"].note == f"{ROWS + 5 * 300:,} rows"


def test_whoever_is_behind_a_carried_row_leaves_the_holdout_but_not_the_training_part(town, town_columns):
    seen, unseen = (Dataset.flat(town(3, seed), town_columns) for seed in (0, 1))
    split = Split(seen, unseen, [seen.rows, unseen.rows], PSEUDONYMS[:6]).without_controls(pl.Series([1, 4]))
    assert split.pseudonyms.to_list() == [0, 1, 2, 3, 5]
    assert split.holdout.rows.rows() == split.completed[1].rows() == unseen.rows[[0, 2]].rows()
