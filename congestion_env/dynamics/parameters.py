"""Changing a named parameter of a game or a learner."""

import functools
import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any

from congestion_env import checks
from congestion_env.catalogue.built_in import BUILT_IN
from congestion_env.catalogue.loading import load_game
from congestion_env.checks import InputError
from congestion_env.games.game import OPTIONS, Game
from congestion_env.learning.mix import Mix, members_of, tuned_learners


class Parameters:
    """The parameters of a game and a learner, by name.

    A name may be prefixed by "game.", "learner." or, in a `Mix`, a group's name and a dot. The
    learner's defaults are worked out once, for the game as loaded.
    """

    def __init__(self, game: Game, learner: Any) -> None:
        self._game, self._given = game, members_of(learner)
        self._tuned = tuned_learners(learner, game)
        own = (
            list(inspect.signature(BUILT_IN[game.name]).parameters)[1:]
            if game.recipe is not None
            else []
        )
        self._of_game = {
            prefix + name: name for prefix in ("", "game.") for name in (*OPTIONS, *own)
        }
        # Each name of a learner's parameter, with the groups that have it.
        self._of_learner: dict[str, list[str]] = {}
        for group, given in self._given.items():
            prefixes = ["", "learner.", *([f"{group}."] if isinstance(learner, Mix) else [])]
            for name in {**_arguments(given), **_arguments(self._tuned[group])}:
                for prefix in prefixes:
                    self._of_learner.setdefault(prefix + name, []).append(group)

    def owner(self, name: Any, others: tuple[str, ...] = ()) -> str:
        """Whose parameter it is, "game" or "learner"; or the name, if among ``others``."""
        if name in others:
            return str(name)
        if name not in self._of_game and name not in self._of_learner:
            plain = [
                each
                for each in {**self._of_game, **self._of_learner}
                if not each.startswith(("game.", "learner."))
            ]
            checks.one_of("parameter", name, dict.fromkeys([*plain, *others]))
        if name in self._of_game and name in self._of_learner:
            raise InputError(f"{name} is ambiguous: write game.{name} or learner.{name}")
        return "game" if name in self._of_game else "learner"

    def value(self, name: str) -> Any:
        """A learner's parameter, as given or as worked out."""
        group, key = self._of_learner[name][0], name.rpartition(".")[2]
        given = getattr(self._given[group], key, None)
        return getattr(self._tuned[group], key, None) if given is None else given

    def worked_out(self, learners: Mapping[str, Any]) -> dict[str, float]:
        """Each group's rate η, and its other numbers that were left out, by name."""
        return {
            f"{group}.{name}" if len(learners) > 1 else name: float(value)
            for group, learner in learners.items()
            for name, value in _arguments(learner).items()
            if isinstance(value, Real)
            and (name == "eta" or getattr(self._given[group], name, 0) is None)
        }

    def game(self, changes: Mapping[str, Any]) -> Game:
        """The game with some parameters changed."""
        game, named = self._game, {self._of_game[name]: value for name, value in changes.items()}
        if named.keys() - OPTIONS:
            shared = {key: named.pop(key) for key in OPTIONS if key in named}
            game, named = load_game(game.name, **(game.recipe or {}) | named), shared
        return game.replace(**named) if named else game

    def learners(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Each group's learner with some parameters changed, ready to play."""
        learners = dict(self._tuned)
        for group, given in self._given.items():
            own = {
                n.rpartition(".")[2]: v for n, v in changes.items() if group in self._of_learner[n]
            }
            if own:
                base = given if own.keys() <= _arguments(given).keys() else self._tuned[group]
                changed = type(base)(**_arguments(base) | own)
                learners[group] = tuned_learners(changed, self._game)["all"]
        return learners


def _arguments(learner: Any) -> dict[str, Any]:
    """The arguments that would make a learner again, if it keeps them under their own names."""
    kind: Any = type(learner)
    parameters = _signature(kind)
    return (
        {name: getattr(learner, name) for name in parameters}
        if all(hasattr(learner, n) for n in parameters)
        else {}
    )


_signature = functools.cache(checks.keywords)
