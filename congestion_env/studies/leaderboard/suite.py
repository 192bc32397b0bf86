"""Suites: versioned lists of scenarios, each of which is played in every track."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.envs.config import FIGURES
from congestion_env.formats.text import blaming
from congestion_env.learning.feedback import model_for
from congestion_env.studies.leaderboard.results import Case
from congestion_env.studies.runner.entrant import entrants
from congestion_env.studies.runner.spec import (
    Conditions,
    GameEntry,
    Spec,
    labelled,
    learner_entries,
    read_toml,
)
from congestion_env.studies.runner.study import refuse_repeats
from congestion_env.studies.runner.venue import Venue, Venues

_FOLDER = Path(__file__).with_name("suites")
_STRESSES = ("scenario", "noise", "delay", "others")
# Each scenario has a block of seeds of its own, so that their luck averages out.
_SEED_BLOCK = 1000


class Setup(NamedTuple):
    """A kind of game and feedback. Learners are compared only within one.

    Attributes:
        rival: The learner that entrants are compared with.
        trains: Whether the RL baselines are trained for it.
    """

    name: str
    title: str
    atomic: bool
    feedback: str
    rival: str
    trains: bool

    def refusal(self, learner: Any, exactly: bool = True) -> str | None:
        """Why ``learner`` cannot play, if so. ``exactly`` refuses one that uses less feedback."""
        try:
            model = model_for(learner, self.feedback, self.atomic)
        except InputError as error:
            return str(error)
        return f"it uses only {model} feedback" if exactly and model != self.feedback else None

    @property
    def exact(self) -> bool:
        """Whether rules that use less feedback stay out. Semi-bandit ones have few other rivals."""
        return self.feedback != "semi_bandit"


SETUPS = (
    Setup("nonatomic_full", "Non-atomic, full information", False, "full", "hedge", False),
    Setup("atomic_full", "Atomic, full information", True, "full", "hedge", True),
    Setup("atomic_semi_bandit", "Atomic, semi-bandit", True, "semi_bandit", "exp3", False),
    Setup("atomic_bandit", "Atomic, bandit", True, "bandit", "exp3", True),
)


class Suite(Spec):
    """A suite file. A scenario is a game of a study, whose ``players`` the atomic tracks use.

    A scenario with ``repeats`` plays so many runs for each of the ``seeds``, and their mean counts
    as one. That is for a scenario whose rare bad runs a few seeds would miss.
    """

    name: str
    version: int
    about: str = ""
    extends: str | None = None
    seeds: Annotated[int, Field(ge=3, le=_SEED_BLOCK)]
    rounds: Annotated[int, Field(ge=1)]
    checkpoints: Annotated[int, Field(ge=2)]
    scenarios: Annotated[list[GameEntry], Field(min_length=1)]
    tuning: list[GameEntry] = Field(default_factory=list)

    @property
    def title(self) -> str:
        """The name with the version."""
        return f"{self.name}-v{self.version}"

    def venues(self, setup: Setup, maker: Venues, tuning: bool = False) -> list[Venue]:
        """The scenarios that are scored, or those for ``tuning``, as ``setup`` plays them."""
        made, entries = [], self.tuning if tuning else self.scenarios
        for index, entry in enumerate(entries, len(self.scenarios) * tuning):
            settings, first = entry.model_dump(), index * _SEED_BLOCK
            runs = self.seeds * int(settings.pop("repeats", 1))
            if "others" in settings:
                others = learner_entries(settings["others"])
                settings["others"] = [
                    each.model_dump()
                    for each in others
                    if not setup.refusal(entrants(each, maker.folder)[0].example, setup.exact)
                ]
                if not settings["others"]:
                    raise InputError(f"none of the others in {entry.label} can enter {setup.name}")
            if not setup.atomic:
                del settings["players"]
            shared = {
                "seeds": range(first, first + runs),
                "rounds": self.rounds,
                "checkpoints": 0 if tuning else self.checkpoints,
                "metrics": ["regret"] if tuning else [*FIGURES, "exploitability"],
                "feedback": setup.feedback,
                # Without players, the start is the only thing that a seed can change.
                "start": None if setup.atomic else "random",
            }
            made += maker.of(GameEntry.checked(settings), shared)
        for venue in made:
            if venue.timeline.game.day:
                raise InputError(
                    f"{venue.label}: a leaderboard is for games without a day, since its score "
                    "needs an equilibrium's cost; compare learners in a study"
                )
        return made


def case_of(venue: Venue) -> Case:
    """A scenario in words. It is a stress if anything disturbs the game."""
    given, parts = venue.conditions, [labelled(venue.game["name"], venue.game["parameters"])]
    parts += [f"{key} {value}" for key, value in (given["scenario"] or {}).items()]
    parts += [f"{key} {given[key]:g}" for key in ("noise", "delay") if given[key]]
    if venue.others:
        others = ", ".join(each.label for each in venue.others)
        parts.append(f"{given['share']:.0%} of the demand, among {others}")
    return Case(venue.label, "; ".join(parts), any(given[key] for key in _STRESSES))


def suite_names() -> list[str]:
    """The suites that ship with the package."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def suite_path(name: str) -> Path:
    """The file of a suite that is given by name, or as a path ending in .toml."""
    if name.lower().endswith(".toml"):
        return Path(name).expanduser()
    return _FOLDER / f"{checks.one_of('suite', name, suite_names())}.toml"


def load_suite(name: str) -> Suite:
    """A suite, with the scenarios of the one that it extends."""
    path = suite_path(name)
    settings = read_toml(path)
    with blaming(path):
        suite = Suite.checked(settings)
        for entry in [*suite.scenarios, *suite.tuning]:
            given = entry.model_extra or {}
            if entry.label is None or "players" not in given:
                raise InputError(f"the scenario on {entry.game} needs a label and players")
            own = Conditions.model_fields.keys() - {*_STRESSES, "share", "start"}
            for key in own & given.keys() | ({"vary"} if entry.vary else set()):
                raise InputError(f"a scenario cannot set {key}, but {entry.label} does")
        if suite.extends is not None:
            base = load_suite(checks.one_of("suite", suite.extends, suite_names()))
            both = {k: getattr(base, k) + getattr(suite, k) for k in ("scenarios", "tuning")}
            suite = suite.model_copy(update=both)
        refuse_repeats("scenario", (str(each.label) for each in [*suite.scenarios, *suite.tuning]))
        for entry in [*suite.scenarios, *suite.tuning]:
            repeats = (entry.model_extra or {}).get("repeats", 1)
            checks.count(f"repeats of {entry.label}", repeats, most=_SEED_BLOCK // suite.seeds)
        scored = [each.model_dump(exclude={"label", "repeats"}) for each in suite.scenarios]
        for entry in suite.tuning:
            if entry.model_dump(exclude={"label", "repeats"}) in scored:
                raise InputError(f"the tuning scenario {entry.label} is also one that is scored")
        return suite
