"""Every keyword of every public call meets each kind of junk, and refuses it with an InputError.

The keywords are read from the signatures, so a new one is swept as soon as it is added.
"""

import contextlib
import inspect
import math
from functools import cache, partial
from pathlib import Path

import click
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import congestion_env as ce
import learners
from congestion_env import checks
from congestion_env.cli import main
from congestion_env.engine import config as runs
from congestion_env.envs import config as envs
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.junctions.batch import JunctionBatch
from congestion_env.envs.tolls import Tolls
from congestion_env.envs.wrappers.base import MetricWrapper
from congestion_env.formats.gmns.options import GmnsOptions
from congestion_env.formats.link_options import LinkOptions
from congestion_env.formats.request import Request
from congestion_env.formats.tntp.reader import TntpOptions
from congestion_env.games import game as games
from learners.rl.network import Network

JUNK = {
    "0": 0,
    "-1": -1,
    "nan": math.nan,
    "inf": math.inf,
    "huge": 10**400,
    "True": True,
    "None": None,
    "''": "",
    "text": "abc",
    "[]": [],
    "[nan]": [math.nan],
    "ragged": [[1], [1, 2]],
    "object": object(),
}
# The junk that is a fair value for a keyword, or for "call:keyword". A default is fair too, and so
# is True for a flag.
_FAIR = {
    "0": """agent alpha b beta burn_in calm checkpoints coefficients cooling decay delay
        distance_weight early exploration extra_costs fixed free_time gamma inertia intercept late
        link max_passes max_toll memory_loss noise pair power samples seed share slope
        stay_home toll_weight tolls values warm_up toll.0 av.share stability_limit:start
        stability:start""",
    "0 []": "Affine.integral:load Table.integral:load Custom.slope:load",
    "0 -1": "arrive_by Day:start",
    "0 -1 []": "times",
    "[]": "av.banned banned ignore metrics record tracks zones Study:others leaderboard:learners",
    "True": """add_opposite agent_steps capacity_per_lane dict_observations drop_lost_trips guarded
        in_infos sampled through_zones""",
    "None": "device tolled:tolls train_planner:learner",
    "None '' []": "Day:tolls",
    "ragged": "plot_training:curves training_table:curves",
    "text": "folder out tensorboard",
    "'' text": "name title training_table:metric training_table:x",
    " ".join(JUNK): "advice",  # this policy takes none
}
FAIR = {name: labels.split() for labels, names in _FAIR.items() for name in names.split()}

CASES = Path(__file__).parent / "formats" / "cases"
RELEASED = Path(__file__).parent / "released"
DAY = {"start": 0, "end": 2}
BRAESS, RULE = ce.load_game("braess"), learners.Hedge(eta=0.1)
PLAYERS = BRAESS.replace(players=2)
RUSH = ce.load_game("bottleneck", players=2)
STREET = nx.DiGraph([(0, 1, {"highway": "primary", "length": 500})])
RANDOM = np.random.default_rng(0)


@cache
def run():
    return ce.simulate(BRAESS, RULE, 3, record="strategies")


@cache
def traffic():
    return ce.drive(RUSH, [(0,), (0,)], [0, 0])


def started(env):
    env.reset(seed=0)
    return env


def logged():
    ce.play(env := ce.with_metrics(ce.parallel_env(PLAYERS, 2)), RULE)
    return env.log


def junction_policy():
    return learners.JunctionPolicy(
        "ppo", Network([np.zeros((1, 8, 1))], "Tanh", "softmax", np.zeros((1, 1)))
    )


def of(*owners):
    """The keywords that a call passes on to these."""
    return [
        n for each in owners for n in (each if isinstance(each, tuple) else checks.keywords(each))
    ]


def valid(function, passed_on=(), /, **arguments):
    return function, passed_on, arguments


GAME, PLAY = {"game": BRAESS}, {"game": BRAESS, "learner": RULE}
BATCH = of(BatchEnv, envs.OPTIONS)
ONE_COPY = [name for name in BATCH if name != "copies"]
PLANNER = of(Tolls, envs.OPTIONS)
WRAPPER = of(MetricWrapper.__init__)[1:]
FLEET = ("others", "steered", "warm_up", "burn_in", "seed", "feedback", "metrics")


