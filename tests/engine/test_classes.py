"""Play among drivers who differ, against costs worked out from their definitions."""

import copy
import pickle

import numpy as np
import pytest

import congestion_env as ce
from congestion_env import Affine, Drivers
from congestion_env.engine.simulation import Simulation, system_for
from congestion_env.engine.stages import program_of
from congestion_env.engine.timeline import Timeline
from congestion_env.games import lanes
from learners import EXP3, Hedge, ShortestRoute

CLASSES = {
    "car": Drivers(0.4),
    "van": Drivers(0.3, size=1.5, value_of_time=2, aim="fleet"),
    "bus": Drivers(0.3, size=3, value_of_time=4, banned=[3], aim="social"),
}
TOLLS = {5: 8.0, 9: 2.0}
HOME = Affine(4.0, 10.0)


def town(**options):
    return ce.load_game(
        "nine_node", **{"routes": 3, "classes": CLASSES, "stay_home": HOME} | options
    )


class Truth:
    """Costs from route flows, with no lanes, trees or derivatives."""

    def __init__(self, game, tolls=None):
        self.game, self.routes = game, ce.route_set(game)
        self.tolls = np.zeros(game.links)
        for link, toll in (tolls or {}).items():
            self.tolls[link] = toll
        self.kinds = [list(game.classes.values())[k] for k in game.network.pair_class]
        self.pairs = game.agent_pairs

    def trips(self, flows):
        """Each (pair, route, drivers)."""
        for pair, row in zip(self.pairs, flows, strict=True):
            yield from ((pair, route, row[rank]) for rank, route in enumerate(self.routes[pair]))

    def times(self, flows):
        loads = np.zeros(self.game.links)
        for pair, route, drivers in self.trips(flows):
            loads[list(route)] += self.kinds[pair].size * drivers
        return self.game.costs(np.maximum(loads, 0))

    def staying(self, flows, pair):
        return flows[self.pairs == pair, 0].sum() / self.kinds[pair].share

    def total(self, flows, whose=None, tolled=False, home=True):
        """The cost of one class, or of all."""
        times, total = self.times(flows), 0.0
        for pair, route, drivers in self.trips(flows):
            if whose in (None, kind := self.kinds[pair]):
                tolls = self.tolls[list(route)].sum() / kind.value_of_time * tolled
                total += drivers * (times[list(route)].sum() + tolls)
        for pair, kind in enumerate(self.kinds if home and self.game.stay_home else ()):
            if whose in (None, kind):
                k = self.staying(flows, pair)
                total += kind.share * (2 * k**2 + 10 * k)
        return total

    def own(self, flows, pair, rank):
        route, kind = list(self.routes[pair][rank]), self.kinds[pair]
        if not route:
            return float(HOME(self.staying(flows, pair)))
        return (self.times(flows) + self.tolls / kind.value_of_time)[route].sum()

    def price(self, flows, agent, rank, drivers):
        """For so many ``drivers`` who join a route, what their aim makes it cost each."""
        pair, joined = self.pairs[agent], flows.copy()
        joined[agent, rank] += drivers
        kind = self.kinds[pair]
        if kind.aim == "selfish" or not self.routes[pair][rank]:
            return self.own(joined, pair, rank)
        goal = (kind, True) if kind.aim == "fleet" else (None, False)
        return (self.total(joined, *goal) - self.total(flows, *goal)) / drivers


def stepped(game, copies=1, **options):
    """A plain PettingZoo step of seeded actions: the environment, its reports, and the flows."""
    env = ce.parallel_env(game, reward_scale=1, max_cycles=1, **options)
    env.reset(seed=0)
    masks, random = env.games.action_masks()[0], np.random.default_rng(1)
    shares = random.random(masks.shape) * masks
    if game.atomic:
        actions = shares.argmax(axis=1)
        shares = np.eye(masks.shape[1])[actions]
    else:
        actions = shares = shares / shares.sum(axis=1, keepdims=True)
    observations, rewards, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
    for name, seen in observations.items():
        assert env.observation_space(name).contains(seen)
    assert env.state_space.contains(env.state())
    costs = np.array(list(observations.values()))[:, -masks.shape[1] :]
    flows = shares * game.agent_weights[:, None]
    return costs, np.array(list(rewards.values())), flows, next(iter(infos.values()))["metrics"]


def tolled():
    return ce.Scenario(tolls={0: TOLLS})


@pytest.mark.parametrize("players", [None, 30])
def test_each_route_costs_what_it_adds_to_the_goal_of_its_class(players):
    game = town(players=players)
    costs, _, flows, _ = stepped(game, scenario=tolled(), metrics=["regret"])
    truth = Truth(game, TOLLS)
    for agent, weight in enumerate(game.agent_weights):
        others = flows.copy()
        others[agent] *= players is None
        for rank in range(len(truth.routes[truth.pairs[agent]])):
            expected = truth.price(others, agent, rank, weight if players else 1e-6)
            assert costs[agent, rank] == pytest.approx(expected, rel=1e-9 if players else 1e-5)


