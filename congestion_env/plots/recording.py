"""The traffic of a run or of an episode, round by round."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.engine.run import Run
from congestion_env.engine.system import System
from congestion_env.games.game import Game


class Traffic(NamedTuple):
    """What an animation shows, with a row for each of its ``rounds``."""

    game: Game
    title: str
    rounds: NDArray[Any]
    social_costs: Floats
    loads: Floats  # [row, link]
    costs: Callable[[int], Floats]  # a row's, without tolls; NaN where a link is closed
    names: tuple[str, str] = ("round", "social cost")  # of what `rounds` and `social_costs` hold


class Recording:
    """One episode of any of this package's environments, wrapped or not, for `animate`.

    Args:
        copy: Which copy of the game to follow.

    Attributes:
        rounds: Those kept, counted from 0.
        link_loads, link_costs: An array for each. Costs leave tolls out, and are NaN where a link
            is closed.

    Examples:
        >>> from congestion_env import batch_env
        >>> env = batch_env("pigou", players=2)
        >>> recording, _ = Recording(env), env.reset(seed=0)
        >>> _ = env.step([[0, 1]])
        >>> recording.add()
        >>> recording.link_loads
        [array([0.5, 0.5])]
    """

    def __init__(self, env: Any, copy: int = 0) -> None:
        self._games = games = _games_beneath(env)
        self._copy = checks.count("copy", copy, least=0, most=games.copies - 1)
        self.rounds: list[int] = []
        self.link_loads: list[Floats] = []
        self.link_costs: list[Floats] = []
        self.social_costs: list[float] = []

    def add(self) -> None:
        """Keep the round last played. Call it after each step; one that played none adds none."""
        round, system = self._games.round - 1, self._games.simulation.system
        last = self.rounds[-1] if self.rounds else -1
        if round < 0 or round == last:
            return
        if round < last:
            raise InputError("a Recording holds one episode: make another for the next")
        self.rounds.append(round)
        self.social_costs.append(float(system.loading.social_costs()[self._copy]))
        self.link_loads.append(
            system.loading.by_copy(system.loading.traffic.loads)[self._copy].copy()
        )
        self.link_costs.append(last_costs(system)[self._copy].copy())


def last_costs(system: System) -> Floats:
    """The links' costs without tolls in the last round, [copy, link]; NaN where one was closed."""
    closed = system.schedules.closed_in(system.round - 1).T  # of each copy, or one for all
    return np.where(closed, np.nan, system.loading.by_copy(system.loading.traffic.real_costs))


def traffic_of(played: Run | Recording) -> Traffic:
    """The traffic in the rounds that were kept."""
    checks.instance("what is animated", played, Run | Recording, "a Run or a Recording")
    if isinstance(played, Run):
        return _traffic_of_run(played)
    if not played.rounds:
        raise InputError("the Recording is empty: call its add() after each step")
    game, loads, costs = played._games.game, np.array(played.link_loads), played.link_costs
    social_costs = np.array(played.social_costs)
    return Traffic(game, game.name, np.array(played.rounds), social_costs, loads, costs.__getitem__)


def _traffic_of_run(run: Run) -> Traffic:
    system, loads = run._system, run.link_loads
    rounds, social_costs = (run.history[key].to_numpy() for key in ("round", "social_cost"))

    def costs(row: int) -> Floats:
        round = int(rounds[row])
        game = system.timeline.game_during(round, round + 1) or run.game
        return np.where(system.schedules.closed_in(round)[:, 0], np.nan, game.costs(loads[row]))

    title = f"{run.summary['learner']} on {run.game.name}"
    return Traffic(run.game, title, rounds, social_costs, loads, costs)


def spread(rows: int, most: int) -> Ints:
    """Up to ``most`` of these rows in order, with the last, and the first if there is room.

    Even steps could fall in with a cycle and hide it, so each is drawn from a stretch of its own.
    """
    edges = np.linspace(0, rows, min(rows, most) + 1).round().astype(np.int64)
    chosen = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    chosen[0], chosen[-1] = 0, rows - 1
    return chosen


def _games_beneath(env: Any) -> Any:
    """The `VectorGame` of which ``env`` is a view."""
    base = getattr(env, "unwrapped", getattr(env, "base_env", env))
    for games in (getattr(base, "games", None), base):
        if hasattr(games, "traffic") and hasattr(games, "simulation"):
            return games
        if hasattr(games, "tick"):
            raise InputError("a junction environment needs no Recording: animate its traffic()")
    raise InputError(f"expected one of this package's environments, not {env!r:.60}")
