"""`leaderboard`: who enters which track, and the result."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from congestion_env import __version__, checks
from congestion_env.checks import InputError
from congestion_env.learning.plugins import installed_learners
from congestion_env.studies.leaderboard.standings import Standings
from congestion_env.studies.leaderboard.suite import TRACKS, Suite, Track, load_suite, suite_path
from congestion_env.studies.runner.entrant import Entrant, entrants
from congestion_env.studies.runner.spec import LearnerEntry, Settings, learner_entries
from congestion_env.studies.runner.study import Folder, Outcome, Progress, crossed, execute
from congestion_env.studies.runner.venue import Venues

Learners = Sequence[str | Mapping[str, Any]]


@dataclass(frozen=True)
class Leaderboard:
    """The result of `leaderboard`.

    Attributes:
        tracks: The standings in each track.
        guests: The labels of the learners that were added to the installed ones.
    """

    suite: Suite
    tracks: list[Standings]
    guests: list[str]
    outcome: Outcome

    @property
    def rows(self) -> list[Settings]:
        """A row for each track and learner, best first."""
        return [{**row, "suite": self.suite.title} for track in self.tracks for row in track.rows]

    @property
    def caption(self) -> str:
        """What was run."""
        suite = self.suite
        return (
            f"Suite {suite.title}, congestion-env {__version__}: {len(suite.scenarios)} scenarios, "
            f"{suite.seeds} seeds each, {suite.rounds:,} rounds."
        )


class Contest:
    """A leaderboard that is checked and ready to run.

    Attributes:
        trials: Every run of every track.
    """

    def __init__(self, suite: str, learners: Learners, rl: bool, rl_steps: int | None) -> None:
        self._suite = load_suite(str(suite))
        installed, guests = (
            [each for entry in entries for each in entrants(entry, Path())]
            for entries in (_installed(rl, rl_steps), learner_entries(learners))
        )
        self._guests, loaded = [each.label for each in guests], [*installed, *guests]
        maker = Venues(suite_path(str(suite)).absolute().parent)
        self._fields = {track: _field(track, loaded) for track in TRACKS}
        entered = {each.label for field in self._fields.values() for each in field}
        for label in set(self._guests) - entered:
            raise InputError(f"{label} enters no track: it must accept full or bandit feedback")
        self._venues = {track: self._suite.venues(track, maker) for track in TRACKS}
        self.trials = [
            trial._replace(track=track.name)
            for track in TRACKS
            for trial in crossed(self._venues[track], self._fields[track])
        ]

    def run(
        self, out: Folder | None, jobs: int, cluster: Any, progress: Progress | None
    ) -> Leaderboard:
        """Make the runs that are not stored in ``out``, and rank the learners."""
        outcome = execute(self._suite.title, self.trials, out, jobs, cluster, progress)
        cells = itertools.groupby(self.trials, lambda t: (t.track, t.venue.label, t.entrant.label))
        runs = {cell: [outcome.records[each.key] for each in own] for cell, own in cells}
        tracks = []
        for track, venues in self._venues.items():
            own = [
                (each, [runs[track.name, venue.label, each.label] for venue in venues])
                for each in self._fields[track]
            ]
            tracks.append(Standings(track, venues, own))
        return Leaderboard(self._suite, tracks, self._guests, outcome)


def leaderboard(
    suite: str = "quick",
    learners: Learners = (),
    *,
    rl: bool = False,
    rl_steps: int | None = None,
    out: Folder | None = None,
    jobs: int = 1,
    cluster: Any = None,
    progress: Progress | None = None,
) -> Leaderboard:
    """Rank the installed learners, and any more ``learners``, on a suite.

    Args:
        suite: "quick", "standard", "cities", or the path of a suite file.
        learners: Each as in a study: "file.py:Class", a saved policy, or a dict with parameters.
        rl: Also enter the learners that need training, in the atomic tracks.
        rl_steps: Their budget for each game, in agent-steps, instead of their defaults.
        out, jobs, cluster, progress: As in `Study.run`.
    """
    return Contest(suite, learners, rl, rl_steps).run(out, jobs, cluster, progress)


def _installed(rl: bool, steps: int | None) -> list[LearnerEntry]:
    points, rl = sorted(installed_learners().items()), checks.flag("rl", rl) or steps is not None
    trained = [name for name, point in points if getattr(point.load(), "trains", False)]
    if rl and not trained:
        raise InputError("no learner that needs training is installed")
    budget = {} if steps is None else {"steps": checks.count("rl_steps", steps)}
    entries: list[Settings] = [{"learner": name} for name, _ in points if name not in trained]
    entries += [{"learner": name, "label": name, **budget} for name in trained if rl]
    return [LearnerEntry.checked(each) for each in entries]


def _field(track: Track, loaded: Sequence[Entrant]) -> list[Entrant]:
    """The learners that can enter ``track``. One that trains does so on the track's feedback."""
    field: list[Entrant] = []
    for entrant in loaded:
        if entrant.trains and track.atomic:
            entrant = entrant.defaulting(feedback=track.feedback)
        able = (track.atomic or not entrant.trains) and track.admits(entrant.example)
        if able and not any(entrant == each and entrant.label == each.label for each in field):
            field.append(entrant)
    return field
