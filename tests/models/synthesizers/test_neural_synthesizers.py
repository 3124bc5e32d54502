import numpy as np
import pytest
import torch

from synthgate.core.dataset import Dataset
from synthgate.core.encoding import Encoding, Field
from synthgate.core.errors import InputError, SynthgateError
from synthgate.measures.utility.moments import moment_errors
from synthgate.models.neural.autoencoder import Autoencoder
from synthgate.models.neural.features import Features
from synthgate.models.release import synthesis_method
from synthgate.models.synthesizers import find_synthesizer, stasy
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

TUNED = {
    "vae": {"name": "vae", "hidden": [64, 64], "batch_size": 128, "learning_rate": 5e-3, "prior_components": 6},
    "stasy": {"name": "stasy", "hidden": [48, 96], "batch_size": 128, "learning_rate": 1e-2, "sampling_steps": 12},
}
PAPER = {
    "paper vae": {"name": "vae", "preset": "paper"},
    "paper stasy": {"name": "stasy", "preset": "paper", "hidden": [16], "fine_tune_epochs": 2, "fine_tune_rows": 20},
}
tuned = pytest.mark.parametrize("method", TUNED.values(), ids=TUNED)
every = pytest.mark.parametrize("method", (TUNED | PAPER).values(), ids=TUNED | PAPER)


def rng(seed=0):
    return np.random.default_rng(seed)


def build(fields, method, **settings):
    kind, checked = find_synthesizer(Method.model_validate(method | settings))
    return kind(fields, checked)


def fitted(rows, fields, method, seed=0, **settings):
    model = build(fields, method, **settings)
    model.fit(rows, rng(seed))
    return model


@pytest.fixture(scope="module")
def people(town, town_columns):
    encoding = Encoding.fit(town(1500), town_columns)
    return encoding.encode(town(1500)), encoding.fields


@tuned
def test_it_learns_shares_tails_correlations_and_blanks_that_go_together(people, method):
    rows, fields = people
    made = fitted(rows, fields, method, max_steps=800).sample(6000, rng())
    errors = moment_errors(rows, made, fields)
    assert errors["maem"] < 0.02 and errors["maec"] < 0.05
    assert np.isnan(made).mean(axis=0) == pytest.approx(np.isnan(rows).mean(axis=0), abs=0.025)
    assert (made[:, 5] == 40).mean() == pytest.approx((rows[:, 5] == 40).mean(), abs=0.03)
    assert np.nanquantile(made[:, 6], 0.99) == pytest.approx(np.nanquantile(rows[:, 6], 0.99), rel=0.1)
    assert (np.isnan(made[:, 4]) == np.isnan(made[:, 6])).mean() > 0.94


@every
def test_the_seed_fixes_the_rows_and_a_restored_model_gives_the_same(people, method, tmp_path):
    rows, fields = people[0][:150], people[1]
    first, again = (fitted(rows, fields, method, max_steps=10) for _ in range(2))
    first.save(tmp_path)
    restored = build(fields, method)
    restored.restore(tmp_path)
    made = first.sample(20, rng(1))
    assert made.tobytes() == again.sample(20, rng(1)).tobytes() == restored.sample(20, rng(1)).tobytes()
    assert made.tobytes() != first.sample(20, rng(2)).tobytes()
    assert {path.name for path in tmp_path.iterdir()} == {"features.json", "network.safetensors"}


@every
@pytest.mark.parametrize("columns", [[1, 2], [7], [1]], ids=["categories", "a number", "a category"])
def test_narrow_tables(people, method, columns):
    rows, fields = people[0][:60, columns], [people[1][j] for j in columns]
    made = fitted(rows, fields, method, max_steps=3).sample(30, rng())
    assert made.shape == (30, len(columns)) and rows.min() <= made.min() and made.max() <= rows.max()


@every
def test_a_table_with_nothing_to_learn(method, tmp_path):
    rows, fields = np.tile([3.0, np.nan], (50, 1)), [Field("constant"), Field("empty", levels=0)]
    fitted(rows, fields, method).save(tmp_path)
    restored = build(fields, method)
    restored.restore(tmp_path)
    assert np.array_equal(restored.sample(50, rng()), rows, equal_nan=True)


