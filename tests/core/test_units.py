import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.schemas.spec.columns import Column

ID, ROWS = Column(type="integer", role="identifier"), np.arange(3000)
RNG = np.random.default_rng


def units_of(columns=None, **cells):
    return Dataset.flat(pl.DataFrame(cells), dict.fromkeys(cells, ID) | (columns or {}))


@pytest.mark.parametrize("order", [["visit", "person", "firm"], ["firm", "visit", "person"]])
def test_the_coarsest_id_is_the_unit_wherever_it_stands(order):
    cells = {"visit": ROWS, "person": ROWS // 3, "firm": ROWS // 12}
    assert (
        units_of(**{name: cells[name] for name in order}).describe_unit()
        == "The unit that is protected is firm: there are 250."
    )


def test_an_id_that_crosses_the_persons_is_named_and_does_not_divide_them():
    units = units_of(doctor=RNG(0).integers(0, 300, 3000), person=ROWS // 3)
    assert (units.unit.ids, units.unit.crossing, units.unit_count) == (("person",), ("doctor",), 1000)
    assert "doctor repeats across" in units.describe_unit()


def test_a_placeholder_or_a_stock_remark_makes_no_giant_unit():
    remarks = np.where(RNG(0).random(3000) < 0.3, "none", ROWS.astype(str))
    units = units_of({"remark": Column(type="text")}, remark=remarks, old_id=ROWS // 3 * (ROWS > 900), person=ROWS // 3)
    assert (units.unit.ids, units.unit_count) == (("person",), 1000)
    assert units_of({"remark": Column(type="text")}, remark=remarks).unit_count == 3000


@pytest.mark.parametrize(("size", "counts"), [(10, [300, 300]), (100, [30, 3000])])
def test_text_is_an_id_without_a_role_unless_it_is_dropped_and_too_coarse(size, counts):
    names = np.char.add("name ", (ROWS // size).astype(str))
    assert [
        units_of({"name": Column(type="text", drop=drop)}, name=names).unit_count for drop in (False, True)
    ] == counts


def test_too_few_units_are_refused_with_the_column_that_makes_them():
    with pytest.raises(InputError, match="40 rows or units .* The unit is school"):
        units_of(pupil=ROWS, school=ROWS % 40).require_units(250)