def test_a_steered_player_is_rewarded_for_its_own_cost_whatever_its_aim():
    game = town(players=30)
    _, rewards, flows, _ = stepped(game, scenario=tolled(), metrics=["regret"])
    truth = Truth(game, TOLLS)
    own = [
        truth.own(flows, pair, row.argmax()) for pair, row in zip(truth.pairs, flows, strict=True)
    ]
    assert -rewards == pytest.approx(own)


def test_populations_pay_their_times_and_tolls_and_all_that_their_stayers_lose():
    game = town()
    _, rewards, flows, metrics = stepped(game, scenario=tolled(), metrics=["regret"])
    truth, kinds = Truth(game, TOLLS), game.network.pair_class
    for number, (name, kind) in enumerate(game.classes.items()):
        demand, own = game.demand[kinds == number], kinds == number
        paid, time = truth.total(flows, kind, tolled=True), truth.total(flows, kind)
        assert -rewards[own] @ demand == pytest.approx(paid)
        assert metrics[f"class_{name}_cost"] * demand.sum() == pytest.approx(time)
        money = (paid - time) * kind.value_of_time
        assert metrics[f"class_{name}_toll"] * demand.sum() == pytest.approx(money)
        assert metrics[f"class_{name}_trips"] == pytest.approx(flows[own, 1:].sum())
    assert metrics["mean_cost"] * 100 == pytest.approx(truth.total(flows))
    assert metrics["trips"] == pytest.approx(flows[:, 1:].sum())


@pytest.mark.parametrize("agents", [{"players": 30}, {"populations": 2}])
def test_social_and_difference_rewards_count_drivers_and_not_load(agents):
    game = town(**agents)
    truth, options = Truth(game), {"scenario": tolled(), "metrics": ["regret"]}
    _, social, flows, _ = stepped(game, reward="social", **options)
    assert -100 * social == pytest.approx(truth.total(flows))
    difference = stepped(game, reward="difference", **options)[1]
    for agent, weight in enumerate(game.agent_weights):
        without = flows * (np.arange(game.agents) != agent)[:, None]
        assert -difference[agent] * weight == pytest.approx(
            truth.total(flows) - truth.total(without)
        )


@pytest.mark.parametrize("players", [None, 14])
def test_the_nash_gap_is_that_of_each_class_on_the_roads_open_to_it(players):
    game = town(players=players, routes="all")
    costs, _, flows, metrics = stepped(game, scenario=tolled(), metrics=["nash_gap"])
    offered = np.arange(costs.shape[1]) < ce.route_set(game).counts[game.agent_pairs, None]
    paid = (flows * costs).sum()
    best = game.agent_weights @ costs.min(axis=1, where=offered, initial=np.inf)
    assert metrics["nash_gap"] == pytest.approx(1 - best / paid)


@pytest.mark.parametrize("players", [None, 40])
@pytest.mark.parametrize("tolls", [None, "marginal"])
def test_two_identical_classes_play_as_two_halves_of_one(players, tolls):
    halves = {"a": Drivers(0.5), "b": Drivers(0.5)}
    one = ce.load_game(
        "braess", demand=1.5, players=players, **({} if players else {"populations": 2})
    )
    two = ce.load_game("braess", demand=1.5, players=players, classes=halves)
    options = {"scenario": ce.Scenario(tolls=tolls), "metrics": ["regret", "nash_gap", "lyapunov"]}
    runs = [ce.simulate(game, Hedge(eta=0.7), 60, **options) for game in (one, two)]
    assert runs[1].link_loads == pytest.approx(runs[0].link_loads, abs=1e-12)
    for name in ("regret", "nash_gap", "social_cost", *["lyapunov"] * (not players)):
        assert runs[1].summary[name] == pytest.approx(runs[0].summary[name], rel=1e-6, abs=1e-12)


def test_the_derivative_of_prices_is_that_of_a_small_step():
    game = town()
    system = system_for(Timeline(game, tolled()), ce.RunConfig(start="random"), Hedge(eta=1), 1, 0)
    Simulation(system).run(1)
    layout, routes = system.layout, ce.route_set(game)
    change = np.random.default_rng(0).random((game.agents, 4))
    costs = np.zeros(system.agents.costs.size)
    program_of(system.loading.derivative(layout.pack([change.T]), costs), 1).run(0, 1)

    def prices(step):
        flows = (layout.unpack(system.agents.shares)[0] + step * change) * game.demand[:, None]
        return routes.along(lanes.prices(game, routes.lane_volumes(flows.ravel())))

    expected = (prices(1e-6) - prices(-1e-6)) / 2e-6
    assert costs.reshape(4, -1).T.ravel() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("players", [None, 30])