@every
@pytest.mark.parametrize("rate", [30, 1e12])
def test_a_run_that_diverges_is_an_error(people, method, rate):
    with pytest.raises(SynthgateError, match="diverged.*learning rate"):
        fitted(*people, method, max_steps=60, learning_rate=rate)


def test_the_command_leaves_no_file_when_training_diverges(town, command, tmp_path):
    town(200).select("height", "weight").write_csv(tmp_path / "town.csv")
    (tmp_path / "spec.yaml").write_text(
        "name: town\nsource: {path: town.csv}\ncolumns: {height: {type: number}, weight: {type: number}}\n"
        "synthesis: {methods: [{name: vae, learning_rate: 1000}]}\n"
    )
    done = command("synthesize", "town.csv", "-o", "out.csv", "--spec", "spec.yaml", cwd=tmp_path)
    assert done.returncode and "diverged" in done.stderr and "Traceback" not in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"town.csv", "spec.yaml"}


def test_reconstructed_rows_are_linked_to_the_real_rows_that_they_resemble(town, town_columns):
    method = Method.model_validate(TUNED["vae"] | {"output": "reconstructed", "max_steps": 300})
    model = synthesis_method(method, Synthesis())
    model.fit(Dataset.flat(town(600), town_columns), rng())
    candidate = model.generate(rng())
    assert candidate.kind.name == "row_linked"
    assert np.corrcoef(candidate.tables[0]["age"], town(600)["age"].gather(candidate.link))[0, 1] > 0.5


def test_the_papers_loss_is_cross_entropy_summed_over_columns_plus_kl():
    rows = rng().random((30, 4))
    network = Autoencoder(Features.fit(rows, [Field(name) for name in "abcd"], "min_max"), [8], 3, False, 1)
    for weight in network.parameters():
        torch.nn.init.zeros_(weight)
    with torch.no_grad():
        network.encoder.layers[-1].bias[:3] = 2  # mu = 2 and sigma = 1, while every output is one half
    loss = network.loss(torch.tensor(rows).float(), torch.ones(30, 4, dtype=torch.bool), kl_weight=1)
    assert loss.item() == pytest.approx(4 * np.log(2) + 3 * 0.5 * 2**2)


def test_fine_tuning_takes_the_less_likely_half_and_then_rows_whose_likelihood_fell(people, monkeypatch):
    rows, fields, taken = people[0][:200, 7:], people[1][7:], []
    model = fitted(rows, fields, PAPER["paper stasy"], max_steps=5, fine_tune_epochs=9, fine_tune_rows=4)
    likelihoods = iter(torch.tensor([[1.0, 4, 2, 3], [5, 3, 1.95, 3], [1, 4, 2, 3]]))
    monkeypatch.setattr(stasy, "log_likelihood", lambda *_: next(likelihoods))
    monkeypatch.setattr(stasy, "train", lambda network, loss, chosen, schedule: taken.append(chosen.tolist()))
    model.fine_tune(rows, rng())
    assert taken == [[0, 2], [1]]


def test_likely_rows_score_higher_than_rows_that_break_the_correlation(people):
    rows, fields = people[0][:500, 7:], people[1][7:]
    model = fitted(rows, fields, TUNED["stasy"], max_steps=100, probes=2, match_margins=False)
    real, shuffled = (model.log_likelihood(part[:100], rng()) for part in (rows, rng().permuted(rows, axis=0)))
    assert real.mean() > shuffled.mean() + 1


def test_a_key_that_is_given_beats_the_preset():
    settings = build([], PAPER["paper vae"], latent=3).settings
    assert (settings.latent, settings.hidden, settings.batch_size, settings.epochs) == (3, [64], 20, 200)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"sde": "sub_vp", "sampler": "ancestral"}, "no ancestral sampler"),
        ({"corrector": True}, "needs a predictor"),
        ({"sde": "vp", "sampler": "reverse", "sampling_steps": 10}, "more sampling_steps"),
        ({"sigma_min": 50}, "must be below"),
        ({"alpha0": 0.2}, "Did you mean alpha_0"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, advice):
    with pytest.raises(InputError, match=advice):
        build([], {"name": "stasy"}, **settings)
