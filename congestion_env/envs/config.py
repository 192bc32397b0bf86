"""The options that mean the same in every environment."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from congestion_env import checks
from congestion_env.arrays import snapshot
from congestion_env.checks import InputError
from congestion_env.engine import config as runs
from congestion_env.engine.config import RunConfig
from congestion_env.engine.metrics.meter import checked_metrics
from congestion_env.games import game as games

FIGURES = ("regret", "cost_ratio", "nash_gap", "flow_variance", "amplitude")
# These follow a disturbance, and nothing says how an outside policy would react to one.
UNKNOWABLE = ("lyapunov", "verdict")
RENDER_MODES = ["human", "ansi", "rgb_array"]
MAX_COPIES = 100_000


@dataclass(frozen=True, eq=False)
class EnvConfig:
    """An environment's options, checked.

    Args:
        copies: How many games are played side by side.
        max_cycles: The rounds in an episode.
        scenario: A `Scenario`; or a list of them, or a function from a NumPy generator to one,
            from which each copy draws its own for each episode.
        warm_up: Rounds that the learners first play for all agents, once, in the game as loaded.
            Every episode starts from what they have learned.
        reward_scale: The cost that makes a reward of -1; by default, about the mean cost at the
            Wardrop equilibrium.
        metrics: Which of `simulate`'s to measure in each episode, in true units; by default
            `FIGURES`, but for ``cost_ratio`` where scenarios come from a function, and with
            ``splittable_gap`` where populations are steered.
        burn_in: The rounds at the start of an episode that they leave out.
        render_mode: "ansi" gives text, "human" prints it, and "rgb_array" gives a picture.
        run: The other options of a run.
    """

    run: RunConfig
    copies: int = 1
    max_cycles: int = 100
    scenario: Any = None
    warm_up: int = 0
    reward_scale: float | None = None
    metrics: Iterable[str] | None = None
    burn_in: int = 0
    render_mode: str | None = None

    def __post_init__(self) -> None:
        rounds, scale = checks.count("max_cycles", self.max_cycles), self.reward_scale
        if scale is not None:
            scale = checks.number("reward_scale", scale, positive=True)
        vars(self).update(
            copies=checks.count("copies", self.copies, most=MAX_COPIES),
            max_cycles=rounds,
            scenario=snapshot(self.scenario),
            warm_up=checks.count("warm_up", self.warm_up, least=0, most=2**40),
            reward_scale=scale,
            metrics=self.metrics if self.metrics is None else checked_metrics(self.metrics),
            burn_in=checks.count("burn_in", self.burn_in, least=0, most=rounds - 1),
        )
        for name in set(UNKNOWABLE).intersection(self.metrics or ()):
            raise InputError(f"{name} cannot be measured while actions come from outside")
        if self.render_mode is not None:
            checks.one_of("render_mode", self.render_mode, RENDER_MODES)

    @classmethod
    def taken_from(cls, keywords: dict[str, Any], **run_defaults: Any) -> EnvConfig:
        """Those of ``keywords`` that are options of an environment, which are removed from it."""
        own = {key: keywords.pop(key) for key in _OWN if key in keywords}
        return cls(RunConfig.taken_from(keywords, **run_defaults), **own)


_OWN = tuple(field.name for field in dataclasses.fields(EnvConfig))[1:]
OPTIONS = tuple(dict.fromkeys([*_OWN, *runs.OPTIONS]))


def refuse_settings(options: Any, owner: Any) -> None:
    """Refuse a reset's ``options`` that are fixed in the environment, and let others pass."""
    checks.instance("options", options, Mapping | None, "a dict")
    if options:
        settings = {*checks.keywords(owner), *OPTIONS, *games.OPTIONS, "agent", "num_envs"}
        for key in settings.intersection(options) - {"scenario"}:
            raise InputError(f"{key} cannot be changed in an environment: give it when making one")
