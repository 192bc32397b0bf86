"""`batch_env` against a brute-force replay, and against the other environments."""

import copy
import gc
import pickle
import tracemalloc

import numpy as np
import pytest

import congestion_env as ce
from learners import EXP3, Hedge

GAMES = {
    "crowd": ce.load_game("braess", players=12),
    "few": ce.load_game("grid", rows=3, columns=3, players=14),
    "city": ce.load_game("grid", rows=3, columns=3, players=300),
    "populations": ce.load_game("grid", rows=3, columns=3, populations=2),
    "curved": ce.load_game(
        "parallel_links", costs=[ce.BPR(1, 2, power=2.5), np.exp], weights=[1, 2, 2]
    ),
}
REWARDS = ["selfish", "team", "social", "difference"]
OBSERVED = ("action", "cost", "costs", "routes", "mask")


def random_actions(env, random):
    shape = env.copies, env.agents
    return (
        random.integers(env.routes, size=shape)
        if env.game.atomic
        else random.random((*shape, env.routes))
    )


def replay(game, actions, tolls=0.0, factor=1.0):
    """Each agent's cost, demand, and what social cost would be without it; and social cost."""
    routes, own = ce.route_set(game), np.zeros((game.agents, game.links))
    for agent, (pair, action) in enumerate(zip(game.agent_pairs, actions, strict=True)):
        count = len(routes[pair])
        shares = (
            np.eye(count)[action % count] if game.atomic else action[:count] / action[:count].sum()
        )
        for route, share in zip(routes[pair], shares, strict=True):
            own[agent, list(route)] += share
    weights = factor * game.agent_weights
    loads = weights @ own
    without = [
        game.costs.social_cost(np.delete(weights, a) @ np.delete(own, a, 0))
        for a in range(game.agents)
    ]
    return (
        own @ (game.costs(loads) + tolls),
        weights,
        np.array(without),
        game.costs.social_cost(loads),
    )


def expected_rewards(name, paid, weights, without, social):
    return -{
        "selfish": paid,
        "team": np.average(paid, weights=weights) + 0 * paid,
        "social": social / weights.sum() + 0 * paid,
        "difference": (social - without) / weights,
    }[name]


@pytest.mark.parametrize("copies", [1, 9])
@pytest.mark.parametrize("reward", REWARDS)
@pytest.mark.parametrize("name", GAMES)
def test_every_reward_equals_a_replay(name, reward, copies):
    game, random = GAMES[name], np.random.default_rng(0)
    tolls = random.random(game.links)
    scenarios = [ce.Scenario(tolls=tolls * k, demand=1 + k / 9) for k in range(copies)]
    env = ce.batch_env(game, copies, reward=reward, reward_scale=2)
    env.reset(seed=0, options={"scenario": scenarios})
    for _ in range(2):
        actions = random_actions(env, random)
        rewards = env.step(actions)[1]
    for k in {0, copies - 1}:
        replayed = replay(game, actions[k], tolls * k, 1 + k / 9)
        assert 2 * rewards[k] == pytest.approx(expected_rewards(reward, *replayed), rel=1e-9)


@pytest.mark.parametrize("reward", REWARDS)
def test_rewards_among_others_count_whom_they_should(reward):
    # The others all take the bridge. Here, routes 0 and 1 are the outer ones.
    game = ce.load_game("braess", players=10)
    bridge = ce.route_set(game)[0].index((0, 4, 3))
    env = ce.batch_env(
        game,
        2,
        others=ce.load_learner("shortest_route"),
        steered=[7, 2, 4],
        reward=reward,
        reward_scale=1,
    )
    env.reset(seed=0)
    actions = np.full(10, bridge)
    actions[[7, 2, 4]] = 0, 1, 2
    paid, weights, without, social = replay(game, actions)
    expected = expected_rewards(reward, paid, weights, without, social)[[7, 2, 4]]
    expected = np.full(3, -paid[[7, 2, 4]].mean()) if reward == "team" else expected
    assert env.step([[0, 1, 2]] * 2)[1][1] == pytest.approx(expected)


def test_a_reward_can_be_a_function_of_the_round():
    def fair(played):
        assert played.link_loads.shape == played.tolls.shape == (2, 2)
        return played.actions - np.ptp(played.costs, axis=1, keepdims=True) + played.round

    env = ce.batch_env("two_links", 2, weights=[1, 1, 1], reward=fair, reward_scale=1)
    env.reset(seed=0)
    assert env.step([[0, 0, 1], [1, 1, 1]])[1].tolist() == [[-0.5, -0.5, 0.5], [1, 1, 1]]
    env = ce.batch_env(players=3, reward=lambda played: [1, 2])
    env.reset()
    with pytest.raises(ce.InputError, match="for each copy"):
        env.step([[0, 0, 0]])


