"""The tracks of a suite file: its scenarios for rules that start cold, are tuned or are trained."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from congestion_env.checks import InputError
from congestion_env.learning.contract import missing_method
from congestion_env.learning.plugins import installed_learners
from congestion_env.learning.roles import knob_of, reference_note, same_as
from congestion_env.studies.leaderboard import figures
from congestion_env.studies.leaderboard.results import Heading, Kind, Result
from congestion_env.studies.leaderboard.scoring import Scoring
from congestion_env.studies.leaderboard.suite import SETUPS, Setup, Suite, case_of
from congestion_env.studies.leaderboard.track import AbsentError, Entry, Job, Records, Track
from congestion_env.studies.runner.entrant import Entrant, entrants
from congestion_env.studies.runner.measure import checkpoints
from congestion_env.studies.runner.spec import LearnerEntry, Settings
from congestion_env.studies.runner.trials import Trial, own_engine
from congestion_env.studies.runner.venue import Venue, Venues

# What the knob's default is multiplied by. Of equal scores, the first is chosen.
FACTORS = (1.0, *(base**power for power in (1, 2, 3, 4) for base in (0.5, 2.0)))
TUNING_SEEDS = 3
TRAININGS = 3
_TRAINED_SEEDS = 3
_Load = Callable[[Settings], Entrant]
_Trials = list[list[list[Trial]]]  # [scenario][seed][repeat]


def rule_tracks(suite: Suite, folder: Path) -> list[Track]:
    """Every track of a suite, whose paths are taken from ``folder``."""
    maker, loaded = Venues(folder), dict[str, Entrant]()

    def load(recipe: Settings) -> Entrant:
        if repr(recipe) not in loaded:
            (loaded[repr(recipe)],) = entrants(LearnerEntry.checked(recipe), Path())
        return loaded[repr(recipe)]

    venues = {setup: suite.venues(setup, maker) for setup in SETUPS}
    kinds = [ColdTrack, *[TunedTrack] * bool(suite.tuning), TrainedTrack]
    return [kind(suite, setup, venues[setup], maker, load) for kind in kinds for setup in SETUPS]


class ColdTrack(Track):
    """Rules that meet each scenario knowing nothing. An entry's player is a list of entrants."""

    kind: ClassVar[Kind] = "cold"
    about = "Rules start cold, at their defaults."
    budget = ""

    def __init__(
        self, suite: Suite, setup: Setup, venues: list[Venue], maker: Venues, load: _Load
    ) -> None:
        self._suite, self._setup, self._venues = suite, setup, venues
        self._maker, self._load = maker, load
        added = [] if self.kind == "cold" else [self.kind]
        self.heading = Heading(
            "_".join([setup.name, *added]),
            ", ".join([setup.title, *added]),
            self.kind,
            self.about,
            figures.SCORE,
            tuple(map(case_of, venues)),
            "equilibrium_play" if self.kind == "trained" else setup.rival,
            figures.FIGURES,
            self.budget,
            tuple(checkpoints(suite.rounds, suite.checkpoints)),
        )
        asked = suite.model_dump(exclude={"about"} if self.kind == "tuned" else {"about", "tuning"})
        self.definition = {"suite": asked, "track": self.heading.name, "budget": self.budget}

    def baselines(self) -> list[Settings]:
        recipes = [{"learner": name, "label": name} for name in sorted(installed_learners())]
        return [each for each in recipes if not same_as(self._load(each).example)]

    def entry(self, recipe: Settings) -> Entry:
        entrant = self._entrants(recipe)[0]
        if entrant.trains or entrant.saved:
            raise AbsentError("it is trained, and these rules are not")
        self._admit(entrant, self._setup.exact)
        if why := reference_note(entrant.example):
            return Entry(recipe, entrant.identity, [entrant], "reference", f"reference: {why}")
        note = "not at its defaults" if entrant.identity["parameters"] else ""
        return Entry(recipe, entrant.identity, [entrant], note=note)

    def jobs(self, entry: Entry, scenario: int | None = None) -> list[Job]:
        return [trial for own in self._grid(entry, scenario) for trial in _flat(own)]

    def result(self, entry: Entry, records: Records, scenario: int | None = None) -> Result:
        grid = self._grid(entry, scenario)
        runs = [
            [[[records[each.key] for each in repeats] for repeats in seeds] for seeds in own]
            for own in grid
        ]
        return figures.result_of(entry, runs, [seeds[0][0].venue.label for seeds in grid[0]])

    def _grid(self, entry: Entry, scenario: int | None) -> list[_Trials]:
        """Those of each training."""
        if scenario is not None:
            return [self._trials(entry.player[0], self._venues[scenario : scenario + 1], 1, entry)]
        seeds = _TRAINED_SEEDS if self.kind == "trained" else None
        return [self._trials(each, self._venues, seeds, entry) for each in entry.player]

    def _trials(
        self, entrant: Entrant, venues: Sequence[Venue], seeds: int | None, entry: Entry
    ) -> _Trials:
        shared = own_engine(), self.heading.name, Scoring(entry.factor)
        return [
            [[Trial(v, entrant, s, *shared) for s in own] for own in self._repeats(v)[:seeds]]
            for v in venues
        ]

    def _repeats(self, venue: Venue) -> list[Sequence[int]]:
        """For each of the suite's seeds, those of the runs that it stands for."""
        each = len(venue.seeds) // self._suite.seeds
        return list(itertools.batched(venue.seeds, each, strict=True))

    def _entrants(self, recipe: Settings) -> list[Entrant]:
        """The learner, or each of several saved policies."""
        given = recipe.get("learner")
        names = given if given and isinstance(given, list) else [given]
        return [self._load(recipe | {"learner": name}) for name in names]

    def _admit(self, entrant: Entrant, exactly: bool) -> None:
        if not entrant.trains and (method := missing_method(entrant.example)):
            raise AbsentError(f"it is not a learner: it has no method {method}")
        if why := self._setup.refusal(entrant.example, exactly):
            raise AbsentError(why)


