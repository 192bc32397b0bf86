"""A game of a study with the conditions that it is played under, solved once for all its runs."""

import functools
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from congestion_env import checks
from congestion_env.catalogue.built_in import BUILT_IN
from congestion_env.catalogue.loading import load_game
from congestion_env.checks import InputError
from congestion_env.dynamics.shares import changed_classes
from congestion_env.engine.config import OPTIONS, RunConfig
from congestion_env.engine.loadings.choice import loading_for
from congestion_env.engine.metrics.meter import checked_metrics
from congestion_env.engine.timeline import Timeline
from congestion_env.formats.text import blaming
from congestion_env.games.drivers import Drivers
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.learning.contract import missing_method
from congestion_env.learning.feedback import model_for
from congestion_env.learning.mix import Mix
from congestion_env.studies.runner.entrant import Entrant, entrants
from congestion_env.studies.runner.fingerprints import digest
from congestion_env.studies.runner.spec import Conditions, GameEntry, Settings, checked_seeds

# The group that follows the learner under study, where others play too.
OWN = "own"


@dataclass(frozen=True, eq=False)
class Venue:
    """Where learners are compared.

    Attributes:
        game: The game's name, its parameters and a hash of its contents as loaded.
        conditions: Those of `Conditions` that shape a run, checked.
        equilibrium_cost: The mean cost of a unit of demand at equilibrium, where it is needed.
    """

    label: str
    game: Settings
    conditions: Settings
    seeds: list[int]
    config: RunConfig
    timeline: Timeline
    others: list[Entrant]
    equilibrium_cost: float | None

    @functools.cached_property
    def key(self) -> str:
        """A hash of all that the venue contributes to a run."""
        return digest([self.game, self.conditions])

    def population(self, learner: Any) -> Any:
        """``learner`` among the others, if there are any."""
        return _population(learner, self.others, self.conditions["share"])

    def admit(self, entrant: Entrant) -> None:
        """Refuse a learner that cannot play here."""
        with blaming(f"{entrant.label} on {self.label}"):
            if not entrant.trains and (method := missing_method(entrant.example)):
                raise InputError(f"it is not a learner: it has no method {method}")
            model_for(entrant.example, self.config.feedback, self.timeline.game.atomic)

    @functools.cached_property
    def _packed(self) -> bytes:
        return pickle.dumps([getattr(self, name) for name in self.__dataclass_fields__], 5)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._packed,)


@functools.lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Venue:
    """One object for all of a worker's runs, since default rates are cached for each game."""
    return Venue(*pickle.loads(packed))


class Venues:
    """Makes venues, loading each game once. Paths are taken from ``folder``."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._games: dict[str, tuple[Game, Settings]] = {}

    def of(self, entry: GameEntry, defaults: Settings) -> list[Venue]:
        """A venue for each variant of ``entry``, whose own conditions override ``defaults``."""
        made = []
        for label, settings in entry.variants(entry.game):
            own = {key: settings.pop(key) for key in Conditions.model_fields if key in settings}
            with blaming(f"game {label}"):
                given = Conditions.checked(defaults | own)
                made.append(self._venue(label, *self._game(entry.game, settings), given))
        return made

    def _game(self, name: str, parameters: Settings) -> tuple[Game, Settings]:
        key = digest([name, parameters])
        if key not in self._games:
            source = name if name in BUILT_IN else self._located(name)
            located = {key: value for key, value in parameters.items() if "." not in key}
            if isinstance(located.get("demand"), str):
                located["demand"] = self._located(located["demand"])
            try:
                game = load_game(source, **located)
            except checks.UnknownNameError as error:
                # The key that the game does not know may be a mistyped condition.
                if error.name in parameters:
                    checks.one_of("key", error.name, [*error.known, *Conditions.model_fields])
                raise
            if dotted := {key: value for key, value in parameters.items() if key not in located}:
                game = _with_class_settings(game, dotted)
            contents = joblib.hash(game, "sha1")
            self._games[key] = game, {"name": name, "parameters": parameters, "contents": contents}
        return self._games[key]

    def _located(self, name: str) -> str:
        path = self.folder / os.path.expanduser(name)
        is_name = Path(name).name == name and not Path(name).suffix and not path.exists()
        return name if is_name or not name else str(path.absolute())

    def _venue(self, label: str, game: Game, identity: Settings, given: Conditions) -> Venue:
        others = [each for entry in given.others for each in entrants(entry, self.folder)]
        scenario = (
            checks.call_with(Scenario, given.scenario, "scenario") if given.scenario else None
        )
        options = {key: getattr(given, key) for key in OPTIONS if key != "scenario"}
        config = RunConfig(scenario=scenario, **options)
        first = checks.count("burn_in", given.burn_in, least=0)
        rounds, metrics = checks.count("rounds", given.rounds), checked_metrics(given.metrics)
        share = checks.number("share", given.share, positive=True, below=1) if others else 1.0
        conditions = {
            "rounds": rounds,
            "burn_in": first,
            **{key: getattr(config, key) for key in OPTIONS},
            "scenario": given.scenario,
            "others": [each.identity for each in others],
            "share": share,
            "metrics": list(metrics),
            "checkpoints": checks.count("checkpoints", given.checkpoints, least=0),
        }
        split = _population(None, others, share).split(game) if others else game
        timeline = Timeline(split, scenario)
        # Solving here finds bad settings before any run, and leaves threads nothing to race for.
        loading_for(split).checked_start(timeline, config.start)
        if "cost_ratio" in metrics:
            timeline.total_optimum(first, first + rounds)
        cost = timeline.equilibrium_cost(first, first + rounds) if "regret" in metrics else None
        venue = Venue(
            label, identity, conditions, checked_seeds(given.seeds), config, timeline, others, cost
        )
        for other in others:
            if other.trains:
                raise InputError(f"{other.label} needs training, so it cannot be among the others")
            venue.admit(other)
        return venue


def _with_class_settings(game: Game, settings: Settings) -> Game:
    """``game`` with settings such as "av.share", which mean what they do in a sweep."""
    if not game.classes:
        raise InputError(f"{next(iter(settings))} is a class's setting, but the game has none")
    changes = {}
    for key, value in settings.items():
        name, _, field = key.rpartition(".")
        changes[name, checks.one_of("class setting", field, checks.keywords(Drivers))] = value
    return game.replace(classes=changed_classes(game.classes, changes))


def _population(learner: Any, others: list[Entrant], share: float) -> Any:
    if not others:
        return learner
    members = {OWN: learner} | {f"other {n}": each.new() for n, each in enumerate(others, 1)}
    return Mix(members, shares=[share, *[(1 - share) / len(others)] * len(others)])
