"""`congestion train`."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from congestion_env.checks import InputError, count, require
from congestion_env.cli import arguments, display, streams
from congestion_env.formats.settings import split_settings, value_of
from congestion_env.output import claim, path_of

_FILES = ("summary.json", "policy.json", "weights.npz")
# A log beside this file is from a training that saved nothing, so it may be replaced.
_UNFINISHED = "unfinished"
Options = dict[str, Any]


class _Plan(NamedTuple):
    """One kind of training, already checked: a call that trains, and the summary of its policy."""

    train: Callable[..., Any]
    measure: Callable[[Any], dict[str, Any]]


@click.command("train")
@arguments.game_argument
@click.option(
    "--algorithm",
    default="ppo",
    show_default=True,
    help="ppo, mappo, a2c or dqn, with any :key=value,...",
)
@click.option("--steps", type=int, metavar="N", help="The training budget, in agent-steps.")
@click.option(
    "--planner", metavar="LEARNER", help="Train a planner who sets tolls on this learner instead."
)
@click.option(
    "--junctions",
    is_flag=True,
    help="Train PPO to choose the next link at every junction of a day.",
)
@click.option("--others", metavar="LEARNER", help="What agents who are not steered follow.")
@click.option(
    "--steered",
    type=value_of,
    metavar="SHARE",
    help="Train only this share of every pair, such as 0.4, a class, or the agents in a list.",
)
@click.option("--reward", metavar="KIND", help="selfish (the default), team, social or difference.")
@click.option("--warm-up", type=int, metavar="N", help="Rounds that the others first play for all.")
@arguments.players_option
@arguments.play_options
@click.option("--out", metavar="DIR", help="Save here; by default, in a new folder in results/.")
@arguments.overwrite_option
@arguments.json_option
def command(
    game: str,
    algorithm: str,
    steps: int | None,
    planner: str | None,
    junctions: bool,
    others: str | None,
    steered: Any,
    reward: str | None,
    warm_up: int | None,
    players: int | None,
    out: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a policy on GAME, save it, and measure its sampled play.

    The folder that it is saved in can then be given wherever a LEARNER is. With --others or
    --steered, it prints each group's cost without the policy and with it. With --junctions, it
    prints the mean cost over --rounds days, beside that of the two shortest-route references.

    \b
    Examples:
      congestion train braess --players 100 --algorithm ppo --out trained
      congestion run braess --players 500 --learner trained
      congestion train two_links:b=0.7 --players 4 --algorithm a2c:shared=false
      congestion train braess --players 100 --others hedge --steered 0.4 --reward difference
      congestion train two_links:b=0.7,demand=20 --planner hedge:eta=1
      congestion train "grid:day={'start': 0, 'end': 2}" --players 100 --junctions --rounds 50
    """
    with streams.prints_diverted():
        require()
        require("tensorboard")
        loaded, told = arguments.game_from(game, players), None if planner else options["feedback"]
        trainer = _trainer(algorithm, steps=steps, seed=options["seed"] or None, feedback=told)
        stated = _given(others=others, steered=steered, warm_up=warm_up, reward=reward)
        roles = stated | _given(others=others and arguments.learner_from(others))
        if junctions:
            plan = _at_junctions(loaded, trainer, roles, options | {"planner": planner})
        elif planner:
            plan = _of_planner(loaded, trainer, arguments.learner_from(planner), roles, options)
        else:
            plan = _of_drivers(loaded, trainer, roles, options)
        folder = path_of("--out", out or _new_folder(f"{loaded.name}-{trainer.algorithm}"))
        summary = plan.measure(_trained(plan, trainer.steps, folder, overwrite))
        summary |= stated | {"training": repr(trainer), "saved": str(folder)}
        display.write_json(folder / _FILES[0], summary)
    if as_json:
        click.echo(display.to_json(summary))
    else:
        _print(f"{summary['learner']} on {loaded}", summary)


def _trained(plan: _Plan, steps: int, folder: Path, overwrite: bool) -> Any:
    """The policy, saved in ``folder`` beside the log of its training."""
    logs = folder / "tensorboard"
    kept = () if (logs / _UNFINISHED).exists() else (logs.name,)
    claim(folder, (*_FILES, *kept), overwrite, "--overwrite")
    earlier_logs = list(logs.glob("events.out.tfevents.*"))
    if not logs.exists():
        logs.mkdir()
        (logs / _UNFINISHED).touch()
    with display.progress_bar(steps, "agent-steps") as progress:
        policy = plan.train(progress=progress, tensorboard=logs)
    policy.save(folder, overwrite=True)
    for stale in (*earlier_logs, logs / _UNFINISHED):
        stale.unlink(missing_ok=True)
    return policy


