"""The PettingZoo parallel environment in which an episode is one day."""

import contextlib
import operator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from congestion_env.arrays import Bools, Floats, Ints, Singles, read_only
from congestion_env.checks import InputError
from congestion_env.envs.config import RENDER_MODES
from congestion_env.envs.figures import each_copy
from congestion_env.envs.junctions.batch import JunctionBatch
from congestion_env.envs.parallel import Infos, Step, add_metrics
from congestion_env.envs.plain import UNBOUNDED
from congestion_env.envs.roster import MALFORMED, Roster, integers, names_of
from congestion_env.envs.views import View
from congestion_env.games.game import Game
from congestion_env.garbage import uncollected
from congestion_env.queues.drive import DayTraffic


class JunctionEnv(View, ParallelEnv[str, Any, Any]):
    """One day, with a choice at every junction. It is one copy of `JunctionBatch`; see there.

    Agents:
        ``driver_0``, ``driver_1``, ..., from the day's start until each arrives.

    Infos:
        "action_mask"; "node", the fork that the agent is asked about, or -1; and "links", the link
        that each action takes from there, or -1. The last step's also have "metrics".

    Examples:
        >>> from congestion_env import Day, junction_env
        >>> env = junction_env("grid", players=50, day=Day(0, 10))
        >>> observations, infos = env.reset(seed=0)
        >>> while env.agents:
        ...     observations, rewards, *_ = env.step(env.reference("current_queues"))
        >>> bool((env.arrivals > env.departures).all())
        True
    """

    games: JunctionBatch  # type: ignore[assignment]
    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "name": "congestion_junctions_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 10,
        "is_parallelizable": True,
    }

    def __init__(self, game: Game | str, **settings: Any) -> None:
        if "copies" in settings:
            raise InputError("a PettingZoo environment is one copy: use batch_env(junctions=True)")
        self.games = batch = JunctionBatch(game, **settings)
        self.game, self.render_mode, self.tick = batch.game, batch.render_mode, batch.tick
        self.possible_agents, self.agents = names_of(batch.steered.tolist()), []
        self.state_space = spaces.Box(0, UNBOUNDED, (self.game.links + 1,), np.float32)
        self._enlist(np.zeros(0, np.int64))

    @property
    def clock(self) -> float:
        """The time of day."""
        return float(self.games.clock[0])

    @property
    def departures(self) -> Floats:
        """When each of ``possible_agents`` sets out."""
        return self.games.departures[0, :]

    @property
    def arrivals(self) -> Floats:
        """When each arrived or, if it was truncated, would; infinite for one still to arrive."""
        return self.games.arrivals[0, :]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The same space for every agent."""
        return self.games.observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The same space for every agent."""
        return self.games.action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        """Start a day. ``options`` may give "scenario" and "departures" for it."""
        seen, _ = self.games.reset([seed], options)
        self._enlist(np.arange(self.games.agents))
        return self._told(seen)

    @uncollected
    def step(self, actions: dict[str, Any]) -> Step:
        """Take the answers and move on. A bad action raises `InputError` and changes nothing."""
        if not self._seats.size:
            raise InputError("no episode is in progress: call reset()")
        seats, roster = self._seats, self._roster
        seen, rewards, terminated, truncated, info = self.games.step(self._as_array(actions))
        observations, infos = self._told(seen)
        add_metrics(infos, each_copy(info["metrics"], 1)[0] if info else {})
        ends: list[Bools] = [terminated[0, seats], truncated[0, seats]]
        flags = [roster.deal([False, True], each.astype(np.int64)) for each in ends]
        if (gone := ends[0] | ends[1]).any():
            self._enlist(seats[~gone])
        return observations, roster.deal(rewards[0].tolist(), seats), flags[0], flags[1], infos

    def reference(self, policy: str) -> dict[str, int]:
        """The actions of the shortest route at "free_flow", or on the "current_queues"."""
        return dict(
            zip(
                self._roster.names,
                self.games.reference(policy)[0, self._seats].tolist(),
                strict=True,
            )
        )

    def action_masks(self) -> dict[str, Bools]:
        """Which exits each agent may take."""
        return dict(zip(self._roster.names, self.games.action_masks()[0, self._seats], strict=True))

    def state(self) -> Singles:
        """The wait on each link, and the time since the day's start, over ``time_scale``."""
        return self.games.state()[0, :]

    def traffic(self) -> DayTraffic:
        """The day so far, as `drive` gives one."""
        return self.games.traffic()

    def render(self) -> Any:
        """The traffic now, as the ``render_mode`` says."""
        return self.games.render()

    def _enlist(self, seats: Ints) -> None:
        self._seats = seats
        self._roster = Roster(list(map(self.possible_agents.__getitem__, seats.tolist())))
        self.agents = self._roster.names.copy()

    def _told(self, seen: Any) -> tuple[dict[str, Any], Infos]:
        """Observations and infos. Those who are not asked share read-only arrays."""
        batch, roster = self.games, self._roster
        _, asked, nodes = batch.asked()
        picks = np.zeros(batch.agents, np.int64)
        picks[asked] = np.arange(1, asked.size + 1)
        picks, as_dict = picks[self._seats], isinstance(seen, dict)
        rows, masks = (
            list(read_only(np.vstack([np.eye(1, each.shape[2], dtype=each.dtype), each[0, asked]])))
            for each in (
                seen["observation"] if as_dict else seen,
                batch.action_masks().view(np.int8),
            )
        )
        links = read_only(np.vstack([np.full_like(batch.exits[0], -1), batch.exits[nodes]]))
        infos = [
            {"action_mask": mask, "node": node, "links": own}
            for mask, node, own in zip(masks, [-1, *nodes.tolist()], links, strict=True)
        ]
        shown: list[Any] = rows
        if as_dict:
            shown = [{"observation": r, "action_mask": m} for r, m in zip(rows, masks, strict=True)]
        return roster.deal(shown, picks, copies=as_dict), roster.deal(infos, picks, copies=True)

    def _as_array(self, actions: Any) -> Ints:
        array, most = np.zeros((1, self.games.agents), np.int64), self.games.exits.shape[1] - 1
        try:
            array[0, self._seats] = integers(self._roster.collect(actions))
            if array.min() >= 0 and array.max() <= most:
                return array
        except MALFORMED:
            pass
        self._roster.refuse(actions, self.check_action)

    def check_action(self, agent: str, action: Any) -> None:
        """Raise `InputError` unless ``action`` is valid."""
        most = self.games.exits.shape[1] - 1
        with contextlib.suppress(TypeError):
            if 0 <= operator.index(action) <= most:
                return
        raise InputError(
            f"the action of {agent} must be an integer from 0 to {most}, not {action!r}"
        )
