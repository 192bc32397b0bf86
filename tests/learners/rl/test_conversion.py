"""`TrainedPolicy.from_sb3` gives the model's own policy, or refuses."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import congestion_env as ce
from learners import TrainedPolicy

sb3 = pytest.importorskip("stable_baselines3")
torch = pytest.importorskip("torch")
vec_env = sb3.common.vec_env
GAME = ce.load_game("braess", players=4)


def negated(env):
    return wrappers.TransformObservation(env, np.negative, env.observation_space)


def reordered(env):
    return wrappers.TransformAction(env, lambda action: 2 - action, env.action_space)


@pytest.mark.parametrize("wrap", [negated, reordered, wrappers.NormalizeObservation])
@pytest.mark.parametrize("named", [False, True])
def test_a_wrapper_that_changes_observations_or_actions_is_refused(wrap, named):
    env = ce.gym_env(GAME)
    model = sb3.A2C("MlpPolicy", wrap(env))
    with pytest.raises(ce.InputError, match="may change observations or actions"):
        TrainedPolicy.from_sb3(model, wrap(env) if named else env)


@pytest.mark.parametrize("make", [ce.sb3_vec_env, ce.gym_env])
@pytest.mark.parametrize("steps", [20, 100])
@pytest.mark.parametrize("kind", [sb3.A2C, sb3.DQN])
def test_a_loaded_model_is_refused_only_if_it_was_normalised(tmp_path, kind, steps, make):
    def loaded(env):
        options = {"buffer_size": 100} if kind is sb3.DQN else {}
        kind("MlpPolicy", env, seed=0, **options).learn(steps).save(tmp_path / "model")
        return kind.load(tmp_path / "model")

    env = make(GAME)
    assert TrainedPolicy.from_sb3(loaded(env), env).algorithm == kind.__name__.lower()
    normalised = vec_env.VecNormalize(
        vec_env.DummyVecEnv([lambda: env]) if make is ce.gym_env else env
    )
    for given in (env, normalised):
        with pytest.raises(ce.InputError, match="VecNormalize"):
            TrainedPolicy.from_sb3(loaded(normalised), given)


def test_a_model_that_masks_or_picks_its_own_actions_is_refused():
    class Masking(sb3.A2C):
        def predict(self, observation, action_masks=None, **options):
            return np.argmax(action_masks, axis=1), None

    class OwnPolicy(sb3.common.policies.ActorCriticPolicy):
        pass

    env = ce.sb3_vec_env(GAME)
    layered = sb3.A2C("MlpPolicy", env)
    layered.policy.mlp_extractor.policy_net.append(torch.nn.LayerNorm(64))
    for model in (Masking("MlpPolicy", env), sb3.A2C(OwnPolicy, env), layered):
        with pytest.raises(ce.InputError, match="only the plain MlpPolicy"):
            TrainedPolicy.from_sb3(model, env)


@pytest.mark.parametrize("other", [{"window": 2}, {"demand": 3}])
def test_an_environment_that_shows_something_else_is_refused(other):
    model = sb3.A2C("MlpPolicy", ce.sb3_vec_env(GAME))
    with pytest.raises(ce.InputError, match="other observations"):
        TrainedPolicy.from_sb3(model, ce.sb3_vec_env(GAME, **other))


def test_a_loaded_model_under_harmless_wrappers_gives_torchs_chances(tmp_path):
    env = wrappers.NormalizeReward(gymnasium.make("congestion/driver-v0", game=GAME))
    trained = sb3.A2C("MlpPolicy", env, seed=0, learning_rate=0.05).learn(20)
    trained.save(tmp_path / "model")
    first = torch.as_tensor(env.reset()[0][None])
    chances = trained.policy.get_distribution(first).distribution.probs.detach().numpy()
    for model in (trained, sb3.A2C.load(tmp_path / "model")):
        run = ce.simulate(GAME, TrainedPolicy.from_sb3(model, env), 1)
        assert run.strategies[0] == pytest.approx(chances[0], abs=1e-6)


def test_a_dqn_that_was_stopped_early_explores_as_much_as_it_did():
    env = ce.sb3_vec_env(GAME)
    model = sb3.DQN("MlpPolicy", env, buffer_size=10)
    model.exploration_rate = 0.6
    run = ce.simulate(GAME, TrainedPolicy.from_sb3(model, env), 1)
    assert sorted(run.strategies[0]) == pytest.approx([0.2, 0.2, 0.6])
