import numpy as np
import pytest

import congestion_env as ce
from congestion_env.learning import scales
from congestion_env.studies.leaderboard.policies.departures import Departures, logits
from congestion_env.studies.leaderboard.policies.episodes import episodes
from congestion_env.studies.leaderboard.policies.evolution import evolve
from congestion_env.studies.leaderboard.policies.game import TrackGame
from congestion_env.studies.leaderboard.policies.scripts import load_script
from congestion_env.studies.leaderboard.policies.spec import load_spec
from congestion_env.studies.leaderboard.policies.switching import next_chances
from congestion_env.studies.leaderboard.policies.task import training_task
from learners import EWA, PPO

SLOPES, INTERCEPTS = np.array([0.3, 0.5, 0.7]), np.array([4.0, 2.0, 0.0])


def mean_cost(demand, k):
    """Of three affine links on which k × slope × load + intercept is level: 1 selfish, 2 best."""
    level = (k * demand + (INTERCEPTS / SLOPES).sum()) / (1 / SLOPES).sum()
    loads = (level - INTERCEPTS) / (k * SLOPES)
    return loads @ (SLOPES * loads + INTERCEPTS) / demand


def test_the_planners_scale_and_bound_are_those_of_theory():
    for game, demand in zip(load_spec("planner").games, (10, 20, 30), strict=False):
        assert game.equilibrium_cost() == pytest.approx(mean_cost(demand, 1))
        assert game.least_cost(False) == pytest.approx(mean_cost(demand, 2))


def test_the_fleets_bound_is_hearn_and_ramanas_optimum():
    assert load_spec("fleet").games[0].least_cost(False) == pytest.approx(22.53918)


def test_the_bound_at_rush_hour_is_just_under_the_best_timetable_of_the_steered_alone():
    minutes = np.arange(-40, 40)  # one of the 36 gets through each minute
    best = np.sort(np.maximum(-0.5 * minutes, 2 * minutes))[:36].mean() / 60
    assert 0.9 * best < load_spec("rush_hour").games[0].least_cost(True) <= best


def test_optimal_tolls_give_the_optimum_and_feedback_and_prediction_hold_it_at_higher_demands():
    spec = load_spec("planner")

    def cost(factor, script="optimal_tolls", **gains):
        late = {"scenario": {"demand": factor}, "burn_in": 900, "max_cycles": 1000, "start": None}
        game = TrackGame("planner", spec.common | late)
        return episodes(game, load_script(script, gains), [1], "mean_cost")[0]

    assert cost(0.6) == pytest.approx(mean_cost(6, 2))
    assert cost(1.0) > 1.05 * mean_cost(10, 2)  # the optimum is an unstable point of Hedge there
    assert cost(1.0, gain=0.5, memory=0.5) == pytest.approx(mean_cost(10, 2))
    assert cost(2.0, "predictive_tolls", eta=1.0) == pytest.approx(mean_cost(20, 2))


@pytest.mark.parametrize(("marginal", "expected"), [(False, 2.0), (True, 1.5)])
def test_rerouting_finds_braesss_equilibrium_or_its_optimum(marginal, expected):
    game = TrackGame(
        "drivers", {"game": "braess", "players": 40, "max_cycles": 300, "burn_in": 250}
    )
    script = load_script("rerouting", {"marginal": marginal, "most": 0.2, "gain": 4})
    assert episodes(game, script, [1, 2], "mean_cost") == pytest.approx(expected, abs=0.06)


def test_an_evolved_policy_with_its_slow_mean_alone_is_ewa():
    game, rate = ce.load_game("braess", players=20), 0.1
    ewa = EWA(eta=10 * rate / scales.cost_scale(game), memory_loss=rate)
    ours, known = (ce.simulate(game, x, 30).strategies for x in (Departures(np.zeros(8)), ewa))
    assert ours == pytest.approx(known)


@pytest.mark.parametrize(("weight", "slot"), [(3, 3), (4, 1), (5, 2)])
def test_a_departure_policy_can_favour_leaving_later_or_earlier_or_as_before(weight, slot):
    memory = np.zeros((3, 5))
    memory[2, 2] = 1
    assert np.flatnonzero(logits(memory, np.eye(8)[weight])).tolist() == [slot]


def test_evolution_finds_the_bottom_of_a_bowl_within_its_budget():
    task, bottom = training_task("planner", steps=1000), np.array([1.0, -2.0, 0.5])

    def losses(env, weights, random):
        env.step(np.zeros((env.copies, 1, 3)))
        return ((weights[..., 0, 0].T - bottom) ** 2).sum(axis=1)

    found = evolve(task, [task.env(copies=12, max_cycles=1)], losses, 3, (0.5, 0.02), 3, 0.6)
    assert found == pytest.approx(bottom, abs=0.03)
    assert task.left == 1000 % 12


def test_a_switching_driver_leaves_only_for_a_cheaper_route_and_in_any_unit_alike():
    costs, taken = np.array([[4.0, 2.0, 5.0], [1.0, 2.0, 5.0]]), np.eye(3)[[0, 0]]
    weights, missed = np.array([1.0, 0, 1, 3, 1, 0, 0]), np.zeros((2, 1))
    for unit in (1, 1000):
        chances, _ = next_chances(weights, unit * costs, taken, 0, missed)
        move = 0.5 / (1 + 0.5) / (1 + 1)
        assert chances == pytest.approx(np.array([[1 - move, move, 0], [1, 0, 0]]))


def test_a_policy_that_takes_the_advice_is_the_reference_at_junctions():
    game = load_spec("junctions").games[2]
    advised = episodes(game, lambda seen, random, advice: advice, [1, 2], "mean_cost")
    reference = episodes(game, load_script("current_queues", {}), [1, 2], "mean_cost")
    assert advised.tolist() == reference.tolist()


@pytest.mark.parametrize(
    ("track", "policy", "message"),
    [
        ("fleet", None, "is a learner"),
        ("fleet", PPO(), "would train outside the budget"),
        ("planner", None, "is a function"),
    ],
)
def test_what_is_no_policy_is_refused(track, policy, message):
    with pytest.raises(ce.InputError, match=message):
        episodes(load_spec(track).games[0], policy, [1], "mean_cost")