@pytest.mark.parametrize("reward", [*REWARDS, lambda played: played.costs])
def test_noise_and_delay_apply_to_every_reward(reward):
    def rewards(**options):
        env = ce.batch_env(GAMES["crowd"], 100, reward=reward, reward_scale=2, **options)
        env.reset(seed=0)
        random = np.random.default_rng(0)
        return np.array([env.step(random_actions(env, random))[1] for _ in range(6)])

    true, late = rewards(), rewards(delay=2)
    assert not late[:2].any()
    assert late[2:] == pytest.approx(true[:-2])
    errors = rewards(noise=0.5) - true
    assert (errors.mean(), errors.std(axis=2, ddof=1).mean()) == pytest.approx((0, 0.25), abs=0.015)


OPTIONS = [
    {},
    {"reward": "difference", "feedback": "observed", "window": 2},
    {"reward": "team", "noise": 0.1, "delay": 1},
    {"others": Hedge(), "steered": 0.4, "warm_up": 5, "reward": "social"},
    {
        "others": Hedge(),
        "scenario": lambda rng: ce.Scenario(demand={int(rng.integers(1, 4)): rng.uniform(0.5, 2)}),
    },
    {"scenario": [None, ce.Scenario(capacity={2: {0: 0}, 4: {}}), ce.Scenario(tolls="marginal")]},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda each: "+".join(each))
@pytest.mark.parametrize("name", ["crowd", "city", "populations"])
def test_a_batched_episode_equals_the_pettingzoo_one(name, options):
    options = {
        "observe": OBSERVED,
        "reward_scale": 3,
        "metrics": ["regret", "cost_ratio", "nash_gap"],
    } | options
    batch = ce.batch_env(GAMES[name], 9, max_cycles=5, **options)
    lone, random = ce.parallel_env(GAMES[name], 5, **options), np.random.default_rng(0)
    for k in range(9):
        seen, own = batch.reset(seed=10)[0], lone.reset(seed=10 + k)[0]
        while lone.agents:
            assert np.array_equal(seen[k], list(own.values()))
            assert np.array_equal(batch.action_masks()[k], list(lone.action_masks().values()))
            actions = random_actions(batch, random)
            own, paid, _, ended, infos = lone.step(dict(zip(lone.agents, actions[k], strict=True)))
            seen, rewards, terminated, truncated, info = batch.step(actions)
            assert rewards[k].tolist() == list(paid.values())
            assert truncated[k].tolist() == list(ended.values())
            assert not terminated.any()
            assert batch.state()[k] == pytest.approx(lone.state())
        figures = {key: values[k] for key, values in info["metrics"].items()}
        assert figures == pytest.approx(infos[lone.possible_agents[-1]]["metrics"], rel=1e-12)


@pytest.mark.parametrize("feedback", ["full", "observed", "semi_bandit", "bandit"])
@pytest.mark.parametrize("players", [4, 40])
def test_observations_are_the_plain_ones_squashed(feedback, players):
    game, random = ce.load_game("braess", players=players), np.random.default_rng(0)
    batch, plain = (
        ce.batch_env(game, 20, feedback=feedback),
        ce.parallel_env(game, feedback=feedback),
    )
    batch.reset(seed=0), plain.reset(seed=0)
    actions = random_actions(batch, random)
    told = np.array(list(plain.step(dict(zip(plain.agents, actions[-1], strict=True)))[0].values()))
    scale = 14 / 9  # two thirds of uniform play are on each link that costs its load
    expected = np.hstack([told[:, 3:6], told[:, 6:] / (told[:, 6:] + scale)])
    assert batch.step(actions)[0][-1] == pytest.approx(expected)


def test_the_features_of_routes_and_links_are_as_defined():
    game = ce.load_game("parallel_links", slopes=[1, 1, 0], intercepts=[1, 2, 4], weights=[1, 1])
    env = ce.batch_env(
        game, observe="routes", reward_scale=1, scenario=ce.Scenario(capacity=[1, 1, 0])
    )
    first = env.route_features(env.reset(seed=0)[0])[0, 0]
    assert first.tolist() == [[1, 0, 0, 0, 0, 0], [1, 0, 0.5, 0, 0, 0], [0] * 6]
    # Alone on the second link a player pays 3, and on the first it would have paid 3 too.
    features = env.route_features(env.step([[0, 1]])[0])[0]
    assert features[1] == pytest.approx(
        np.array([[1, 0, 0, 2 / 3, 0, 0], [1, 1, 0.5, 1 / 3, 0, 0], [0] * 6])
    )
    # The other pays 2, and would have paid 4.
    assert features[0, 1] == pytest.approx([1, 0, 0.5, 0.5, -2 / 2.2, 2 / 2.2])
    expected = [[1, 0.5, 0.5, 2 / 3], [1, 0.5, 1 / 3, 0.75], [0, 0, 0, 0.8]]
    assert env.link_features()[0] == pytest.approx(np.array(expected))
    assert np.array_equal(env.incidence, [np.eye(3)])


