"""Runs and sweeps beside the same jobs in JAX."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

import congestion_env as ce
from experiments.baselines import jax_baselines, tntp
from experiments.benchmark.race import Race, between, network_folder
from learners import Hedge

_AS_THE_PEERS = ["regret", "cost_ratio"]


def two_link_map(random: Generator) -> Iterator[Race]:
    """`TwoLinkMap.lyapunov`, 1,000 to 30,000 rounds."""
    for rounds in between(1000, 30_000, random):
        a = np.linspace(4, 54, random.integers(1000, 4000))
        ours = partial(ce.TwoLinkMap(a, 0.7).lyapunov, rounds)
        theirs = jax_baselines.map_lyapunov(a, 0.7, rounds)
        yield Race(f"{a.size:,} maps, {rounds:,} rounds", a.size * rounds, ours, theirs)


def sweep(random: Generator) -> Iterator[Race]:
    """`sweep` of demand with the Lyapunov exponent, 2 to 20 links."""
    for links in between(2, 20, random, parts=6):
        slopes, rounds = np.linspace(0.2, 1, links), int(random.integers(1000, 5000))
        demands = np.linspace(4, 54, random.integers(1000, 4000))
        game, metrics = ce.load_game("parallel_links", slopes=slopes), [*_AS_THE_PEERS, "lyapunov"]
        ours = partial(ce.sweep, game, Hedge(1.0), {"demand": demands}, rounds, metrics=metrics)
        theirs = jax_baselines.parallel_links_sweep(slopes, demands, 1.0, rounds)
        size = f"{links} links, {demands.size:,} cells, {rounds:,} rounds"
        yield Race(size, demands.size * rounds, ours, theirs)


def braess(random: Generator) -> Iterator[Race]:
    """`simulate`, 10 to 500,000 Hedge players on Braess."""
    for players in between(10, 500_000, random, parts=6):
        game, rounds = ce.load_game("braess", players=players), 8_400_000 // players
        rounds = min(max(rounds, 100), 20_000)
        ours = partial(ce.simulate, game, Hedge(0.5), rounds, metrics=_AS_THE_PEERS)
        theirs = jax_baselines.braess_hedge(players, 0.5, rounds)
        yield Race(f"{players:,} players, {rounds:,} rounds", players * rounds, ours, theirs)


def sioux_falls(random: Generator) -> Iterator[Race]:
    """`simulate`, non-atomic Hedge on Sioux Falls with 8 routes a pair."""
    game, city = ce.load_game("SiouxFalls", routes=8), tntp.read_tntp(network_folder("SiouxFalls"))
    roads = tntp.shortest_routes(city, 8), city.demand, city.free_time, city.capacity
    for rounds in between(1000, 10_000, random, parts=1):
        ours = partial(ce.simulate, game, Hedge(0.02), rounds, metrics=_AS_THE_PEERS)
        theirs = jax_baselines.network_hedge(*roads, 0.02, rounds)
        yield Race(f"{rounds:,} rounds", rounds, ours, theirs)
