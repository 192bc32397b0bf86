"""Wrong input gets an InputError that names the cause, and objects survive being copied."""

import copy
import math
import multiprocessing
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main
from congestion_env.games.route_list import RouteList
from learners import PPO, Hedge, Replicator

BRAESS, PLAYERS = ce.load_game("braess"), ce.load_game("two_links", players=4)
RULE = Hedge(eta=0.1)
SHOCK = ce.Scenario(demand={3: 2.0}, tolls="marginal")


def run(game=BRAESS, learner=RULE, rounds=5, **options):
    return ce.simulate(game, learner, rounds, **options)


def plug_in(base, **members):
    return run(learner=type("Mine", (base,), members)())


def listed(*arrays, game=BRAESS):
    return game.replace(routes=RouteList(*arrays))


LOOP = ce.network_game([(0, 1, 1), (1, 0, 1)], {(0, 1): 1})
MISTAKES = {
    "Did you mean 'eta'": lambda: Hedge(etta=1),
    "Did you mean 'steps'": lambda: PPO(step=1),
    "Did you mean 'max_cycles'": lambda: ce.gym_env(PLAYERS, max_cycle=3),
    "Did you mean 'burn_in'": lambda: ce.with_metrics(ce.parallel_env(), burnin=3),
    "use load_learner": lambda: run(learner="hedge"),
    "no agent is left": lambda: ce.gym_env(players=1),
    "tolls must be a number": lambda: ce.equilibrium(BRAESS, tolls=True),
    "stay_home: a cost must be a number": lambda: BRAESS.replace(stay_home=True),
    "link 0 .*not finite": lambda: ce.load_game("parallel_links", costs=[ce.BPR(1, 1e-90), abs]),
    "total is not finite": lambda: ce.load_game("two_links", demand=1e200, players=2),
    "list's links": lambda: listed([0, 1], [0, 2], [-5, 2]),
    "must run from 0": lambda: listed([5, 6], [0, 2], [0, 2]),
    "uses a link twice": lambda: listed([0, 1], [0, 3], [0, 1, 0], game=LOOP),
    "init gave 1 rows": lambda: plug_in(Hedge, init=lambda _, s: s.start[:1]),
    "step must return a State": lambda: plug_in(Hedge, step=lambda *_: None),
    "State must be a NamedTuple": lambda: plug_in(Hedge, State=tuple),
    "needs a State": lambda: plug_in(ce.Rule),
    "3 entries for 1 pairs and 4 agents": lambda: run(PLAYERS, Hedge([1, 2, 3])),
    "Did you mean 'noise'": lambda: run(nois=1),
    "tuned must return": lambda: plug_in(Hedge, tuned=lambda *_: None),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(ce.InputError, match=message):
        MISTAKES[message]()


def test_a_driver_is_among_learners_by_default():
    assert ce.gym_env("two_links").game.agent_weights.tolist() == [0.5, 0.5]


def test_a_subclass_of_hedge_is_the_one_that_plays():
    played = plug_in(Hedge, step=lambda _, s, told: s)
    assert played.strategies[0] == pytest.approx([1 / 3] * 3, abs=1e-5)


@pytest.mark.parametrize("clone", [lambda game: game, copy.deepcopy])
def test_a_game_cannot_be_changed_through_its_network(clone):
    with pytest.raises(ValueError, match="read-only"):
        clone(BRAESS).network.origins[0] = 10**9


def test_a_game_keeps_its_own_copy_of_listed_routes():
    links = np.array([0, 2], np.uint32)
    game = listed([0, 1], [0, 2], links)
    links[:] = 10**9
    assert ce.route_set(game)[0] == [(0, 2)]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        lambda values: np.array(values, np.float32),
        lambda values: np.broadcast_to(np.array(values, float), np.shape(values)),
        lambda values: np.repeat(np.array(values, float), 2, axis=-1)[..., ::2],
    ],
    ids=["integer", "float32", "read-only", "strided"],
)
def test_any_kind_of_array_gives_what_a_list_does(form):
    def figures(form):
        costs = [ce.Polynomial(form([1, 2])), ce.Affine(1)]
        game = ce.load_game("parallel_links", costs=costs, demand=form([4]))
        scenario = ce.Scenario(tolls=form([1, 0]), capacity=form([[1, 2], [2, 1]]))
        env = ce.parallel_env(game, scenario=scenario)
        env.reset(seed=0)
        return (
            run(game, start=form([1, 3]), scenario=scenario).summary["regret"],
            run(game.replace(weights=form([1, 2]))).summary["regret"],
            env.step({"driver_0": form([1, 0])})[1],
            ce.pure_profile(PLAYERS, form([0, 1, 1, 1])).total_cost,
            ce.route_set(game).route_costs(form([1, 2])).tolist(),
            game.costs(form([1, 2])).tolist(),
            ce.TwoLinkMap(form([4, 9]), 0.5).orbit(3).tolist(),
        )

    assert figures(form) == figures(list)


def go_on(env, policy, games, runs):
    """What each object does next."""
    rewards = env.step(policy.act())[1]
    regrets = [run(game).summary["regret"] for game in games]
    return rewards, regrets, [each.history.to_dict() for each in runs]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "way", ["pickle", "deepcopy", *multiprocessing.get_all_start_methods()[:2]]
)
def test_a_copy_goes_on_as_the_original_does(way, tmp_path):
    path = tmp_path / "formula.net"
    path.write_text(
        "function F (f) 2^f\nnode s\nnode t\ndedge a s t F\ndedge b s t F\nod x s t 2\n"
    )
    custom = ce.load_game("parallel_links", costs=[ce.Custom(math.exp), 2.0])
    table = ce.load_game("parallel_links", costs=[ce.Table([1, 2, 4]), 2.0], players=3)
    env = ce.with_metrics(ce.parallel_env(custom, scenario=SHOCK, noise=0.1, delay=1))
    policy = ce.Policy(env, RULE)
    env.reset(seed=0)
    for _ in range(3):
        policy.learn(*env.step(policy.act())[:2])
    # Hedge's exponent comes from a tangent, and with a custom cost from a twin.
    runs = [run(), run(custom, Replicator(), scenario=SHOCK)]
    objects = env, policy, [custom, table, ce.load_game(path)], runs
    if way == "pickle":
        result = go_on(*pickle.loads(pickle.dumps(objects)))
    elif way == "deepcopy":
        result = go_on(*copy.deepcopy(objects))
    else:
        with multiprocessing.get_context(way).Pool(1) as pool:
            result = pool.apply_async(go_on, objects).get(timeout=300)
    assert result == go_on(*objects)


@pytest.mark.parametrize(
    "line",
    [
        "run two_links --rounds 0",
        "run two_links --noise nan",
        "run two_links --learner hedge:etta=1",
        "run two_links --learner missing.py:Mine",
        f"run two_links:demand={10**400}",
        "solve missing.csv",
        "solve .",
        "stability two_links --vary demand=2:1",
        "sweep two_links --vary demand=1:2:1e9",
    ],
    ids=lambda line: line[:40],
)
def test_a_bad_command_exits_with_2_and_no_traceback(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 2
    assert "Traceback" not in result.output


def test_a_plug_in_that_raises_shows_its_own_traceback(tmp_path):
    def command(source):
        (tmp_path / "mine.py").write_text(source)
        return CliRunner().invoke(main, ["run", "pigou", "--learner", f"{tmp_path}/mine.py:Mine"])

    assert 'mine.py", line 2' in command("\n1 / 0").output
    source = "class Mine:\n  def init(self, _): raise OSError\n  strategy = update = init"
    assert isinstance(command(source).exception, OSError)
