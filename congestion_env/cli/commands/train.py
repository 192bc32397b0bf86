"""`congestion train`."""

import itertools
from pathlib import Path
from typing import Any

import click

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams
from congestion_env.output import claim

_FILES = ("summary.json", "policy.json", "weights.npz", "tensorboard")


@click.command("train")
@arguments.game_argument
@click.option(
    "--algorithm", default="ppo", show_default=True, help="ppo, a2c or dqn, with any :key=value,..."
)
@click.option("--steps", type=int, metavar="N", help="The training budget, in agent-steps.")
@click.option(
    "--planner", metavar="LEARNER", help="Train a planner who sets tolls on this learner instead."
)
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
    players: int | None,
    out: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a policy on GAME, save it, and measure its sampled play.

    The folder that it is saved in can then be given wherever a LEARNER is.

    \b
    Examples:
      congestion train braess --players 100 --algorithm ppo --out trained
      congestion run braess --players 500 --learner trained
      congestion train two_links:b=0.7 --players 4 --algorithm a2c:shared=false
      congestion train two_links:b=0.7,demand=20 --planner hedge:eta=1
    """
    from congestion_env.engine.run import simulate
    from congestion_env.envs.extra import require

    with streams.prints_diverted():
        require()
        require("tensorboard")
        loaded, crowd = (
            arguments.game_from(game, players),
            planner and arguments.learner_from(planner),
        )
        told = None if planner else options["feedback"]
        trainer = _trainer(algorithm, steps=steps, seed=options["seed"] or None, feedback=told)
        if planner and not hasattr(trainer, "train_planner"):
            raise InputError(f"{algorithm} cannot train a planner: use ppo")
        _check_evaluation(loaded, options)
        folder = Path(out or _new_folder(f"{loaded.name}-{trainer.algorithm}"))
        paths = claim(folder, _FILES, overwrite, "--overwrite")
        earlier_logs = list(paths[-1].glob("events.out.tfevents.*"))
        conditions = {key: options[key] for key in ("noise", "delay", "scenario")}
        with display.progress_bar(trainer.steps, "agent-steps") as progress:
            conditions |= {"progress": progress, "tensorboard": paths[-1]}
            if planner:
                trained = trainer.train_planner(
                    loaded, crowd, feedback=options["feedback"], **conditions
                )
            else:
                trained = trainer.train(loaded, **conditions)
        trained.save(folder, overwrite=True)
        for log in earlier_logs:
            log.unlink()
        if planner:
            summary = trained.evaluate(loaded, crowd, **options)
        else:
            summary = simulate(loaded, trained, **options).summary
        summary |= {"training": repr(trainer), "saved": str(folder)}
        paths[0].write_text(display.to_json(summary) + "\n", encoding="utf-8")
    if as_json:
        click.echo(display.to_json(summary))
    else:
        hidden = ("learner", "notes", "game", "players")
        figures = {key: value for key, value in summary.items() if key not in hidden}
        display.print_figures(f"{summary['learner']} on {loaded}", figures, summary["notes"])


def _trainer(text: str, **options: Any) -> Any:
    """The learner that --algorithm describes, with those ``options`` that were given."""
    from congestion_env.learning.plugins import load_learner

    name, parameters = arguments.split_settings(text)
    for key, value in options.items():
        if value is not None and parameters.setdefault(key, value) != value:
            raise InputError(f"--{key} is {value}, but the algorithm says {key}={parameters[key]}")
    trainer = load_learner(name, **parameters)
    if not getattr(trainer, "trains", False):
        raise InputError(f"{name} needs no training: use `congestion run`, or ppo, a2c or dqn")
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
