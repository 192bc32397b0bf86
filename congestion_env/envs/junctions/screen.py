"""The arrays in which agents see a day.

Few are asked in any one step, so filling a fresh array would take most of its time. Observations
are therefore lent out read-only, and once nobody holds them only their changed rows are rewritten.
"""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from congestion_env import checks
from congestion_env.arrays import Bools
from congestion_env.compiled.bundle import Bundle
from congestion_env.engine.layout import MAX_ENTRIES
from congestion_env.envs.junctions.sight import (
    EXIT_FEATURES,
    OWN_FEATURES,
    Shown,
    idle,
    mask_all,
    show_all,
)
from congestion_env.envs.junctions.world import World
from congestion_env.envs.observation import with_mask
from congestion_env.envs.plain import UNBOUNDED

# A loop holds the last observations while it gets the next, and a learner perhaps one more.
_KEPT = 3


class Screen:
    """What the agents of some copies see.

    Attributes:
        space: That of one agent's observation.
    """

    def __init__(self, copies: int, agents: int, exits: int, as_dict: bool) -> None:
        entries = exits * len(EXIT_FEATURES) + len(OWN_FEATURES)
        checks.count("agents × observation size", copies * agents * entries, most=MAX_ENTRIES)
        self._shape = copies, agents, entries
        self._as_dict = checks.flag("dict_observations", as_dict)
        plain = spaces.Box(0, UNBOUNDED, (entries,), np.float32)
        self.space = with_mask(plain, exits) if as_dict else plain
        self._idle_masks = np.zeros((copies, agents, exits), bool)
        self._idle_masks[..., 0] = True
        self._lent: list[tuple[Bundle[Shown], memoryview, Callable[[], Any]]] = []

    def show(self, world: Bundle[World]) -> Any:
        """The observations for the coming step."""
        for place, (_, _, holder) in enumerate(self._lent):
            if holder() is None:
                shown, memory, _ = self._lent.pop(place)
                break
        else:
            shown = Bundle(idle(*self._shape))
            memory = shown.contents.observations.data.toreadonly()
            del self._lent[_KEPT - 1 :]
        show_all(world, shown)
        # Every view of this array keeps it alive, since its own base is no array.
        seen, self._last = np.asarray(memory), shown.contents
        self._lent.insert(0, (shown, memory, weakref.ref(seen)))
        if not self._as_dict:
            return seen
        return {"observation": seen, "action_mask": self.masks().view(np.int8)}

    def masks(self) -> Bools:
        """Those of the observations last shown."""
        masks = self._idle_masks.copy()
        mask_all(self._last, masks)
        return masks

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lent": []}