def _of_drivers(game: Any, trainer: Any, roles: Options, options: Options) -> _Plan:
    from congestion_env.engine.run import simulate
    from congestion_env.studies.fleet import before_and_after, check_fleet

    if among_others := roles.keys() & {"others", "steered"}:
        check_fleet(game, trainer, roles.get("others"), roles.get("steered"))
    _check_evaluation(game, options)
    train = partial(trainer.train, game, **roles, **_picked(options, "scenario", "noise", "delay"))
    if not among_others:
        return _Plan(train, lambda policy: simulate(game, policy, **options).summary)

    def measure(policy: Any) -> dict[str, Any]:
        played = options | {key: each for key, each in roles.items() if key != "reward"}
        settings = _picked(options, "rounds", "burn_in", "seed")
        return before_and_after(game, policy, **played) | _about(game, policy) | settings

    return _Plan(partial(train, start=options["start"]), measure)


def _of_planner(game: Any, trainer: Any, drivers: Any, roles: Options, options: Options) -> _Plan:
    if not hasattr(trainer, "train_planner"):
        raise InputError(f"{trainer.algorithm} cannot train a planner: use ppo")
    if roles.keys() - {"warm_up"}:
        raise InputError("--others, --steered and --reward are for drivers, not for --planner")
    _check_evaluation(game, options)
    conditions = _picked(options, "scenario", "noise", "delay", "feedback")
    return _Plan(
        partial(trainer.train_planner, game, drivers, **roles, **conditions),
        lambda planner: planner.evaluate(game, drivers, **roles, **options),
    )


def _at_junctions(game: Any, trainer: Any, roles: Options, options: Options) -> _Plan:
    from congestion_env.envs.junctions.batch import JunctionBatch

    if not hasattr(trainer, "train_junctions"):
        raise InputError(f"{trainer.algorithm} cannot train at junctions: use ppo")
    for key, value in (options | {"reward": roles.get("reward")}).items():
        if value and key not in ("scenario", "rounds", "seed"):
            raise InputError(f"--{key.replace('_', '-')} does not go with --junctions")
    days, conditions = count("rounds", options["rounds"]), roles | _picked(options, "scenario")
    JunctionBatch(game, **conditions)

    def measure(policy: Any) -> dict[str, Any]:
        costs = policy.costs(game, days, options["seed"], **conditions)
        means = {f"{name}_cost": float(each.mean()) for name, each in costs.items()}
        return _about(game, policy) | means | _picked(options, "rounds", "seed")

    return _Plan(partial(trainer.train_junctions, game, **conditions), measure)


def _about(game: Any, policy: Any) -> dict[str, Any]:
    about = {"learner": repr(policy), "game": game.name, "players": game.players}
    return about | {"notes": list(game.notes)}


def _picked(options: Options, *keys: str) -> Options:
    return {key: options[key] for key in keys}


def _print(title: str, summary: dict[str, Any]) -> None:
    if "after" in summary:
        before, after = summary["before"], summary["after"]
        names = sorted(after, key=lambda name: not name.endswith("_cost"))
        rows = [(name, before.get(name), after[name]) for name in names]
        display.print_table(title, rows, ("", "before", "after"))
        title = "Settings"
    hidden = ("learner", "notes", "game", "players", "before", "after")
    figures = {key: value for key, value in summary.items() if key not in hidden}
    display.print_figures(title, figures, summary["notes"])


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _trainer(text: str, **options: Any) -> Any:
    """The learner that --algorithm describes, with those ``options`` that were given."""
    from congestion_env.learning.plugins import installed_learners, load_learner

    name, parameters = split_settings(text, installed_learners)
    for key, value in options.items():
        if value is not None and parameters.setdefault(key, value) != value:
            raise InputError(f"--{key} is {value}, but the algorithm says {key}={parameters[key]}")
    trainer = load_learner(name, **parameters)
    if not getattr(trainer, "trains", False):
        raise InputError(f"{name} needs no training: use `congestion run`, or an RL baseline")
    return trainer


def _check_evaluation(game: Any, options: dict[str, Any]) -> None:
    """Refuse now what would otherwise be refused only after the training."""
    from congestion_env.engine.config import OPTIONS, RunConfig
    from congestion_env.engine.loadings.choice import loading_for
    from congestion_env.engine.metrics.plan import checked_plan
    from congestion_env.engine.timeline import Timeline

    checked_plan(options["rounds"], options["burn_in"])
    config = RunConfig(**{key: options[key] for key in OPTIONS})
    loading_for(game).checked_start(Timeline(game, config.scenario), config.start)


def _new_folder(name: str) -> Path:
    numbered = (Path("results", f"{name}-{number}") for number in itertools.count(1))
    return next(folder for folder in numbered if not folder.exists())