def test_a_copy_equals_its_lone_run_under_its_own_scenario(players):
    scenarios = [
        tolled(),
        ce.Scenario(tolls="marginal", demand=1.3),
        ce.Scenario(capacity={2: {4: 0.5}}),
    ]

    def rewards(own, seed):
        env = ce.batch_env(
            town(players=players), len(own), steered="van", reward_scale=1, metrics=[]
        )
        env.reset(seed=seed, options={"scenario": own})
        actions = np.ones((len(own), env.agents, *env.action_space.shape), int)
        return np.array([env.step(actions)[1] for _ in range(5)])

    together = rewards(scenarios, 0)
    for index, scenario in enumerate(scenarios):
        assert np.array_equal(together[:, index], rewards([scenario], index)[:, 0])


def test_players_of_one_weight_are_priced_apart_when_their_demands_differ():
    game = town(players=30)
    factors = np.linspace(1, 2, game.pairs)
    scenario = ce.Scenario(demand={0: factors}, tolls={0: TOLLS})
    costs, _, flows, _ = stepped(game, scenario=scenario, metrics=["regret"])
    flows, truth = flows * factors[game.agent_pairs, None], Truth(game, TOLLS)
    for agent, weight in enumerate(flows.sum(axis=1)):
        others = flows * (np.arange(game.agents) != agent)[:, None]
        assert costs[agent, 1] == pytest.approx(truth.price(others, agent, 1, weight), rel=1e-9)


@pytest.mark.parametrize("links", [2, 7])
def test_two_classes_on_parallel_links_play_as_they_do_in_halves(links):
    classes = {"car": Drivers(0.6), "van": Drivers(0.4, size=2, aim="fleet")}
    game = ce.load_game("parallel_links", slopes=[*range(1, links + 1)], classes=classes)
    whole, halves = (
        ce.simulate(game.replace(populations=each), Hedge(eta=0.3), 40, start="uniform")
        for each in (1, 2)
    )
    assert whole.link_loads == pytest.approx(halves.link_loads, rel=1e-12)
    assert whole.summary["regret"] == pytest.approx(halves.summary["regret"], rel=1e-9)


def test_an_environment_with_classes_can_be_copied_and_pickled_in_play():
    env = ce.batch_env(town(), steered="van", reward_scale=1, metrics=["regret"])
    env.reset(seed=0)
    actions = np.ones((1, env.agents, env.routes))
    env.step(actions)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = env.step(actions)[1]
    for twin in twins:
        assert np.array_equal(twin.step(actions)[1], expected)


def test_expected_costs_count_each_player_at_its_size():
    classes = {"car": Drivers(0.5), "truck": Drivers(0.5, size=3)}
    game = ce.load_game("parallel_links", slopes=[1, 2], demand=2, players=2, classes=classes)
    options = {"feedback": "expected", "start": "uniform", "metrics": ["exploitability"]}
    run = ce.simulate(game, Hedge(eta=1.0), 2, **options)
    # On link 0 a car expects 1 + 3/2 and a truck 3 + 1/2; on link 1, twice that.
    assert run.strategies[:, 0] == pytest.approx(1 / (1 + np.exp([-2.5, -3.5])))
    with pytest.raises(ce.InputError, match="selfish players"):
        ce.simulate(game.replace(stay_home=1), Hedge(), 2, **options)


@pytest.mark.parametrize(("learner", "feedback"), [(EXP3(), "bandit"), (Hedge(), "observed")])
def test_no_player_takes_a_banned_link(learner, feedback):
    game = town(players=40, classes={"bus": Drivers(banned=[3])})
    run = ce.simulate(game, learner, 50, feedback=feedback, metrics=["regret"])
    assert not run.link_loads[:, 3].any()
    assert 0 < run.summary["trips"] < 100


def test_the_shortest_route_is_never_to_stay_at_home():
    assert ce.simulate(town(), ShortestRoute(), 1, metrics=[]).summary["trips"] == pytest.approx(
        100
    )


@pytest.mark.parametrize(
    ("reward", "share"),
    [("selfish", 2 / 3), ("team", 1 / 2), ("social", 1 / 2), ("difference", 1 / 2)],
)
def test_the_splittable_gap_vanishes_where_populations_do_their_best(reward, share):
    """Each of n equal owners of Pigou's demand sends n / (n + 1) down the link that congests."""
    env = ce.batch_env("pigou", 2, populations=2, reward=reward, max_cycles=1)
    env.reset(seed=0)
    metrics = env.step([[[share, 1 - share]] * 2, [[1, 0]] * 2])[4]["metrics"]
    assert metrics["nash_gap"][0] > 0.1
    assert metrics["splittable_gap"] == pytest.approx([0, 1 / 3 if reward == "selfish" else 1 / 2])


def test_the_splittable_gap_of_a_team_is_its_gap_as_a_fleet():
    alone = {"fleet": Drivers(size=2, value_of_time=3, aim="fleet")}
    options = {"scenario": tolled(), "reward": "team", "metrics": ["nash_gap", "splittable_gap"]}
    metrics = stepped(town(classes=alone, routes="all"), **options)[3]
    assert metrics["splittable_gap"] == pytest.approx(metrics["nash_gap"])