def wrapping(wrapper):
    return lambda: valid(
        lambda env=(), **options: wrapper(
            ce.parallel_env(PLAYERS) if env == () else env, **options
        ),
        WRAPPER,
    )


# Each gives a call that works: the function, the keywords behind its **options, and its arguments.
CALLS = {
    "Affine": lambda: valid(ce.Affine, slope=1),
    "BPR": lambda: valid(ce.BPR, free_time=1, capacity=1),
    "Custom": lambda: valid(ce.Custom, function=math.exp),
    "Day": lambda: valid(ce.Day, **DAY),
    "Drivers": lambda: valid(ce.Drivers),
    "Mix": lambda: valid(
        lambda **own: ce.simulate(BRAESS, ce.Mix(**own), 1), of(ce.Mix), learners=[RULE, RULE]
    ),
    "Polynomial": lambda: valid(ce.Polynomial, coefficients=[1]),
    "Table": lambda: valid(ce.Table, values=[1]),
    "TwoLinkMap": lambda: valid(ce.TwoLinkMap, a=4, b=0.5),
    "Policy": lambda: valid(ce.Policy, env=ce.parallel_env(PLAYERS), learner=RULE),
    "Recording": lambda: valid(ce.Recording, env=ce.batch_env(PLAYERS)),
    "RunConfig": lambda: valid(
        lambda **own: ce.simulate(BRAESS, RULE, 1, **vars(ce.RunConfig(**own))), runs.OPTIONS
    ),
    "Scenario": lambda: valid(
        lambda **own: ce.simulate(BRAESS, RULE, 1, scenario=ce.Scenario(**own)), of(ce.Scenario)
    ),
    "Study": lambda: valid(
        lambda **own: ce.Study(**own).trials(),
        ("name", "seeds", "rounds", "burn_in", "others", "metrics", "checkpoints", *runs.OPTIONS),
        games=["braess"],
        learners=["hedge"],
    ),
    "InstabilityWrapper": wrapping(ce.InstabilityWrapper),
    "PriceOfAnarchyWrapper": wrapping(ce.PriceOfAnarchyWrapper),
    "RegretWrapper": wrapping(ce.RegretWrapper),
    "with_metrics": wrapping(ce.with_metrics),
    "anarchy_curve": lambda: valid(ce.anarchy_curve, **GAME, demands=[1]),
    "animate": lambda: valid(ce.animate, played=run(), path="film.gif", frames=1),
    "atomic_optimum": lambda: valid(ce.atomic_optimum, game=PLAYERS),
    "batch_env": lambda: valid(ce.batch_env, BATCH, game=PLAYERS),
    "braess_links": lambda: valid(ce.braess_links, **GAME),
    "check_learner": lambda: valid(ce.check_learner, learner=RULE),
    "drive": lambda: valid(ce.drive, game=RUSH, routes=[(0,), (0,)], departures=[0, 0]),
    "env": lambda: valid(ce.env, ONE_COPY, game=PLAYERS),
    "equilibrium": lambda: valid(ce.equilibrium, **GAME),
    "from_networkx": lambda: valid(
        ce.from_networkx, of(Request, LinkOptions), graph=STREET, demand={(0, 1): 1}
    ),
    "gym_env": lambda: valid(ce.gym_env, BATCH, game=PLAYERS),
    "gym_vector_env": lambda: valid(ce.gym_vector_env, BATCH, game=PLAYERS),
    "junction_env": lambda: valid(ce.junction_env, of(JunctionBatch), game=RUSH),
    "leaderboard": lambda: valid(ce.leaderboard, suite="policies", tracks=["planner"]),
    "least_revenue_tolls": lambda: valid(ce.least_revenue_tolls, **GAME),
    "link_table": lambda: valid(ce.link_table, **GAME),
    "load_game": lambda: valid(ce.load_game, games.OPTIONS, source="braess"),
    "load_learner": lambda: valid(lambda name: ce.load_learner(name), name="hedge"),
    "load_results": lambda: valid(ce.load_results, folder=RELEASED / "study"),
    "logit_equilibrium": lambda: valid(ce.logit_equilibrium, **GAME, theta=1),
    "logit_gap": lambda: valid(ce.logit_gap, **GAME, strategies=[1, 1, 1], theta=1),
    "lyapunov_spectrum": lambda: valid(ce.lyapunov_spectrum, runs.OPTIONS, **PLAY, rounds=8),
    "mixed_profile": lambda: valid(ce.mixed_profile, game=PLAYERS, strategies=[1, 1, 1]),
    "modes": lambda: valid(ce.modes, runs.OPTIONS, **PLAY),
    "network_game": lambda: valid(ce.network_game, links=[(0, 1, 1.0)], demand={(0, 1): 1}),
    "optimum": lambda: valid(ce.optimum, **GAME),
    "pair_table": lambda: valid(ce.pair_table, **GAME),
    "parallel_env": lambda: valid(ce.parallel_env, BATCH, game=PLAYERS),
    "planner_env": lambda: valid(ce.planner_env, PLANNER, **GAME),
    "planner_vector_env": lambda: valid(ce.planner_vector_env, PLANNER, **GAME),
    "play": lambda: valid(ce.play, env=ce.parallel_env(PLAYERS, 2), learner=RULE),
    "plot_anarchy_curve": lambda: valid(ce.plot_anarchy_curve, table=ce.anarchy_curve(BRAESS, [1])),
    "plot_basins": lambda: valid(
        ce.plot_basins, table=ce.sweep(BRAESS, RULE, {"start": ce.start_grid(3, 2)}, 40)
    ),
    "plot_day": lambda: valid(ce.plot_day, day=traffic()),
    "plot_modes": lambda: valid(ce.plot_modes, modes=ce.modes(BRAESS.replace(demand=1.5), RULE, 1)),
    "plot_regret": lambda: valid(ce.plot_regret, run=run()),
    "plot_run": lambda: valid(ce.plot_run, run=run()),
    "plot_simplex": lambda: valid(ce.plot_simplex, runs=run()),
    "plot_sweep": lambda: valid(ce.plot_sweep, table=ce.sweep(BRAESS, RULE, {"eta": [1]}, 40)),
    "plot_training": lambda: valid(
        ce.plot_training, curves=pd.DataFrame({"cost": [1.0]}), metric="cost"
    ),
    "pure_equilibria": lambda: valid(ce.pure_equilibria, game=PLAYERS),
    "pure_equilibrium": lambda: valid(ce.pure_equilibrium, game=PLAYERS),
    "pure_profile": lambda: valid(ce.pure_profile, game=PLAYERS, actions=[0, 0]),
    "resource_game": lambda: valid(ce.resource_game, costs=[1.0], strategies=[[{0}]]),
    "route_set": lambda: valid(ce.route_set, **GAME),
    "sb3_planner_env": lambda: valid(ce.sb3_planner_env, PLANNER, **GAME),
    "sb3_vec_env": lambda: valid(ce.sb3_vec_env, BATCH, game=PLAYERS),
    "simulate": lambda: valid(ce.simulate, runs.OPTIONS, **PLAY, rounds=3),
    "smoothness_bound": lambda: valid(ce.smoothness_bound, **GAME),
    "solve": lambda: valid(ce.solve, **GAME),
    "stability_limit": lambda: valid(
        ce.stability_limit, runs.OPTIONS, game=ce.load_game("two_links"), learner=RULE
    ),
    "start_grid": lambda: valid(ce.start_grid, routes=2),
    "sweep": lambda: valid(ce.sweep, runs.OPTIONS, **PLAY, vary={"eta": [1]}, rounds=3),
    "to_networkx": lambda: valid(ce.to_networkx, **GAME),
    "torchrl_env": lambda: valid(ce.torchrl_env, BATCH, game=PLAYERS),
    "training_table": lambda: valid(ce.training_table, curves=[[1.0]]),
    "training_task": lambda: valid(ce.training_task, track="planner"),
    "write_report": lambda: valid(
        ce.write_report, board=ce.Leaderboard("", "", "", {}, [], None, []), folder="board"
    ),
    "FunctionPolicy": lambda: valid(learners.FunctionPolicy, function=abs),
    # Methods, and keywords that only some sources have.
    "bottleneck": lambda: valid(
        lambda **own: ce.load_game("bottleneck", **own), ("capacity", "free_time")
    ),
    "gravity": lambda: valid(
        lambda **own: ce.load_game(nx.DiGraph(STREET.to_undirected()), demand="gravity", **own),
        ("centres", "seed"),
        trips=1,
    ),
    "GMNS": lambda: valid(
        lambda **own: ce.load_game(CASES / "gmns_period_hours", **own), of(GmnsOptions)
    ),
    "TNTP": lambda: valid(
        lambda **own: ce.load_game(CASES / "tntp_header_order", **own), of(TntpOptions)
    ),
    "vary": lambda: valid(
        lambda **own: ce.sweep(
            BRAESS.replace(classes={"av": ce.Drivers(0.5), "car": ce.Drivers(0.5)}),
            RULE,
            {key: [each] for key, each in own.items()},
            3,
        ),
        ("av.share", "av.size", "av.value_of_time", "av.aim", "av.banned"),
        **{"toll.0": 1},
    ),
    "Affine.integral": lambda: valid(ce.Affine(1).integral, load=1),
    "Table.integral": lambda: valid(ce.Table([1, 2]).integral, load=1),
    "Custom.slope": lambda: valid(ce.Custom(math.exp).slope, load=1),
    "route_costs": lambda: valid(ce.route_set(BRAESS).route_costs, link_costs=np.ones(5)),
    "TrainedPolicy.load": lambda: valid(learners.TrainedPolicy.load, folder=RELEASED / "policy"),
    "tolled": lambda: valid(BRAESS.tolled, tolls="marginal"),
    **{
        f"DayTraffic.{name}": lambda name=name: valid(getattr(traffic(), name), times=0)
        for name in ("arrived", "departed", "link_times", "loads", "queues")
    },
    "reset": lambda: valid(ce.batch_env(PLAYERS, 2).reset),
    "step": lambda: valid(started(ce.batch_env(PLAYERS)).step, actions=[[0, 0]]),
    "render": lambda: valid(started(ce.batch_env(PLAYERS, render_mode="ansi")).render),
    "route_features": lambda: valid(
        ce.batch_env(PLAYERS, observe="routes").route_features, observations=np.zeros((1, 18))
    ),
    "junction reset": lambda: valid(ce.batch_env(RUSH, 2, junctions=True).reset),
    "junction options": lambda: valid(
        lambda **own: ce.junction_env(RUSH).reset(options=own), ("departures", "scenario")
    ),
    "junction step": lambda: valid(
        started(ce.batch_env(RUSH, junctions=True)).step, actions=[[0, 0]]
    ),
    "junction reference": lambda: valid(
        started(ce.junction_env(RUSH)).reference, policy="free_flow"
    ),
    "log.save": lambda: valid(logged().save, folder="log"),
    "Study.run": lambda: valid(ce.Study(games=["braess"], learners=["hedge"], rounds=3).run),
    "Study.read": lambda: valid(ce.Study.read, path=RELEASED / "rates.toml"),
    "task.env": lambda: valid(ce.training_task("planner").env, ("copies", "max_cycles", "calm")),
    "train": lambda: valid(
        learners.PPO(steps=1).train,
        ("others", "steered", "reward", "warm_up", "max_cycles", "copies"),
        game=PLAYERS,
    ),
    "train_planner": lambda: valid(learners.PPO(steps=1).train_planner, **PLAY),
    "train_junctions": lambda: valid(
        learners.PPO(steps=1).train_junctions,
        game=ce.load_game("grid", rows=2, columns=2, players=8, day=DAY),
        copies=1,
    ),
    "train_on": lambda: valid(
        learners.PPO().train_on, task=ce.training_task("planner", steps=5000)
    ),
    "before_and_after": lambda: valid(
        ce.load_learner(RELEASED / "policy").before_and_after,
        FLEET,
        game=ce.load_game("two_links", players=4),
        others=RULE,
        rounds=2,
    ),
    "policy.save": lambda: valid(ce.load_learner(RELEASED / "policy").save, folder="saved"),
    "JunctionPolicy.load": lambda: valid(
        learners.JunctionPolicy.load, folder=junction_policy().save(Path("own").absolute(), True)[0]
    ),
    "JunctionPolicy.act": lambda: valid(
        junction_policy().act, observations=np.zeros((1, 7), np.float32), random=RANDOM
    ),
    "JunctionPolicy.costs": lambda: valid(junction_policy().costs, game=RUSH, days=1),
    "TrainedPlanner.act": lambda: valid(
        (own := learners.TrainedPlanner.load(RELEASED / "planner")).act,
        observations=np.zeros((1, 1, own.network.inputs)),
        random=RANDOM,
    ),
}
# A learner's parameters are checked as it is made.
CALLS |= {
    name: partial(valid, kind, of(kind))
    for name in learners.__all__
    if name not in CALLS
    and not name.endswith(("Policy", "Planner"))
    and (kind := getattr(learners, name))
}
# Results, errors and base classes, which users do not make; and what takes no argument.
NOT_CALLED = {
    *("Assignment", "DayTraffic", "Feedback", "Game", "Leaderboard", "Modes", "Profile", "Run"),
    *("Setting", "Solution", "ConvergenceError", "InputError", "Cost", "Learner", "Rule"),
    *("JunctionPolicy", "RoutePolicy", "TrainedPlanner", "TrainedPolicy", "sb3_callback"),
}
SLOW = {
    "check_learner",
    "leaderboard",
    "write_report",
    *(n for n in CALLS if n.startswith("train_")),
}
# A junk address would be looked up on the network.
NOT_TRIED = {"cluster"}