def test_each_pairs_first_features_are_of_its_own_routes():
    links = [("a", "b", time) for time in (1, 3)] + [("b", "c", time) for time in (2, 4, 8)]
    env = ce.batch_env(ce.network_game(links, {("a", "b"): 1, ("b", "c"): 1}), observe="routes")
    detours = env.route_features(env.reset()[0])[0, :, :, 2]
    assert detours == pytest.approx(np.array([[0, 2 / 3, 0], [0, 1 / 2, 3 / 4]]))


def test_route_features_have_no_unit():
    def seen(unit):
        links = [("a", "b", ce.BPR(unit * t, 3 * unit**2)) for t in (1, 2, 3)]
        env = ce.batch_env(
            ce.network_game(links, {("a", "b"): 9 * unit**2}, players=6), observe="routes"
        )
        env.reset(seed=0)
        return env.step([[0, 0, 0, 1, 1, 2]])[0]

    assert seen(1000) == pytest.approx(seen(1), abs=1e-6)


def test_the_default_observation_does_not_grow_with_the_pairs():
    few, many = (ce.load_game("grid", pairs=pairs, routes=3, players=200) for pairs in (2, 100))
    assert ce.batch_env(few).observation_space == ce.batch_env(many).observation_space
    assert ce.sb3_vec_env(many).observation_space.shape == (3 + 1 + 3 + 3 * 6,)
    assert ce.parallel_env(many, window=1).observation_space("driver_0").shape == (3 + 1 + 3 + 100,)


def test_by_default_the_equilibriums_cost_makes_a_reward_of_minus_one():
    env = ce.batch_env("braess", players=5)
    env.reset()
    bridge = ce.route_set(env.game)[0].index((0, 4, 3))
    assert env.step([[bridge] * 5])[1] == pytest.approx(-np.ones((1, 5)))


@pytest.mark.parametrize("bad", [-1, 3, 2**40, 0.5, None])
def test_a_bad_action_is_refused_and_changes_nothing(bad):
    env = ce.batch_env("braess", 20, players=4, max_cycles=1)
    env.reset(seed=0)
    actions = np.zeros((20, 4), int).tolist()
    actions[17][2] = bad
    with pytest.raises(ce.InputError, match=r"agent 2 in copy 17|expected 20 × 4"):
        env.step(actions)
    assert env.step(np.zeros((20, 4), np.int8))[3].all()
    with pytest.raises(ce.InputError, match="reset"):
        env.step(np.zeros((20, 4), int))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "options",
    [{}, {"reward": "difference", "others": EXP3(), "warm_up": 3, "delay": 1}, OPTIONS[-1]],
)
def test_a_copy_made_in_mid_episode_plays_on_alike(clone, options):
    env, random = ce.batch_env(GAMES["crowd"], 8, **options), np.random.default_rng(0)
    env.reset(seed=0)
    env.step(random_actions(env, random))
    other = clone(env)
    for actions in (random_actions(env, random) for _ in range(3)):
        np.testing.assert_equal(other.step(actions), env.step(actions))
    np.testing.assert_equal(other.reset(), env.reset())


def test_what_a_step_returned_is_never_overwritten():
    env = ce.batch_env(GAMES["crowd"], 8, window=2, dict_observations=True)
    env.reset(seed=0)
    first = env.step(np.zeros((8, 12), int))
    kept = copy.deepcopy(first)
    env.step(np.ones((8, 12), int)), env.reset()
    np.testing.assert_equal(first, kept)


@pytest.mark.parametrize("scenario", [None, lambda rng: ce.Scenario(demand=rng.uniform(1, 2))])
def test_memory_is_flat_over_resets(scenario):
    env = ce.batch_env("braess", 4, players=500, others=Hedge(), warm_up=2, scenario=scenario)

    def used_after(resets):
        for _ in range(resets):
            env.reset()
            env.step(np.zeros((4, 250), int))
        assert gc.collect() == 0  # no episode waits in a cycle of references
        return tracemalloc.get_traced_memory()[0]

    env.reset(), env.step(np.zeros((4, 250), int)), gc.collect()
    tracemalloc.start()
    before, after = used_after(5), used_after(60)
    tracemalloc.stop()
    assert after < before + 100_000
