"""`drive` beside plain Python, and the speed of the junction environments."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import congestion_env as ce
from congestion_env.games.route_list import unpack
from congestion_env.queues.drive import roads_for
from experiments.baselines.point_queue import arrivals as plain_arrivals
from experiments.benchmark.race import Race, between
from experiments.benchmark.timing import seconds

_HOUR = ce.Day(0, 60, period=60)
Row = tuple[str, float, float, bool]  # as a `Figure`


def _trips(players: int) -> tuple[ce.Game, list[tuple[int, ...]], Any]:
    """On Sioux Falls, one of four routes and a time in the hour for each player, at random."""
    game, random = ce.load_game("SiouxFalls", players=players, routes=4), np.random.default_rng(0)
    listed, picks = unpack(ce.route_set(game).flat), random.integers(4, size=players).tolist()
    routes = [listed[pair][pick] for pair, pick in zip(game.agent_pairs, picks, strict=True)]
    return game.replace(day=_HOUR), routes, random.uniform(0, 60, players)


def drive(random: np.random.Generator) -> Iterator[Race]:
    """`drive` on Sioux Falls, 3,606 to 360,600 players."""
    for players in sorted([36_060, *between(3606, 360_600, random, parts=2)]):
        game, routes, departures = _trips(players)
        free_time, capacity = (each.tolist() for each in roads_for(game))
        plain = free_time, capacity, routes, departures.tolist(), game.agent_weights.tolist()
        ours, theirs = partial(ce.drive, game, routes, departures), partial(plain_arrivals, *plain)
        assert ours().arrivals.tolist() == theirs()
        yield Race(f"{players:,} players", players, ours, theirs)


def decisions_a_second(game: ce.Game, copies: int, policy: str) -> float:
    """Through `batch_env`, over whole days with their resets.

    The time of the policy is left out, and so is that of BLAS threads that spin while they wait.
    """
    env = ce.batch_env(game, copies, junctions=True)
    random, best = np.random.default_rng(0), 0.0
    for _ in range(3):
        began = time.thread_time()
        held, decisions = env.reset(seed=0)[0], 0
        spent = time.thread_time() - began
        while not env.ended:
            copy, agent, _ = env.asked()
            if policy == "random":
                actions = np.zeros((copies, env.agents), np.int64)
                actions[copy, agent] = random.integers(env.action_space.n, size=copy.size)
            else:
                actions = env.reference(policy)
            began = time.thread_time()
            held = env.step(actions)[0]  # noqa: F841 (a learner holds the last observations)
            spent, decisions = spent + time.thread_time() - began, decisions + copy.size
        best = max(best, decisions / spent)
    return best


def _agent_steps_a_second(game: ce.Game) -> float:
    env, spent, steps = ce.junction_env(game), 0.0, 0
    env.reset(seed=0)
    while env.agents:
        actions, began = env.reference("current_queues"), time.process_time()
        env.step(actions)
        spent, steps = spent + time.process_time() - began, steps + len(actions)
    return steps / spent


def figures() -> Iterator[Row]:
    """Those that need no peer."""
    for players in (10_000, 100_000, 1_000_000):
        took = seconds(partial(ce.drive, *_trips(players)))
        yield (
            f"`drive` on Sioux Falls, {players:,} players: ns each",
            1e9 * took / players,
            200,
            False,
        )
    both = "current_queues", "random"
    for name, copies, players, policies in (
        ("SiouxFalls", 1, 36_060, both),
        ("SiouxFalls", 32, 3606, both),
        ("SiouxFalls", 128, 3606, both),
        ("grid", 64, 1000, both),
        ("grid", 1024, 25, both),
        ("Anaheim", 4, 5000, both[:1]),
    ):
        game = ce.load_game(name, players=players, day=_HOUR)
        for policy in policies:
            label = (
                f"Junctions, {copies:,} × {players:,} players on {name}, {policy}: M decisions/s"
            )
            yield label, decisions_a_second(game, copies, policy) / 1e6, 5, True
    rate = _agent_steps_a_second(ce.load_game("SiouxFalls", players=3606, day=_HOUR))
    yield "`junction_env`, 3,606 players on Sioux Falls: M agent-steps/s", rate / 1e6, 0.3, True
