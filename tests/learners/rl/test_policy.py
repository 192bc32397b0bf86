import json
import subprocess
import sys

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch

import congestion_env as ce
from learners import PPO, Hedge, TrainedPolicy

COSTS = [ce.Affine(slope, 0.1) for slope in (1, 2, 3, 4)]
GAME = ce.resource_game(COSTS, [[{0}, {1, 2}, {3}], [{1}, {0, 3}]])


def converted(kind, env):
    """An untrained model whose output depends strongly on what it sees, and its policy."""
    model = kind("MlpPolicy", env, seed=0, **({"buffer_size": 10} if kind is sb3.DQN else {}))
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    model.exploration_rate = 0.05  # a DQN's, as at the end of training
    return model, TrainedPolicy.from_sb3(model, env)


@pytest.mark.parametrize("feedback", ["full", "observed", "semi_bandit", "bandit"])
@pytest.mark.parametrize("kind", [sb3.A2C, sb3.DQN])
def test_as_a_learner_a_policy_gives_the_chances_that_torch_gives_in_training(kind, feedback):
    game, options = GAME.replace(players=4), {"feedback": feedback, "noise": 0.2, "delay": 1}
    env = ce.sb3_vec_env(game, window=2, **options)
    model, policy = converted(kind, env)
    parallel = ce.parallel_env(game, **options)
    players = ce.Policy(parallel, policy, seed=3)
    parallel.reset(seed=3), env.seed(3)
    seen = env.reset()
    for _ in range(6):
        actions = players.act()
        players.learn(*parallel.step(actions)[:2])
        last, seen = torch.as_tensor(seen), env.step(np.array([*actions.values()]))[0]
    if kind is sb3.DQN:
        chances = 0.95 * np.eye(3)[model.q_net(last).argmax(dim=1)] + 0.05 / 3
    else:
        chances = model.policy.get_distribution(last).distribution.probs.detach().numpy()
    chances[2:] = chances[2:] @ [[1, 0, 0], [0, 1, 0], [1, 0, 0]]  # the second pair has two routes
    run = ce.simulate(game, policy, 6, seed=3, **options)
    assert run.strategies == pytest.approx(chances, abs=1e-5)


def test_populations_sample_the_gaussian_that_torch_does():
    game = ce.load_game("braess", populations=4000)
    env = ce.sb3_vec_env(game)
    model, policy = converted(sb3.A2C, env)
    seen = env.reset()
    for _ in range(2):
        seen = env.step(model.predict(seen)[0])[0]
    shares = ce.simulate(game, policy, 2).strategies
    assert shares.mean(axis=0) == pytest.approx(seen[:, :3].mean(axis=0), abs=0.025)
    assert shares.std(axis=0) == pytest.approx(seen[:, :3].std(axis=0), abs=0.025)


@pytest.fixture(scope="module")
def policy():
    return PPO(steps=1, shared=False, window=2).tuned(GAME.replace(players=4))


def test_a_saved_policy_plays_as_before_and_mixes_with_hedge(policy, tmp_path):
    policy.save(tmp_path)
    game, loaded = GAME.replace(players=30), ce.load_learner(str(tmp_path))
    first, second = (ce.simulate(game, ce.Mix([each, Hedge()]), 20) for each in (policy, loaded))
    assert np.array_equal(first.link_loads, second.link_loads)
    with pytest.raises(ce.InputError, match="already exists"):
        policy.save(tmp_path)


def test_a_saved_policy_is_loaded_and_listed_without_torch(policy, tmp_path):
    policy.save(tmp_path)
    script = f"""
import sys, congestion_env as ce, learners
from congestion_env.cli import main
main(["list"], standalone_mode=False)
game = ce.resource_game([1, 2, 3], [[{{0}}, {{1}}, {{2}}], [{{0}}, {{1}}]], players=4)
ce.simulate(game, ce.load_learner({str(tmp_path)!r}), 3, metrics=[])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("game", "cause"),
    [(GAME, "give the game players"), (ce.load_game("braess", players=4), "other pairs")],
)
def test_a_policy_refuses_a_game_of_another_shape(policy, game, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.simulate(game, policy)


def edited(**changes):
    def edit(folder):
        header = json.loads((folder / "policy.json").read_text())
        (folder / "policy.json").write_text(json.dumps(header | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (edited(version=3), "version 3"),
        (edited(algorithm="hedge"), "does not load"),
        (edited(pairs=None), "does not fit"),
        (lambda folder: (folder / "policy.json").write_text("{"), "not a saved policy"),
        (lambda folder: (folder / "weights.npz").unlink(), "cannot be loaded"),
        (lambda folder: (folder / "weights.npz").write_bytes(b"PK\3\4"), "cannot be loaded"),
        (lambda folder: np.savez(folder / "weights.npz", spread=[{}]), "allow_pickle"),
    ],
)
def test_a_damaged_policy_is_refused_with_its_cause(policy, tmp_path, damage, cause):
    policy.save(tmp_path)
    damage(tmp_path)
    with pytest.raises(ce.InputError, match=cause):
        ce.load_learner(str(tmp_path))
