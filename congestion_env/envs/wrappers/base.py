"""What the metric wrappers share: a meter for each episode, and rows for the log."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pettingzoo.utils.wrappers.base import BaseWrapper
from pettingzoo.utils.wrappers.base_parallel import BaseParallelWrapper

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.engine.metrics.meter import Meter
from congestion_env.engine.metrics.plan import NEVER, Plan
from congestion_env.envs.parallel import Infos, Step, add_metrics
from congestion_env.envs.policy import base_of
from congestion_env.envs.roster import names_of
from congestion_env.envs.views import View
from congestion_env.envs.wrappers.board import Board
from congestion_env.envs.wrappers.log import KEYS, Log
from congestion_env.garbage import uncollected
from congestion_env.output import path_of

if TYPE_CHECKING:
    import pandas as pd


class MetricWrapper(View, BaseParallelWrapper[str, Any, Any]):
    """Measures whatever steps the environment, and adds the figures to the last infos' "metrics".

    Args:
        env: A parallel or AEC environment, wrapped or not. Stacked metric wrappers share one
            ``log``.
        burn_in: The rounds at the start of each episode that are not measured.
        every: Log every this-many rounds in ``log.steps``. All rounds count towards the metrics.
        agent_steps: Log each agent in those rounds too.
        tensorboard: A folder to which the whole stack writes too: each logged round as
            ``round/regret`` and so on, and each finished episode as ``episode/regret``.
        in_infos: Whether to add the "metrics". TorchRL's `PettingZooWrapper` cannot take them in a
            non-atomic game, where it reads every key of the infos.
    """

    metrics: ClassVar[tuple[str, ...]]

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        wrapper = super().__new__(cls)
        if not hasattr(env, "agent_iter"):
            return wrapper
        cls.__init__(wrapper, env, *arguments, **options)
        return AECMetricWrapper(env, wrapper)

    def __init__(
        self,
        env: Any,
        burn_in: int = 0,
        every: int = 1,
        agent_steps: bool = False,
        tensorboard: str | Path | None = None,
        in_infos: bool = True,
    ) -> None:
        self._base = base_of(env, aec=True)
        super().__init__(env)
        self.games = self._base.games
        self.burn_in = checks.count("burn_in", burn_in, least=0)
        self._every = checks.count("every", every)
        self._agent_steps = checks.flag("agent_steps", agent_steps)
        self._in_infos = checks.flag("in_infos", in_infos)
        config = self._base.games.config
        if in_infos and config.metrics and config.burn_in != self.burn_in:
            raise InputError("a metric wrapper must have the burn_in of its environment's metrics")
        inner = getattr(env, "log", None)
        self.log = inner if isinstance(inner, Log) else Log()
        for other in self.log.sources:
            if type(other) is type(self):
                raise InputError(f"the environment already has a {type(self).__name__}")
            if other.burn_in != self.burn_in:
                raise InputError("stacked metric wrappers must have the same burn_in")
        if tensorboard is not None:
            folder = path_of("tensorboard", tensorboard)
            self.log.board = self.log.board or Board(folder)
            if self.log.board.folder != folder:
                raise InputError("stacked metric wrappers must have the same tensorboard folder")
        self.log.sources.append(self)
        self._played = 0  # over all episodes
        self._rows: dict[str, list[dict[str, Any]]] = {name: [] for name in KEYS}
        self._meter: Meter | None = None
        self._base.before_reset.append(self._close_episode)

    def step_values(self, meter: Meter) -> dict[str, Any]:
        """This wrapper's columns of ``log.steps``."""
        return meter.summary()

    def agent_values(self, meter: Meter) -> dict[str, Floats]:
        """This wrapper's columns of ``log.agents``, each [agent]."""
        return {}

    @uncollected
    def step(self, actions: dict[str, Any]) -> Step:
        """Play a round and measure it."""
        result = self.env.step(actions)
        self.measure(result[4])
        return result

    def measure(self, infos: Infos) -> None:
        """Take in the round that has just been played."""
        system, round = self._base.simulation.system, self._base.games.round - 1
        if self._meter is None or self._meter.system is not system:
            self._meter = Meter(system, self.metrics, Plan(system.first + self.burn_in, NEVER))
        meter, board, self._played = self._meter, self.log.board, self._played + 1
        if round >= self.burn_in:
            if round - self.burn_in != meter.rounds:
                raise InputError("a round was played past this wrapper: call reset() and step it")
            meter.take_round()
            if meter.rounds % self._every == 0:
                key = {"episode": self._base.episodes - 1, "round": round}
                values = self.step_values(meter)
                self._rows["steps"].append(key | values)
                if board:
                    board.write("round", values, self._played)
                if self._agent_steps:
                    self._rows["agent_steps"].append(key | self.agent_values(meter))
            if not self._base.agents:
                summary = self.own_summary()
                numbers = {k: v for k, v in summary.items() if isinstance(v, int | float)}
                add_metrics(infos, numbers if self._in_infos else {})
                if board:
                    board.write("episode", summary, self._played)
                    board.flush()

    def close(self) -> None:
        """Finish the TensorBoard file, if there is one."""
        if self.log.board:
            self.log.board.close()
        self.env.close()  # type: ignore[no-untyped-call]

    def own_summary(self) -> dict[str, Any]:
        """This wrapper's metrics over the latest episode."""
        if self._meter is None or not self._meter.rounds:
            raise InputError("no round of this episode has been measured yet")
        return self._meter.summary()

    def table(self, name: str) -> "pd.DataFrame":
        """This wrapper's columns of one of the log's tables."""
        import pandas as pd

        rows = self._rows[name] + self._closing_rows().get(name, [])
        if name in ("steps", "episodes") or not rows:
            table = pd.DataFrame(rows)
            undefined = [column for column in table if table[column].isna().all()]
            return table.astype(dict.fromkeys(undefined, float))
        names = names_of(range(self._base.game.agents))
        columns = {
            k: np.concatenate([np.broadcast_to(r[k], len(names)) for r in rows]) for k in rows[0]
        }
        return pd.DataFrame({"agent": names * len(rows), **columns})

    def _close_episode(self) -> None:
        """The last episode stays in the log, finished or not."""
        for name, rows in self._closing_rows().items():
            self._rows[name] += rows
        if self._meter:
            self._meter.clear()

    def _closing_rows(self) -> dict[str, list[dict[str, Any]]]:
        """The latest episode's rows, as it stands."""
        meter = self._meter
        if meter is None or not meter.rounds:
            return {}
        key, game = {"episode": self._base.episodes - 1}, self._base.game
        scalars = {k: v for k, v in self.own_summary().items() if not isinstance(v, np.ndarray)}
        agents = {
            "pair": game.agent_pairs,
            "weight": game.agent_weights,
            **self.agent_values(meter),
        }
        return {"episodes": [{**key, "rounds": meter.rounds, **scalars}], "agents": [key | agents]}


class AECMetricWrapper(View, BaseWrapper[str, Any, Any]):
    """What a `MetricWrapper` makes of an AEC environment."""

    def __init__(self, env: Any, measuring: MetricWrapper) -> None:
        super().__init__(env)
        self._measuring, self.games, self.log = measuring, measuring.games, measuring.log

    def step(self, action: Any) -> None:
        """Take the selected agent's action, and measure the round if that plays it."""
        before = self.games.round
        self.env.step(action)
        if self.games.round != before:
            self._measuring.measure(self.env.infos)

    def close(self) -> None:
        """Finish the TensorBoard file, if there is one."""
        self._measuring.close()
