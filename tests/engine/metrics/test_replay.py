"""Rewards, feedback and metrics against a replay that moves one player at a time."""

import numpy as np
import pytest

import congestion_env as ce

GAMES = {
    "braess": lambda: ce.load_game("braess", players=7),
    "crowded": lambda: ce.load_game("braess", players=70),
    "weighted": lambda: ce.load_game("braess", k=2, weights=[0.1, 0.1, 0.5, 0.3]),
    "city": lambda: ce.load_game("grid", rows=3, columns=3, pairs=4, players=9, routes="all"),
    "tables": lambda: ce.resource_game(
        [ce.Table([1, 4, 5]), ce.Table([2, 2, 9]), ce.Table([0, 3])],
        [[{0, 1}, {2}], [{0}, {1}, {1, 2}], [{0, 1}]],
        players=3,
    ),
}


def costs_of(game, routes):
    """Each player's cost, and the loads, when the players take ``routes``."""
    loads = np.zeros(game.links)
    for route, weight in zip(routes, game.agent_weights, strict=True):
        loads[list(route)] += weight
    link_costs = game.costs(loads)
    return np.array([link_costs[list(route)].sum() for route in routes]), loads


@pytest.mark.parametrize("feedback", ["full", "observed", "bandit"])
@pytest.mark.parametrize("name", GAMES)
def test_atomic_play_matches_a_brute_force_replay(name, feedback):
    game, rounds, random = GAMES[name](), 12, np.random.default_rng(0)
    env = ce.with_metrics(ce.parallel_env(game, rounds, feedback=feedback))
    menus, weights = [ce.route_set(game)[pair] for pair in game.agent_pairs], game.agent_weights
    most, regrets, history = max(map(len, menus)), [0] * len(menus), []
    env.reset()
    while env.agents:
        picks = [random.integers(len(menu)) for menu in menus]
        routes = [menu[pick] for menu, pick in zip(menus, picks, strict=True)]
        observations, rewards, *_ = env.step(dict(zip(env.agents, picks, strict=True)))
        paid, loads = costs_of(game, routes)
        history.append((picks, paid, loads / game.total_demand))
        assert list(rewards.values()) == pytest.approx(-paid)
        best = []
        for i, (menu, seen) in enumerate(zip(menus, observations.values(), strict=True)):
            moves = [[*routes[:i], other, *routes[i + 1 :]] for other in menu]
            instead = np.array([costs_of(game, move)[0][i] for move in moves])
            regrets[i] += paid[i] - instead
            best.append(instead.min())
            as_they_were = [game.costs(loads)[list(route)].sum() for route in menu]
            told = {"full": instead, "observed": as_they_were, "bandit": []}[feedback]
            assert seen[2 * most + 1 :][: len(menu)] == pytest.approx(told)
            assert seen[most : 2 * most].tolist() == np.eye(most)[picks[i]].tolist()

    expected = np.array([each.max() for each in regrets]) / rounds
    picks, paid, shares = map(np.array, zip(*history, strict=True))
    summary, agents = env.log.summary, env.log.agents
    assert agents["regret"].tolist() == pytest.approx(expected)
    assert agents["cost"].tolist() == pytest.approx(paid.mean(axis=0))
    assert agents["switching"].tolist() == pytest.approx((np.diff(picks, axis=0) != 0).mean(axis=0))
    assert summary["regret"] == pytest.approx(np.average(expected, weights=weights))
    assert summary["nash_gap"] == pytest.approx(1 - weights @ best / (weights @ paid[-1]))
    ratio, least = summary["cost_ratio"], ce.solve(game).optimum_cost
    if least is None:
        ratio, least = summary["cost_ratio_at_most"], ce.optimum(game).total_cost
    assert ratio * least == pytest.approx((paid @ weights).mean())
    assert summary["flow_variance"] == pytest.approx(shares.var(axis=0).mean())
    assert summary["amplitude"] == pytest.approx(np.ptp(shares, axis=0).max())


def test_non_atomic_gaps_are_against_the_whole_network():
    from learners import Hedge

    # Confined to the first link, flow pays 1 where the second costs 0.5; the least Φ is 0.4375.
    game = ce.load_game("parallel_links", slopes=[1, 1], intercepts=[0, 0.5], routes=1)
    summary = ce.simulate(game, Hedge(1.0), 5).summary
    assert summary["regret"] == 0
    assert summary["nash_gap"] == pytest.approx(0.5)
    assert summary["potential_gap"] == pytest.approx(0.5 - 0.4375)
    assert summary["cost_ratio"] == pytest.approx(1 / (0.625**2 + 0.375 * 0.875))
