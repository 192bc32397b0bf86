"""Random small games, and a reference that treats every player as an individual."""

import itertools

import numpy as np
import pytest

import congestion_env as ce


class NormalForm:
    """Each player's cost in every profile of a game with routes="all", by the definition."""

    def __init__(self, game):
        self.game, self.weights = game, game.agent_weights
        self.menus = [ce.route_set(game)[pair] for pair in game.agent_pairs]
        self.profiles = list(itertools.product(*(range(len(menu)) for menu in self.menus)))
        self.costs = {actions: self._costs(actions) for actions in self.profiles}
        self.social_costs = np.array([self.weights @ self.costs[a] for a in self.profiles])
        self.moves = [(i, r) for i, menu in enumerate(self.menus) for r in range(len(menu))]
        self.gains = np.array([[self.gain(a, *move) for a in self.profiles] for move in self.moves])
        self.equilibrium_costs = self.social_costs[self.gains.max(axis=0) < 1e-10]

    def gain(self, actions, player, route):
        return self.costs[actions][player] - self.costs[self.after(actions, player, route)][player]

    @staticmethod
    def after(actions, player, route):
        return (*actions[:player], route, *actions[player + 1 :])

    def _costs(self, actions):
        routes = [list(menu[action]) for menu, action in zip(self.menus, actions, strict=True)]
        loads = np.zeros(self.game.links)
        for route, weight in zip(routes, self.weights, strict=True):
            loads[route] += weight
        costs = self.game.costs(loads)
        return np.array([costs[route].sum() for route in routes])


@pytest.fixture
def normal_form():
    return NormalForm


@pytest.fixture
def random_game():
    """Five players in two groups, on five resources with polynomial costs."""

    def make(seed, degree, weighted):
        random = np.random.default_rng(seed)
        costs = [
            ce.Polynomial(random.integers(0, 3, degree + 1) + np.eye(degree + 1)[-1])
            for _ in range(5)
        ]
        subsets = list(itertools.combinations(range(5), 2))
        groups = [random.choice(subsets, size, replace=False).tolist() for size in (3, 2)]
        weights = [[0.7, 1.9, 0.7], [1.3, 0.4]] if weighted else [[0.7] * 3, [0.7] * 2]
        return ce.resource_game(costs, groups, weights=weights)

    return make


@pytest.fixture
def restless():
    """The weighted game of Goemans, Mirrokni and Vetta (2005), which has no pure equilibrium."""
    links = [
        ("s", "t", ce.Affine(47)),
        ("s", "w", ce.Affine(1, 33)),
        ("s", "v", ce.Polynomial([0, 0, 3])),
        ("v", "w", ce.Polynomial([0, 0, 6])),
        ("v", "t", ce.Polynomial([44, 0, 1])),
        ("w", "t", ce.Affine(13)),
    ]
    return ce.network_game(links, {("s", "t"): 3}, weights=[1, 2], routes="all")
