"""What a study file may say, and the grid of settings that it stands for."""

import dataclasses
import itertools
import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from congestion_env import checks
from congestion_env.catalogue.loading import game_names
from congestion_env.checks import InputError
from congestion_env.envs.config import FIGURES
from congestion_env.formats.settings import Names, split_settings
from congestion_env.formats.text import blaming, read_lines
from congestion_env.games.day import Day
from congestion_env.games.drivers import Drivers
from congestion_env.games.scenario import Scenario
from congestion_env.learning.plugins import installed_learners

MAX_RUNS = 1_000_000
Settings = dict[str, Any]
_NAMES: dict[str, Names] = {"game": game_names, "learner": installed_learners}


class Spec(BaseModel):
    """A table of a TOML file."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """``given`` as this kind of table, or an error that names the key at fault."""
        if cls.model_config["extra"] == "forbid":
            for key in given:
                checks.one_of("key", key, cls.model_fields)
        try:
            return cls.model_validate({key: _as_data(key, each) for key, each in given.items()})
        except ValidationError as error:
            fault = error.errors()[0]
            place = ", ".join(f"entry {p + 1}" if isinstance(p, int) else p for p in fault["loc"])
            found = "" if fault["type"] == "missing" else f" (found {fault['input']!r:.60})"
            raise InputError(f"{place}: {fault['msg'].lower()}{found}") from None


class Entry(Spec):
    """A game or learner. Keys that are not declared are its own settings."""

    model_config = ConfigDict(extra="allow")
    label: str | None = None
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, given: Any) -> Any:
        (name,) = cls.model_fields.keys() - Entry.model_fields.keys()
        return {name: given} if isinstance(given, str) else given

    def variants(self, name: str) -> Iterator[tuple[str, Settings]]:
        """A label and the settings for each combination of the values in ``vary``."""
        fixed = self.model_extra or {}
        for key in self.vary.keys() & fixed.keys():
            raise InputError(f"{key} is both set and varied for {name}")
        for values in itertools.product(*self.vary.values()):
            varied = dict(zip(self.vary, values, strict=True))
            label = labelled(self.label, varied) if self.label else labelled(name, fixed | varied)
            if not label.isprintable():
                raise InputError(f"the label {label!r} has a line break or control character")
            for key, value in (fixed | varied).items():
                try:
                    json.dumps(value, allow_nan=False)
                except ValueError:
                    raise InputError(f"{key} must be finite for {name}, not {value}") from None
            yield label, fixed | varied


class GameEntry(Entry):
    """A game by name or path. Its settings may also override those of `Conditions`."""

    game: str


class LearnerEntry(Entry):
    """A learner by its installed name, as "file.py:Class", or as a saved policy's folder."""

    learner: str


class Conditions(Spec):
    """How a game is played and measured. Numbers are checked where they are used."""

    seeds: Any = 1
    rounds: Any = 1000
    burn_in: Any = 0
    feedback: str | None = None
    noise: Any = 0.0
    delay: Any = 0
    start: Any = None
    scenario: Settings | None = None
    others: list[LearnerEntry] = []
    share: Any = 0.5
    metrics: list[str] = list(FIGURES)
    checkpoints: Any = 0

    def conditions(self) -> Settings:
        """Only the conditions, as a file would give them."""
        return self.model_dump(include=set(Conditions.model_fields))


class StudySpec(Conditions):
    """A whole study file."""

    name: Annotated[str, Field(min_length=1)] = "study"
    games: Annotated[list[GameEntry], Field(min_length=1)]
    learners: Annotated[list[LearnerEntry], Field(min_length=1)]


class _Learners(Spec):
    learners: list[LearnerEntry]


def learner_entries(learners: Any) -> list[LearnerEntry]:
    """A list of names and tables, checked."""
    return _Learners.checked(spelt_out({"learners": learners}, Path())).learners


def spelt_out(study: Settings, folder: Path) -> Settings:
    """``study`` with a table for each game or learner that is given as "name:key=value,..."."""

    def table(entry: Any, kind: str) -> Any:
        if not isinstance(entry, str):
            return spelt_out(entry, folder) if kind == "game" and isinstance(entry, dict) else entry
        name, settings = split_settings(entry, _NAMES[kind], folder)
        if kind in settings:
            raise InputError(f"{name} cannot be given a parameter named {kind}")
        return {kind: name, "label": entry, **settings} if settings else entry

    return study | {
        key: [table(each, kind) for each in study[key]]
        for key, kind in (("games", "game"), ("learners", "learner"), ("others", "learner"))
        if isinstance(study.get(key), list | tuple)
    }


def labelled(name: str, settings: Settings) -> str:
    """``name:key=value,...``, as on the command line."""
    shown = ",".join(f"{key}={value}" for key, value in settings.items())
    return f"{name}:{shown}" if shown else name


def checked_seeds(seeds: Any) -> list[int]:
    """The seeds in a list, or as many as a number says, from 0."""
    if not isinstance(seeds, list):
        return list(range(checks.count("seeds", seeds, most=MAX_RUNS)))
    listed = [checks.seed(each) for each in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError("seeds must list at least one seed, and none twice")
    return listed


def read_toml(path: Path) -> Settings:
    """The tables of a TOML file."""
    text = "\n".join(read_lines(path))
    with blaming(path):
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"this is not valid TOML: {error}") from None


def _as_data(key: str, value: Any) -> Any:
    """``value`` as a file would give it."""
    with blaming(key):
        try:
            return json.loads(json.dumps(value, default=_plain))
        except TypeError as error:
            raise InputError(str(error)) from None


def _is_default(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Day | Drivers | Scenario):
        fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {f.name: own for f, own in fields if not _is_default(own, f.default)}
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(
        f"a study holds only names, numbers, lists and tables, not {value!r:.60}. Give a game by "
        'name or path, and a learner by name or as "file.py:Class"'
    )
