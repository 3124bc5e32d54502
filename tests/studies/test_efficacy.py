import numpy as np
import pytest

from synthgate.core.encoding import Field
from synthgate.studies.stasy.efficacy import efficacy, weighted_f1


def test_the_weighted_f1_favours_the_rare_class():
    truth, guess = np.array([0, 0, 0, 1]), np.zeros(4)
    assert weighted_f1(truth, guess) == pytest.approx(6 / 7 * 0.25 + 0 * 0.75)


@pytest.mark.parametrize(("levels", "name"), [(2, "f1"), (3, "f1"), (None, "r2")])
def test_real_rows_score_well_and_shuffled_ones_do_not(levels, name):
    rng = np.random.default_rng(0)
    x = rng.random(900)
    rows = np.column_stack([x, rng.choice([0, 1, np.nan], 900), np.floor(x * levels) if levels else x])
    fields = [Field("x"), Field("noise", levels=2), Field("y", levels=levels)]
    assert efficacy(rows[:600], rows[600:], fields, 2)[name] > 0.9
    assert efficacy(rng.permuted(rows[:600], axis=0), rows[600:], fields, 2)[name] < 0.7


def test_a_file_that_lost_the_rare_class_scores_zero():
    test = np.column_stack([np.arange(10.0), np.arange(10) > 7])
    scores = efficacy(test[:8], test, [Field("x"), Field("y", levels=2)], 1)
    assert (scores["f1"], scores["auroc"]) == (0, 0.5)


def test_a_class_that_training_lacks_keeps_the_other_classes_in_their_places():
    kind = np.arange(300.0) % 3
    rows, fields = np.column_stack([kind, kind]), [Field("x"), Field("y", levels=3)]
    assert efficacy(rows[kind > 0], rows[kind > 0], fields, 1)["f1"] > 0.8
