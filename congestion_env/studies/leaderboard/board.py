"""`leaderboard`: which tracks are run, and the result."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from congestion_env import __version__, checks
from congestion_env.checks import InputError
from congestion_env.output import path_of
from congestion_env.studies.leaderboard.catalogue import contents_of
from congestion_env.studies.leaderboard.field import Learners, entries_of, field_of, guest_recipes
from congestion_env.studies.leaderboard.published import StaleError, confirmed
from congestion_env.studies.leaderboard.results import Result
from congestion_env.studies.leaderboard.table import Table
from congestion_env.studies.leaderboard.track import Entry, Job, Records, Track
from congestion_env.studies.runner.spec import Settings
from congestion_env.studies.runner.study import MAX_JOBS, Folder, Outcome, Progress, execute

# Gives what to report to, for so many runs of some purpose.
Bar = Callable[[int, str], contextlib.AbstractContextManager[Progress | None]]


@dataclass(frozen=True)
class Leaderboard:
    """The result of `leaderboard`.

    Attributes:
        suite: The suite's name or path, as it was given.
        title: Its name with its version.
        caption: What was run.
        tables: By track.
        guests: The labels of the learners that were added to the baselines.
        outcome: The runs that were played, or found stored.
        notices: Which published results could not be used, and which rows are left out.
    """

    suite: str
    title: str
    caption: str
    tables: dict[Track, Table]
    guests: list[str]
    outcome: Outcome
    notices: list[str]

    @property
    def tracks(self) -> list[Table]:
        """The table of each track."""
        return list(self.tables.values())

    @property
    def rows(self) -> list[Settings]:
        """A row for each track and learner, best first. A run that never settles has None."""
        return [
            {key: None if value == math.inf else value for key, value in row.items()}
            | table.comparisons(row["learner"])
            | {"suite": self.title}
            for table in self.tracks
            for row in table.rows
        ]


@dataclass(frozen=True)
class Runner:
    """Where and how runs are made, as in `Study.run`."""

    out: Folder | None = None
    jobs: int = 1
    cluster: Any = None
    bar: Bar = lambda total, purpose: contextlib.nullcontext()

    def __post_init__(self) -> None:
        checks.count("jobs", self.jobs, most=MAX_JOBS)
        if self.out is not None:
            path_of("out", self.out)

    def run(self, name: str, runs: list[Job], purpose: str = "runs") -> Outcome:
        """Make the runs that are not stored."""
        with self.bar(len(runs), purpose) as progress:
            return execute(name, runs, self.out, self.jobs, self.cluster, progress)

    def tuned(self, track: Track, entries: Sequence[Entry]) -> list[Entry]:
        """The entries as ``track`` tunes them. Those runs are stored in a folder of their own."""
        apart = dataclasses.replace(self, out=self.out and Path(self.out, "tuning"))
        name = track.heading.name
        return track.tuned(entries, lambda runs: apart.run(name, runs, "tuning").records)

    def check(self, runs: list[Job]) -> Records:
        """Make a few runs here, and store nothing."""
        return Runner(bar=self.bar).run("check", runs, "checking published rows").records


class Contest:
    """A leaderboard that is checked and ready to run. The arguments are `leaderboard`'s."""

    def __init__(
        self,
        suite: str,
        learners: Learners = (),
        rl: bool = False,
        rl_steps: int | None = None,
        tuned: bool = False,
        tracks: Sequence[str] = (),
        rerun: bool = False,
    ) -> None:
        self._suite, self._rerun = str(suite), checks.flag("rerun", rerun)
        steps = None if rl_steps is None else checks.count("rl_steps", rl_steps)
        self._rl, tuned = checks.flag("rl", rl) or steps is not None, checks.flag("tuned", tuned)
        self._contents, guests = contents_of(self._suite), guest_recipes(learners)
        self._guests = [each["label"] for each in guests]
        checks.instance("tracks", tracks, list | tuple, "a list of names")
        chosen = [self._contents.track(name) for name in tracks] or [
            each for each in self._contents.tracks.values() if tuned or each.heading.kind != "tuned"
        ]
        if tuned and not any(each.heading.kind == "tuned" for each in chosen):
            raise InputError("no track here is tuned: that needs a suite with tuning scenarios")
        wanted = [each for each in chosen if tracks or self._wanted(each, guests)]
        self._fields = {track: field_of(track, guests, steps) for track in wanted}
        for label in self._guests:
            if all(label in each.absent for each in self._fields.values()):
                reasons = dict.fromkeys(each.absent[label] for each in self._fields.values())
                raise InputError(f"{label} enters no track: {'; '.join(reasons)}")

    def run(self, runner: Runner, train: Sequence[str] = ()) -> Leaderboard:
        """Play what is neither published nor stored, and rank the entrants.

        If ``train`` names any baselines, no others are trained.
        """
        notices: list[str] = []
        plans = {track: self._plan(track, runner, train, notices) for track in self._fields}
        runs = [run for track, (_, new) in plans.items() for e in new for run in track.jobs(e)]
        (title, size, _), tables = self._contents, {}
        outcome = runner.run(title, runs)
        for track, (known, new) in plans.items():
            played = [
                dataclasses.replace(track.result(e, outcome.records), own=e.label in self._guests)
                for e in new
            ]
            tables[track] = Table(track.heading, known + played, self._fields[track].absent)
        caption = f"Suite {title}, congestion-env {__version__}: {size}."
        return Leaderboard(self._suite, title, caption, tables, self._guests, outcome, notices)

    def _wanted(self, track: Track, guests: list[Settings]) -> bool:
        """A table of trained policies is made only if it would have one."""
        if track.heading.kind != "trained":
            return True
        entries, _ = entries_of(track, guests + (track.baselines() if self._rl else []))
        return any(each.trainings for each in entries)

    def _plan(
        self, track: Track, runner: Runner, train: Sequence[str], notices: list[str]
    ) -> tuple[list[Result], list[Entry]]:
        """The published results that hold, and the entries that are still to play."""
        (baselines, guests, _), name, known = self._fields[track], track.heading.name, {}
        try:
            known = {} if self._rerun else confirmed(self._suite, track, baselines, runner.check)
        except StaleError as error:
            notices.append(f"The published rows of {name} are not used, since {error}.")
        waiting = [each for each in baselines if each not in known]
        trained = [each.label for each in waiting if each.trainings]
        if left := [each for each in trained if not self._rl or (train and each not in train)]:
            notices.append(f"{name} leaves out {', '.join(left)}, which --rl would train.")
        new = [*(each for each in waiting if each.label not in left), *guests]
        return list(known.values()), runner.tuned(track, new)


