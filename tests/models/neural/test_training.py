import numpy as np
import pytest
import torch
from torch import nn

from synthgate.core.errors import InputError, SynthgateError
from synthgate.models.neural.training import TrainingPlan, hold_out, seeded, train
from synthgate.models.neural.weights import load_weights, save_weights


def fit_line(seed, plan, progress=lambda done, total: None):
    with seeded(np.random.default_rng(seed)):
        x, line = torch.randn(200, 1), nn.Linear(1, 1)
        train(line, lambda batch, _: (line(x[batch]) - 3 * x[batch] - 1).square().mean(), 200, plan, None, progress)
    return line


def test_it_finds_a_known_line_and_reports_progress():
    seen = []
    plan = TrainingPlan(300, 32, rate=0.1, warm_up=10, anneal=True, clip=1, average=0.9)
    line = fit_line(0, plan, lambda *counts: seen.append(counts))
    assert (line.weight.item(), line.bias.item()) == pytest.approx((3, 1), abs=0.01)
    assert seen[0] == (100, 300) and seen[-1] == (300, 300)


def test_the_seed_alone_decides_the_weights():
    before = torch.random.get_rng_state()
    first, again, other = (fit_line(seed, TrainingPlan(20, 32)).weight.item() for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(before, torch.random.get_rng_state())


def test_it_stops_early_and_keeps_the_weights_that_did_best_on_held_out_rows():
    line, steps = nn.Linear(1, 1), []
    nn.init.zeros_(line.bias)

    def towards_ten(_, step):
        steps.append(step)
        return (line.bias - 10).abs().sum()

    plan = TrainingPlan(1000, rate=0.1, validate_every=5, patience=2)
    kept = train(line, towards_ten, 10, plan, lambda: (line.bias - 2).abs().sum())
    assert (kept, len(steps)) == (20, 30)
    assert line.bias.item() == pytest.approx(2, abs=1e-3)


def test_rivals_each_follow_their_own_loss():
    leader, follower = nn.Linear(1, 1), nn.Linear(1, 1)
    nn.init.zeros_(leader.bias)
    nn.init.zeros_(follower.bias)
    losses = {
        leader: lambda *_: (leader.bias - 2).square().sum(),
        follower: lambda *_: (follower.bias + 2 * leader.bias - 3).square().sum(),
    }
    train(nn.ModuleList([leader, follower]), losses, 1, TrainingPlan(400, rate=0.1, anneal=True))
    assert (leader.bias.item(), follower.bias.item()) == pytest.approx((2, -1), abs=0.05)


def test_divergence_is_a_clear_error():
    with pytest.raises(SynthgateError, match="diverged at step .* learning rate"):
        fit_line(0, TrainingPlan(100, rate=1e30))


def test_held_out_rows_are_not_trained_on():
    training, held_out = hold_out(100, 0.1, np.random.default_rng(0))
    assert len(held_out) == 10 and sorted([*training.tolist(), *held_out.tolist()]) == list(range(100))


def test_a_household_is_held_out_whole():
    households = np.arange(300) % 100
    training, held_out = hold_out(300, 0.1, np.random.default_rng(0), households)
    assert len(held_out) == 30 and set(households[training]).isdisjoint(households[held_out])


def test_weights_come_back_and_a_wrong_file_is_refused(tmp_path):
    saved, loaded, path = nn.Linear(2, 3), nn.Linear(2, 3), tmp_path / "line.safetensors"
    save_weights(saved, path)
    load_weights(loaded, path)
    assert torch.equal(saved.weight, loaded.weight)
    with pytest.raises(InputError, match="Train it again"):
        load_weights(nn.Linear(3, 3), path)
    path.write_bytes(b"not safetensors")
    with pytest.raises(InputError, match="Train it again"):
        load_weights(loaded, path)