def fair_for(name, keyword):
    return [*FAIR.get(f"{name}:{keyword}", ()), *FAIR.get(keyword, ())]


def trials(name):
    """Each keyword, a label of junk, whether that is fair there, and the call with it."""
    function, passed_on, arguments = CALLS[name]()
    own = inspect.signature(function).parameters
    for keyword in dict.fromkeys([*checks.keywords(function), *arguments, *passed_on]):
        default = own[keyword].default if keyword in own else None
        fair = fair_for(name, keyword)
        for label, junk in JUNK.items() if keyword not in NOT_TRIED else ():
            usual = junk is default or (junk is True and default is False)
            yield (
                keyword,
                label,
                usual or label in fair,
                partial(function, **arguments | {keyword: junk}),
            )


def test_every_public_name_is_swept():
    assert {*ce.__all__, *learners.__all__} - CALLS.keys() == NOT_CALLED


@pytest.mark.parametrize("name", CALLS)
def test_a_call_refuses_junk(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name not in SLOW:  # or junk might be refused for another reason
        function, _, arguments = CALLS[name]()
        function(**arguments)
    accepted = []
    for keyword, label, fair, call in trials(name):
        with contextlib.suppress(ce.InputError):
            if not fair:
                call()
                accepted.append(f"{keyword}={label}")
    assert not accepted


# For each command, arguments that work.
COMMANDS = {
    "braess": "braess",
    "leaderboard": "--suite policies --track planner",
    "list": "",
    "logit": "braess --theta 1",
    "modes": "braess",
    "run": "braess --rounds 3",
    "solve": "braess",
    "stability": "two_links",
    "study": f"{RELEASED / 'rates.toml'}",
    "sweep": "braess --rounds 3 --vary eta=1,2",
    "tolls": "braess",
    "train": "braess:players=2 --steps 1 --rounds 3",
}
WORDS = ("0", "-1", "nan", "inf", "9" * 400, "true", "", "abc", "[]")


def command_lines(name):
    """Each option with each junk word, whether that is fair, and the whole line."""
    for option in main.commands[name].params:
        if isinstance(option, click.Option) and not (option.is_flag or option.name in NOT_TRIED):
            for word in WORDS:
                fair = word in fair_for(name, option.name) or (option.name == "out" and word != "")
                yield (
                    option.opts[0],
                    word,
                    fair,
                    [name, *COMMANDS[name].split(), option.opts[0], word],
                )


@pytest.mark.parametrize("name", main.commands)
def test_a_command_refuses_junk(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for *_, fair, line in command_lines(name) if not fair]
    assert [line for line in lines if CliRunner().invoke(main, line).exit_code != 2] == []
