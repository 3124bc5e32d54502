import lightgbm as lgb
import numpy as np

from synthgate.core.boosting import REPRODUCIBLE, EarlyStopping, boost, dataset, predict

INPUTS, NOISE = np.split(np.random.default_rng(0).normal(size=(1000, 4)), [3], axis=1)


def halves(labels):
    data = dataset(INPUTS, labels, [], {"learning_rate": 0.3})
    return data.subset(list(range(500))), data.subset(list(range(500, 1000)))


def test_early_stopping_keeps_the_rounds_that_lightgbms_own_does():
    labels = INPUTS[:, 0] + NOISE[:, 0]
    training, validation = halves(labels)
    ours = boost(training, 100, EarlyStopping(validation, 5))
    training, validation = halves(labels)
    callbacks = [lgb.early_stopping(5, verbose=False)]
    theirs = lgb.train(REPRODUCIBLE | {"learning_rate": 0.3}, training, 100, [validation], callbacks=callbacks)
    assert 1 < ours.best_iteration == theirs.best_iteration < 95
    assert np.allclose(predict(ours, INPUTS), theirs.predict(INPUTS))


def test_a_penalty_on_the_generalisation_gap_stops_sooner():
    rounds = []
    for penalty in (0, 5):
        training, validation = halves(INPUTS[:, 0] + NOISE[:, 0])
        rounds.append(boost(training, 100, EarlyStopping(validation, 5, gap_penalty=penalty)).best_iteration)
    assert rounds[1] < rounds[0]
