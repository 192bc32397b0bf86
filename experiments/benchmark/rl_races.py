"""The environments beside the usual ways to step many agents."""

from collections.abc import Iterator
from functools import partial
from unittest import mock

import networkx as nx
import numpy as np
import supersuit
from momaland.envs.route_choice import moroute_choice_v0
from numpy.random import Generator

import congestion_env as ce
from experiments.baselines import jax_env
from experiments.benchmark.race import Race, between
from experiments.benchmark.stepping import OBSERVED, batch_stepper, stepper, vec_stepper

_PLAYERS, _STEPS = 4200, 20


def _batch(game: ce.Game, copies: int) -> Race:
    """The peer's observation and reward, over an episode. Only ours counts its reset."""
    lone = ce.batch_env(game)
    if game.name == "braess":
        step = jax_env.braess(game.agents)
    else:
        level, *_, fourth = game.costs.table.quartic.astype(np.float32)
        roads = lone.incidence, game.agent_pairs, game.cohorts.weight
        step = jax_env.stepper(*roads, lambda load: level + fourth * load**4)
    shape = copies, game.agents
    actions = np.random.default_rng(0).integers(lone.routes, size=shape, dtype=np.int32)
    steps = 10_000_000 // actions.size
    return Race(
        f"{copies:,} copies of {game.agents:,} players",
        actions.size * steps,
        batch_stepper(game, copies, steps, observe=OBSERVED, metrics=()),
        lambda: [step(actions) and None for _ in range(steps)],
    )


def batch_on_braess(random: Generator) -> Iterator[Race]:
    """`batch_env.step` on Braess, 4,096 copies of 8 players to 16 of 4,200."""
    drawn = [(int(random.integers(30_000, 70_000)) // n, n) for n in between(8, 4200, random)[1:-1]]
    for copies, players in sorted([(4096, 8), (1024, 64), (16, 4200), *drawn], reverse=True):
        yield _batch(ce.load_game("braess", players=players), copies)


def batch_on_a_city(random: Generator) -> Iterator[Race]:
    """`batch_env.step` on Sioux Falls, 16 to 128 copies of 3,606 players with 4 routes."""
    for copies in between(16, 128, random, parts=1):
        yield _batch(ce.load_game("SiouxFalls", players=3606, routes=4), copies)


def pettingzoo_step(_: Generator) -> Iterator[Race]:
    """PettingZoo `step`, 4,200 agents on Braess."""
    # momaland 0.2 stores its graphs under the key that networkx used before 3.6.
    with mock.patch.object(nx, "node_link_graph", partial(nx.node_link_graph, edges="links")):
        peer = moroute_choice_v0.parallel_env(num_agents=_PLAYERS, num_timesteps=10**9)
    ours = ce.parallel_env("braess", 10**9, players=_PLAYERS)
    yield Race("", _PLAYERS * _STEPS, stepper(ours, _STEPS), stepper(peer, _STEPS))


def sb3_step(_: Generator) -> Iterator[Race]:
    """stable-baselines3 `VecEnv.step`, 4,200 agents on Braess."""
    game = ce.load_game("braess", players=_PLAYERS)
    slots = supersuit.pettingzoo_env_to_vec_env_v1(ce.parallel_env(game, 10**9))
    theirs = supersuit.concat_vec_envs_v1(slots, 1, base_class="stable_baselines3")
    ours = ce.sb3_vec_env(game, max_cycles=10**9)
    yield Race("", _PLAYERS * _STEPS, vec_stepper(ours, _STEPS), vec_stepper(theirs, _STEPS))
