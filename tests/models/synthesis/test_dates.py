from datetime import date

import numpy as np
import polars as pl
import pytest

N = 800
FIRST = np.datetime64("2020-01-01")


def days(rng):
    return FIRST + rng.integers(0, 900, N)


def working_day(dates):
    return np.busday_offset(dates, 0, roll="forward")


def at(dates, minutes):
    return (dates + minutes.astype("timedelta64[m]")).astype("datetime64[us]")


def blanked(dates, share, rng):
    return np.where(rng.random(N) < share, np.datetime64("NaT"), dates)


def between(table, start="start", end="end"):
    return (table[end] - table[start]).dt.total_days().drop_nulls()


def weekend(series):
    return (series.dt.weekday() > 5).mean()


@pytest.mark.parametrize("rules", [[], ["end >= start"]])
def test_a_stay_keeps_its_length_and_a_column_that_states_it(rules, synthesized, rng):
    start, stay = days(rng), rng.integers(0, 12, N)
    made, _ = synthesized({"end": start + stay, "start": start, "nights": stay}, {"end": {"rules": rules}})
    assert (between(made).min(), between(made).max()) == (0, 11)
    assert between(made).mean() == pytest.approx(5.5, abs=0.4)
    assert (between(made) == made["nights"]).all()


def test_a_chain_with_blanks_keeps_its_order(synthesized, rng):
    operated = (admitted := days(rng)) + rng.integers(0, 4, N)
    left = operated + rng.integers(0, 8, N)
    cells = {"in": blanked(admitted, 0.05, rng), "op": blanked(operated, 0.4, rng), "out": left}
    made, _ = synthesized(cells, method="cart")
    assert min(between(made, *pair).min() for pair in [("in", "op"), ("op", "out"), ("in", "out")]) == 0
    assert between(made, "in", "out").mean() == pytest.approx(5, abs=0.4)
    assert made.null_count().row(0) == pytest.approx((0.05 * N, 0.4 * N, 0), abs=0.05 * N)


def test_an_end_keeps_its_share_of_blanks_whatever_its_start(synthesized, rng):
    start = days(rng)
    made, _ = synthesized({"start": blanked(start, 0.5, rng), "end": blanked(start + rng.integers(0, 9, N), 0.1, rng)})
    assert made["end"].null_count() / N == pytest.approx(0.1, abs=0.04)


def test_both_ends_keep_to_weekdays_without_longer_stays(synthesized, rng):
    start = working_day(days(rng))
    end = working_day(start + rng.integers(0, 12, N))
    made, _ = synthesized({"start": start, "end": end})
    assert weekend(made["start"]) == weekend(made["end"]) == 0
    assert between(made).mean() == pytest.approx((end - start).astype(int).mean(), abs=0.4)


def test_a_quiet_weekend_stays_quiet(synthesized, rng):
    dates = days(rng)
    made, _ = synthesized({"day": np.where(rng.random(N) < 0.5, working_day(dates), dates)})
    assert weekend(made["day"]) == pytest.approx(1 / 7, abs=0.04)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_interviews_keep_office_hours_quarter_hours_and_their_length(zone, synthesized, rng):
    start = at(working_day(days(rng)), 15 * rng.integers(32, 68, N))
    cells = {"start": start, "end": at(start, rng.integers(10, 60, N))}
    made, _ = synthesized({name: pl.Series(times).dt.replace_time_zone(zone) for name, times in cells.items()})
    assert set(made["start"].dt.hour()) == set(range(8, 17))
    assert set(made["start"].dt.minute()) == {0, 15, 30, 45}
    assert set((made["end"] - made["start"]).dt.total_seconds()) <= set(range(600, 3600, 60))
    assert weekend(made["start"]) == 0


def test_discharges_keep_their_hours_and_follow_admission_on_the_same_day(synthesized, rng):
    start = at(dates := days(rng), rng.integers(0, 600, N) + rng.choice([0, 800], N))
    end = at(dates + rng.integers(0, 6, N), rng.integers(600, 1020, N))
    made, _ = synthesized({"start": start, "end": np.where(end < start, end + np.timedelta64(1, "D"), end)})
    assert set(made["end"].dt.hour()) == set(range(10, 17))
    assert (made["end"] >= made["start"]).all()


def test_a_shift_may_run_past_midnight(synthesized, rng):
    start = 60 * rng.choice([6, 14, 22], N) + 15 * rng.integers(0, 4, N)
    minutes = {"start": start, "end": (start + rng.choice([420, 480], N)) % 1440}
    made, _ = synthesized({name: pl.Series(cells * 60 * 10**9).cast(pl.Time) for name, cells in minutes.items()})
    assert set((made["end"] - made["start"]).dt.total_minutes() % 1440) == {420, 480}


def test_contracts_run_from_the_first_of_a_month_to_the_last_of_another(synthesized, rng):
    month = np.datetime64("2010-01") + rng.integers(0, 120, N)
    end = (month + rng.choice([1, 6, 12], N)).astype("datetime64[D]") - 1
    made, _ = synthesized({"start": month.astype("datetime64[D]"), "end": end})
    assert (made["start"].dt.day() == 1).all()
    assert (made["end"] == made["end"].dt.month_end()).all()
    assert set((between(made) / 30.4).round()) == {1, 6, 12}


def test_the_share_born_on_1_january_is_kept_and_age_follows(synthesized, rng):
    born = FIRST - rng.integers(7000, 25000, N)
    born = np.where(rng.random(N) < 0.25, born.astype("datetime64[Y]"), born)
    made, _ = synthesized({"born": born, "year": pl.Series(born).dt.year()})
    assert (made["born"].dt.ordinal_day() == 1).mean() == pytest.approx(0.25, abs=0.05)
    assert (made["year"] == made["born"].dt.year()).all()


def test_a_code_for_not_yet_is_no_duration(synthesized, rng):
    start, not_yet = working_day(days(rng)), date(9999, 12, 31)
    end = np.where(rng.random(N) < 0.3, np.datetime64(not_yet), start + rng.integers(1, 60, N))
    made, _ = synthesized({"start": start, "end": end})
    assert (made["end"] == not_yet).mean() == pytest.approx(0.3, abs=0.06)
    assert between(made.filter(pl.col("end") != not_yet)).max() < 60


def test_neither_a_long_stay_nor_a_date_at_the_edge_comes_back(synthesized, rng):
    start, stay = working_day(days(rng)), np.r_[rng.integers(0, 12, N - 2), 200, 300]
    start[:2] = FIRST - [30, 37]
    made, _ = synthesized({"start": start, "end": start + stay}, method="cart", rows=10 * N)
    assert between(made).max() < 200
    assert not set(made["start"]) & set(start[:2].tolist())
    assert not set(made["end"]) & set(np.sort(start + stay)[[0, 1, -1]].tolist())
