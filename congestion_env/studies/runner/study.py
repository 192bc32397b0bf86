"""`Study`, and `load_results` for what it stored."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats.text import blaming
from congestion_env.output import path_of
from congestion_env.studies.runner import fingerprints, tables, workers
from congestion_env.studies.runner.calls import Call
from congestion_env.studies.runner.entrant import Entrant, entrants
from congestion_env.studies.runner.spec import MAX_RUNS, Settings, StudySpec, read_toml, spelt_out
from congestion_env.studies.runner.store import Store, new_manifest, write_atomically
from congestion_env.studies.runner.trials import DONE, Trial
from congestion_env.studies.runner.venue import Venue, Venues

if TYPE_CHECKING:
    import pandas as pd

Folder = str | os.PathLike[str]
Progress = Callable[[int], None]
MAX_JOBS = 1024


class Outcome(NamedTuple):
    """A finished study.

    Attributes:
        records: Each run's record, by key.
        reused: How many runs were found stored.
        damaged: How many stored files were unreadable, and were set aside.
    """

    manifest: Settings
    records: dict[str, Settings]
    reused: int
    damaged: int


class Study:
    """Games × learners × parameters × seeds. It takes the keys of a study file.

    Relative paths of networks and plug-ins are taken from ``folder``.

    Examples:
        >>> rates = {"learner": "hedge", "vary": {"eta": [0.5, 1.0]}}
        >>> study = Study(games=["braess", "pigou"], learners=[rates], seeds=3, rounds=100)
        >>> len(study.run())
        12
    """

    def __init__(self, folder: Folder = ".", /, **settings: Any) -> None:
        self._folder = path_of("folder", folder).absolute()
        self._spec = StudySpec.checked(spelt_out(settings, self._folder))
        self.name = self._spec.name

    @classmethod
    def read(cls, path: Folder) -> Study:
        """The study in a TOML file, named after the file unless it has a ``name``."""
        file = path_of("path", path)
        settings = read_toml(file)
        with blaming(file):
            return cls(file.parent, **{"name": file.stem} | settings)

    def trials(self) -> list[Trial]:
        """Every run, after loading and checking each game and learner as its files are now."""
        spec, venues = self._spec, Venues(self._folder)
        sizes = [
            sum(math.prod(map(len, entry.vary.values())) for entry in entries)
            for entries in (spec.games, spec.learners)
        ]
        checks.count("the number of runs", math.prod(sizes), most=MAX_RUNS)
        learners = [each for entry in spec.learners for each in entrants(entry, self._folder)]
        games = [each for entry in spec.games for each in venues.of(entry, spec.conditions())]
        return crossed(games, learners)

    def run(
        self,
        out: Folder | None = None,
        *,
        jobs: int = 1,
        cluster: Any = None,
        progress: Progress | None = None,
    ) -> "pd.DataFrame":
        """Make the runs that ``out`` does not hold yet, and give a row for each of the study's.

        Args:
            out: The folder to store results in. Without it, nothing is stored.
            jobs: How many runs to make at once.
            cluster: A Dask scheduler's address, a Dask client, or "local".
            progress: Called with the number of runs finished so far.
        """
        outcome = execute(self.name, self.trials(), out, jobs, cluster, progress)
        return tables.run_table(outcome.manifest, outcome.records)


def load_results(folder: Folder, study: str | None = None, curves: bool = False) -> "pd.DataFrame":
    """A stored study's table, finished or not: a row a run, or with ``curves`` a row a checkpoint.

    ``study`` is a name, for the latest study of that name, or an id. A folder with one name in it
    needs neither.
    """
    store, curves = Store(folder), checks.flag("curves", curves)
    manifest = store.manifest(study)
    found = {run["key"]: record for run in manifest["runs"] if (record := store.load(run["key"]))}
    return (tables.curve_table if curves else tables.run_table)(manifest, found)


def crossed(venues: Sequence[Venue], learners: Sequence[Entrant]) -> list[Trial]:
    """A trial for each venue, learner and seed, if every learner can play everywhere."""
    refuse_repeats("game", (each.label for each in venues))
    refuse_repeats("learner", (each.label for each in learners))
    runs = len(learners) * sum(len(each.seeds) for each in venues)
    checks.count("the number of runs", runs, least=0, most=MAX_RUNS)
    engine, trials = fingerprints.engine_digest(), []
    for venue in venues:
        for learner in learners:
            venue.admit(learner)
            trials += [Trial(venue, learner, seed, engine) for seed in venue.seeds]
    return trials


def execute(
    name: str,
    trials: Sequence[Trial | Call],
    out: Folder | None,
    jobs: int,
    cluster: Any,
    progress: Progress | None,
) -> Outcome:
    """Make and store the trials that have no finished record. Failed ones are tried again."""
    checks.instance("progress", progress, Callable | None, "a function")
    jobs, keys = checks.count("jobs", jobs, most=MAX_JOBS), [trial.key for trial in trials]
    runs = [{"key": key, **each.labels} for key, each in zip(keys, trials, strict=True)]
    manifest, store = new_manifest(name, runs), None if out is None else Store(path_of("out", out))
    waiting, records, damaged = dict(zip(keys, trials, strict=True)), {}, 0
    if store:
        store.begin(manifest)
        for key in list(waiting):
            if (record := store.load(key)) is None:
                damaged += store.set_aside(key)
            elif record["status"] == DONE:
                records[key] = record
                del waiting[key]
    reused = sum(key in records for key in keys)
    for record in workers.records(list(waiting.values()), jobs, cluster):
        records[record["key"]] = record
        if store:
            store.save(record)
        if progress:
            progress(len(records))
    if store:
        table = tables.run_table(manifest, records)
        write_atomically(store.table_path(manifest), table.to_parquet(index=False))
    return Outcome(manifest, records, reused, damaged)


def refuse_repeats(kind: str, labels: Iterable[str]) -> None:
    """Refuse a label that is given twice."""
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"the {kind} {label!r} is listed twice; give each its own label")