class TunedTrack(ColdTrack):
    """The same rules, each with the best of `FACTORS` on scenarios that are not scored."""

    kind = "tuned"
    about = "Each rule's knob is tuned on other scenarios, and then it starts cold."
    budget = (
        f"{len(FACTORS)} multiples of the knob's default, from 1/{max(FACTORS):g} to "
        f"{max(FACTORS):g}, each for {TUNING_SEEDS} seeds of every tuning scenario."
    )

    def tuned(self, entries: Sequence[Entry], run: Callable[[list[Job]], Records]) -> list[Entry]:
        tries = {
            entry: {factor: self._try(entry, factor) for factor in FACTORS}
            for entry in entries
            if not entry.mark and knob_of(entry.player[0].example)
        }
        records = run([job for own in tries.values() for jobs in own.values() for job in jobs])

        def score(jobs: list[Job]) -> float:
            scores = [figures.score_of(records[each.key]) for each in jobs]
            return float(np.nan_to_num(np.mean(scores), nan=math.inf))

        def best(entry: Entry) -> Entry:
            if entry not in tries:
                return entry.noting("" if entry.mark else "it has no knob")
            factor = min(FACTORS, key=lambda each: score(tries[entry][each]))
            note = f"{knob_of(entry.player[0].example)} × {factor:g}"
            return dataclasses.replace(entry.noting(note), factor=factor)

        return [best(each) for each in entries]

    def _try(self, entry: Entry, factor: float) -> list[Job]:
        turned = dataclasses.replace(entry, factor=factor)
        grid = self._trials(entry.player[0], self._tuning, TUNING_SEEDS, turned)
        return [t._replace(track=f"{t.track} × {factor:g}") for t in _flat(grid)]

    @functools.cached_property
    def _tuning(self) -> list[Venue]:
        return self._suite.venues(self._setup, self._maker, tuning=True)


class TrainedTrack(ColdTrack):
    """Policies that were trained before they play, beside the references."""

    kind = "trained"
    about = "Policies are trained by self-play on each game as loaded, and then play its scenarios."
    budget = (
        f"{TRAININGS} trainings for each game, of the length that a row states. Each plays "
        f"{_TRAINED_SEEDS} seeds."
    )

    def entry(self, recipe: Settings) -> Entry:
        players = self._entrants(recipe)
        if players[0].trains:
            players = self._trainings(recipe, players[0].example)
            steps = players[0].identity["training_steps"]
            note = f"trained for {steps:,} agent-steps a game"
        elif players[0].saved:
            if len(set(players)) < len(players):
                raise InputError(f"{recipe['label']} has one policy twice, as if it were two")
            names = ", ".join(sorted({each.identity["name"] for each in players}))
            steps, note = None, f"saved {names} policies"
            if len(players) == 1:
                note = f"a saved {names} policy: one training, so it has no rank"
        elif reference_note(players[0].example):
            return super().entry(recipe)
        else:
            raise AbsentError("it is not trained")
        for each in players:
            self._admit(each, exactly=True)
        identity = {"trainings": [each.identity for each in players]}
        return Entry(recipe, identity, players, None, note, len(players), steps)

    def _repeats(self, venue: Venue) -> list[Sequence[int]]:
        # Repeats would buy little: the chance here lies in training, and networks play slowly.
        return [[seed] for seed in venue.seeds]

    def _trainings(self, recipe: Settings, learner: Any) -> list[Entrant]:
        if not self._setup.trains:
            raise AbsentError("policies are trained only on players' full or bandit feedback")
        if not hasattr(learner, "seed"):
            raise InputError(f"{recipe['label']} is trained, so it must take and keep a seed")
        told = {"feedback": self._setup.feedback} | recipe
        seeds = range(learner.seed * TRAININGS, (learner.seed + 1) * TRAININGS)
        return [self._load(told | {"seed": seed}) for seed in seeds]


def _flat(trials: _Trials) -> list[Trial]:
    return [trial for seeds in trials for repeats in seeds for trial in repeats]
