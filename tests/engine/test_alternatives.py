"""What players are told of their other routes, by each of the ways in which that is priced."""

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.route_list import unpack
from learners import Hedge

RANDOM = np.random.default_rng(5)
GRID = {"rows": 4, "columns": 4, "pairs": 3}
GAMES = {
    "a crowd": ("braess", {"players": 43}),
    "weighted": ("braess", {"weights": RANDOM.uniform(1, 3, 43)}),
    "weighted pairs": ("grid", GRID | {"routes": 6, "weights": RANDOM.uniform(1, 3, (3, 13))}),
    "few for their routes": ("grid", GRID | {"routes": 7, "players": 8}),
    "many for their routes": ("grid", GRID | {"routes": 5, "players": 100}),
    "64 routes": ("parallel_links", {"slopes": RANDOM.uniform(1, 3, 64), "weights": range(1, 12)}),
    "65 routes": ("parallel_links", {"slopes": RANDOM.uniform(1, 3, 65), "weights": range(1, 12)}),
}


@pytest.mark.parametrize(("name", "options"), GAMES.values(), ids=GAMES)
def test_a_route_costs_what_it_would_if_the_player_alone_moved_to_it(name, options):
    game = ce.load_game(name, **options)
    listed = unpack(ce.route_set(game).flat)
    taken = np.random.default_rng(0).integers([len(listed[pair]) for pair in game.agent_pairs])
    start = np.eye(max(map(len, listed)))[taken]
    run = ce.simulate(game, Hedge(0.1), 1, start=start, record=["route_costs"])

    def loads(choices):
        found = np.zeros(game.links)
        for pair, weight, choice in zip(game.agent_pairs, game.agent_weights, choices, strict=True):
            found[list(listed[pair][choice])] += weight
        return found

    for player in (0, 5, game.agents - 1):
        for other, route in enumerate(listed[game.agent_pairs[player]]):
            moved = np.where(np.arange(game.agents) == player, other, taken)
            expected = game.costs(loads(moved))[list(route)].sum()
            assert run.recorded["route_costs"][0, player, other] == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize(("name", "options"), GAMES.values(), ids=GAMES)
def test_a_lone_run_equals_its_copy_in_a_batch(name, options):
    game, metrics = ce.load_game(name, **options), ["regret"]
    together = ce.sweep(game, Hedge(0.1), {"seed": [3, 4]}, 30, metrics=metrics)
    alone = ce.simulate(game, Hedge(0.1), 30, seed=4, metrics=metrics)
    assert together["regret"][1] == alone.summary["regret"]
