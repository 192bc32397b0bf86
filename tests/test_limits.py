"""A request past a limit of docs/limits.md is refused, with that limit, before the work is done."""

import numpy as np
import pytest

import congestion_env as ce
from learners import EXP3, PPO, ConditionalRegretMatching, Hedge

game, BRAESS, RULE = ce.load_game, ce.load_game("braess"), Hedge(0.1)
HOUR = {"start": 0, "end": 1}


def links(count, **options):
    return game("parallel_links", slopes=np.ones(count), **options)


def line(count, **options):
    """One route of so many links."""
    roads = [(node, node + 1, ce.BPR(1, 9)) for node in range(count)]
    return ce.network_game(roads, {(0, count): 1}, routes=1, **options)


def run(played=BRAESS, learner=RULE, rounds=3, **options):
    return ce.simulate(played, learner, rounds, **options)


def junctions(played=None, copies=1, **options):
    return ce.batch_env(played or line(2, players=2, day=HOUR), copies, junctions=True, **options)


def sweep(cells=1, played=BRAESS, **options):
    return ce.sweep(
        played, RULE, {"eta": range(1, 1001), "seed": range(cells // 1000 + 1)}, **options
    )


def closures(count):
    return ce.Scenario(capacity={tick: {tick: 0} for tick in range(count)} | {count: {}})


LIMITS = {
    "rounds": (2**62, lambda: run(rounds=2**62, burn_in=2**62)),
    "seed": (2**64 - 1, lambda: run(seed=2**64)),
    "range": (20_000_000, lambda: BRAESS.replace(weights=range(1, 10**10))),
    "tiny number": ("2.2e-308", lambda: BRAESS.replace(demand=1e-320)),
    "players": (20_000_000, lambda: BRAESS.replace(players=10**12)),
    "populations": (20_000_000, lambda: BRAESS.replace(populations=10**8)),
    "rows": (300, lambda: game("grid", rows=301)),
    "pairs": (1_000_000, lambda: game("grid", rows=300, columns=300, pairs=10**6 + 1)),
    "grid's seed": (2**32 - 1, lambda: game("grid", seed=2**32)),
    "k": (1000, lambda: game("braess", k=1001)),
    "n": (10_000, lambda: game("christodoulou_koutsoupias", n=10_001)),
    "classes": (
        256,
        lambda: BRAESS.replace(classes={f"c{n}": ce.Drivers(1 / 257) for n in range(257)}),
    ),
    "centres": (
        1000,
        lambda: game(ce.to_networkx(BRAESS), demand="gravity", trips=1, centres=1001),
    ),
    "all routes": (100_000, lambda: run(game("grid", rows=9, columns=9, routes="all"))),
    "K routes": (10_000, lambda: run(BRAESS.replace(routes=10_001))),
    "K routes × pairs": (5_000_000, lambda: run(game("grid", pairs=600, routes=9000))),
    "anarchy curve": (250_000_000, lambda: ce.anarchy_curve(links(1000), range(1, 300_000))),
    "implicit routes": (
        100_000_000,
        lambda: run(game("grid", rows=90, columns=90, routes="implicit")),
    ),
    "agents × routes": (200_000_000, lambda: run(links(1000, players=300_000))),
    "a player's routes": (10_000, lambda: run(links(10_001, players=2))),
    "copies × routes²": (200_000_000, lambda: ce.batch_env(links(1000, players=2), 300)),
    "delay": (200_000_000, lambda: run(delay=10**9)),
    "history": (500_000_000, lambda: run(rounds=10**10, history="all")),
    "record": (
        250_000_000,
        lambda: run(BRAESS.replace(players=10**5), rounds=2000, record="strategies"),
    ),
    "swap regret": (
        200_000_000,
        lambda: run(links(1000, populations=300), metrics=["swap_regret"]),
    ),
    "switches": (
        200_000_000,
        lambda: run(links(1000, populations=300), ConditionalRegretMatching()),
    ),
    "slots": (10_000, lambda: ce.Day(0, 1, 10_001)),
    "routes × slots": (
        5_000_000,
        lambda: run(game("grid", pairs=600, routes=1, day=HOUR | {"slots": 10_000})),
    ),
    "a day's populations": (100_000_000, lambda: run(line(3000, day=HOUR | {"slots": 10_000}))),
    "a day's players": (100_000_000, lambda: run(line(1000, players=200_000, day=HOUR), EXP3())),
    "players' differences": (
        4_000_000,
        lambda: ce.batch_env(line(1, players=2001, day=HOUR), reward="difference"),
    ),
    "populations' differences": (
        100_000,
        lambda: ce.batch_env(
            game("parallel_links", costs=[1.0] * 400, populations=251, day=HOUR),
            reward="difference",
        ),
    ),
    "expected costs": (100_000_000, lambda: run(line(1000, players=200_000), feedback="expected")),
    "expected curves": (
        20_000,
        lambda: run(game("pigou", degree=5, players=20_001), feedback="expected"),
    ),
    "copies": (100_000, lambda: ce.batch_env(copies=100_001)),
    "copies × agents": (20_000_000, lambda: ce.gym_vector_env(num_envs=10**5, players=10**5)),
    "warm-up": (2**40, lambda: ce.gym_env(warm_up=2**40 + 1)),
    "incidence": (200_000_000, lambda: ce.batch_env(links(15_000)).incidence),
    "observations": (200_000_000, lambda: ce.batch_env(window=10**9)),
    "a planner's observations": (200_000_000, lambda: ce.planner_env(window=10**9)),
    "junctions' players": (20_000_000, lambda: junctions(line(2, players=1000, day=HOUR), 10**5)),
    "junctions' observations": (
        200_000_000,
        lambda: junctions(game("grid", players=200, day=HOUR), 10**5),
    ),
    "closures": (
        100_000_000,
        lambda: junctions(
            game("grid", rows=30, columns=30, players=900, day=HOUR), scenario=closures(60)
        ),
    ),
    "exits": (
        100_000_000,
        lambda: junctions(
            ce.network_game(
                [(0, node, 1.0) for node in range(1, 10_001)], {(0, 1): 1}, players=2, day=HOUR
            )
        ),
    ),
    "ticks": ("too short", lambda: junctions(tick=1e-10)),
    "frames": (2000, lambda: ce.animate(run(), "film.gif", frames=2001)),
    "fps": (50, lambda: ce.animate(run(), "film.gif", fps=51)),
    "start grid": (3000, lambda: ce.start_grid(3, 3001)),
    "policies": (32, lambda: PPO(shared=False).train(BRAESS.replace(players=33))),
    "cells": (5_000_000, lambda: sweep(10**7)),
    "cells × samples": (250_000_000, lambda: sweep(10**6, samples=500)),
    "samples": (512, lambda: sweep(samples=513)),
    "a sweep's jobs": (1024, lambda: sweep(jobs=1025)),
    "linearised delay": (100, lambda: ce.stability_limit(BRAESS, RULE, delay=101)),
    "modes": (200, lambda: ce.modes(BRAESS, RULE, 201)),
    "directions": (
        400_000_000,
        lambda: ce.modes(game("two_links", populations=60_000), RULE, 200, delay=100),
    ),
    "runs": (
        1_000_000,
        lambda: ce.Study(games=["braess", "pigou"], learners=["hedge"], seeds=10**6).run(),
    ),
    "a study's jobs": (1024, lambda: ce.Study(games=["braess"], learners=["hedge"]).run(jobs=1025)),
    "a": ("1e.12", lambda: ce.TwoLinkMap(1e12, 0.5)),
    "orbits": (250_000_000, lambda: ce.TwoLinkMap(4, 0.5).orbit(10**9)),
    "period": (64, lambda: ce.TwoLinkMap(20, 0.7).periodic_orbits(65)),
    "laps": (20_000, lambda: ce.TwoLinkMap(20, 0.7).periodic_orbits(64)),
    "doublings": (12, lambda: ce.TwoLinkMap.period_doublings(0.7, 13)),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_request_past_a_limit_is_refused(name):
    limit, request = LIMITS[name]
    with pytest.raises(ce.InputError, match=limit if isinstance(limit, str) else f"{limit:,}"):
        request()
