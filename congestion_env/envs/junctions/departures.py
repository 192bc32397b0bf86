"""When the players set out, and which of them follow a route."""

from typing import Any

import numpy as np

from congestion_env.arrays import Floats, Ints, Keys
from congestion_env.checks import InputError
from congestion_env.compiled.random import OFFSET, agent_keys, draws
from congestion_env.envs.junctions.others import Others
from congestion_env.games.game import Game
from congestion_env.queues.drive import checked_departures, day_of


class Departures:
    """The steered players' times are ``given`` or drawn, and the ``others`` choose a slot."""

    def __init__(self, game: Game, steered: Ints, others: Others | None, given: Any) -> None:
        self._day, self._players = day_of(game), game.agents
        self._steered, self._others = steered, others
        self._given = None if given is None else self._checked(given)

    def set_out(self, seeds: Keys, given: Any, restart: bool) -> tuple[Floats, Ints]:
        """Every player's departure and first step, [copy, player].

        Times that are ``given`` here hold for one day. At a ``restart`` the others forget all but
        the warm-up.
        """
        given = self._given if given is None else self._checked(given)
        keys = agent_keys(seeds, self._players).T
        offsets = draws(keys.ravel(), 1, 0, OFFSET).reshape(keys.shape)  # in its span or slot
        departures = self._day.start + (self._day.end - self._day.start) * offsets
        if given is not None:
            departures[:, self._steered] = given
        if not self._others:
            return departures, np.zeros((1, self._players), np.int64)
        if restart:
            self._others.restart(seeds)
        return departures, self._others.set_out(offsets, departures)

    def _checked(self, departures: Any) -> Floats:
        times, day = checked_departures(departures, self._steered.shape), self._day
        if times.min() < day.start or times.max() > day.end:
            raise InputError(f"departures must be within the day, {day.start:g} to {day.end:g}")
        return times