def leaderboard(
    suite: str = "quick",
    learners: Learners = (),
    *,
    rl: bool = False,
    rl_steps: int | None = None,
    tuned: bool = False,
    tracks: Sequence[str] = (),
    rerun: bool = False,
    out: Folder | None = None,
    jobs: int = 1,
    cluster: Any = None,
    progress: Progress | None = None,
) -> Leaderboard:
    """Rank the installed learners, and any more ``learners``, on a suite.

    Args:
        suite: "quick", "standard", "cities", "policies", or the path of a suite file.
        learners: Each as in a study: "file.py:Class", a saved policy, or a dict with parameters.
        rl: Add the tables of the RL baselines, and train those that are not published.
        rl_steps: Their budget for each training, in agent-steps, instead of their defaults.
        tuned: Add the tables in which every rule is tuned.
        tracks: Only the tracks with these names.
        rerun: Play the baselines, instead of reading their published results.
        out, jobs, cluster, progress: As in `Study.run`.
    """

    def bar(total: int, purpose: str) -> contextlib.nullcontext[Progress | None]:
        return contextlib.nullcontext(progress if purpose == "runs" else None)

    checks.instance("progress", progress, Callable | None, "a function")
    runner = Runner(out, jobs, cluster, bar)
    return Contest(suite, learners, rl, rl_steps, tuned, tracks, rerun).run(runner)
