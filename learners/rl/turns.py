"""Independent models in one game.

A model's `learn` steps its environment itself, so each runs in a thread of its own. Only one
thread runs at a time, in a fixed order, which keeps the result the same from run to run.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn

from congestion_env.envs.sb3 import SlotEnv


class _Seat(SlotEnv):
    """One agent's slot in every copy."""

    def __init__(self, env: SlotEnv, moves: SimpleQueue[Any]) -> None:
        self.render_mode, self._moves = None, moves
        self.news: SimpleQueue[Any] = SimpleQueue()
        VecEnv.__init__(self, env.games.copies, env.observation_space, env.action_space)

    def reset(self) -> NDArray[Any]:
        return np.asarray(self._wait())

    def step_wait(self) -> VecEnvStepReturn:
        self._moves.put(self._actions)
        return self._wait()  # type: ignore[no-any-return]

    def _wait(self) -> Any:
        if (news := self.news.get()) is None:
            raise CancelledError
        return news


class Turns:
    """``env`` divided into ``seats``: an environment for each agent's model."""

    def __init__(self, env: SlotEnv) -> None:
        self._env = env
        self._moves: SimpleQueue[Any] = SimpleQueue()
        self.seats = [_Seat(env, self._moves) for _ in range(env.games.agents)]

    def run(self, jobs: Sequence[Callable[[], Any]]) -> None:
        """Run each seat's job. All must reset once and then take equally many steps."""
        count = len(self.seats)
        with ThreadPoolExecutor(count) as pool:
            try:
                futures = [pool.submit(job) for job in jobs]
                for future in futures:
                    future.add_done_callback(lambda _: self._moves.put(None))
                first = self._env.reset()
                moves = self._round([first[seat::count] for seat in range(count)])
                while all(move is not None for move in moves):
                    actions = np.stack(moves, axis=1)
                    results: Any = self._env.step(actions.reshape(-1, *actions.shape[2:]))
                    moves = self._round(
                        [tuple(part[seat::count] for part in results) for seat in range(count)]
                    )
            finally:
                for each in self.seats:
                    each.news.put(None)
        for error in (future.exception() for future in futures):
            if error and not isinstance(error, CancelledError):
                raise error

    def _round(self, news: list[Any]) -> list[Any]:
        """Tell each seat in turn its news, and wait for its move; None once its job is over."""
        moves = []
        for seat, own in zip(self.seats, news, strict=True):
            seat.news.put(own)
            moves.append(self._moves.get())
        return moves
