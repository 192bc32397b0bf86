"""One track's runs as ranked rows, figures for each scenario, and curves."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.studies.leaderboard.statistics import Bootstrap, Interval, iqm, ranks
from congestion_env.studies.leaderboard.suite import Track, is_stress
from congestion_env.studies.runner.entrant import Entrant
from congestion_env.studies.runner.spec import Settings
from congestion_env.studies.runner.venue import Venue

SCORE = "relative_regret"
FIGURES = (
    *("score", "low", "high", "calm", "stress", "cost_ratio", "nash_gap", "instability"),
    *("settled_after", "seconds"),
)
_REFERENCES = {
    "uniform": "reference: learns nothing",
    "shortest_route": "reference: learns nothing",
    "equilibrium_play": "reference: reads the equilibrium",
}
# Enough for a band that is only looked at.
_BAND_RESAMPLES = 100
Runs = Sequence[Sequence[Settings]]  # records, [scenario][seed]


class Standings:
    """The learners of one track, compared on some of its scenarios."""

    def __init__(
        self, track: Track, venues: Sequence[Venue], runs: Sequence[tuple[Entrant, Runs]]
    ) -> None:
        self.track, self.venues = track, venues
        self._entrants = {each.label: each for each, _ in runs}
        self._runs = {each.label: own for each, own in runs}
        self._failures = {name: self._failure(own) for name, own in self._runs.items()}
        finished = [name for name, failure in self._failures.items() if not failure]
        found = {name: Bootstrap(_figure(self._runs[name], SCORE)) for name in finished}
        self._ranked = dict(sorted(found.items(), key=lambda item: (item[1].score, item[0])))

    def scenario(self, index: int) -> "Standings":
        """The same learners on one scenario alone."""
        runs = [(self._entrants[name], [own[index]]) for name, own in self._runs.items()]
        return Standings(self.track, [self.venues[index]], runs)

    @cached_property
    def rows(self) -> list[Settings]:
        """A row for each learner, best first. One that failed anywhere has no rank or figures."""
        places = dict(zip(self._ranked, ranks(list(self._ranked.values())), strict=True))
        sharing, failed = Counter(places.values()), [n for n in self._runs if n not in places]
        return [
            {
                "track": self.track.name,
                "learner": name,
                "rank": places.get(name),
                "tied": sharing[places.get(name, 0)] > 1,
                **(self._figures(name) if name in places else dict.fromkeys(FIGURES)),
                "reference": self._entrants[name].identity["name"] in _REFERENCES,
                "training_steps": self._entrants[name].identity.get("training_steps"),
                "note": "; ".join(filter(None, [self._note(name), self._failures[name]])),
            }
            for name in [*places, *failed]
        ]

    def differences(self) -> dict[str, dict[str, Interval]]:
        """Each ranked learner's score minus each other's, on common seeds."""
        ranked = self._ranked.items()
        return {name: {rival: own.minus(other) for rival, other in ranked} for name, own in ranked}

    def curves(self, name: str, metric: str) -> Floats | None:
        """The interquartile mean and its interval, [3, checkpoint], where they are defined."""
        if name not in self._ranked:
            return None
        runs = np.array([[r["curves"][metric] for r in own] for own in self._runs[name]], float)
        if not np.isfinite(runs).all():
            return None
        band = np.array(Bootstrap(np.moveaxis(runs, 2, 0), _BAND_RESAMPLES).interval())
        return band.clip(runs.min(axis=(0, 1)), runs.max(axis=(0, 1)))

    def _figures(self, name: str) -> Settings:
        runs, stressed = self._runs[name], np.array([is_stress(each) for each in self.venues])
        scores = _figure(runs, SCORE)
        # A run that never settles is later than all that do.
        settled = np.sort(_figure(runs, "settled_after"), axis=None)[scores.size // 2]
        return {
            **self._ranked[name].interval()._asdict(),
            "calm": _typical(scores[~stressed]),
            "stress": _typical(scores[stressed]),
            "cost_ratio": _typical(_figure(runs, "cost_ratio")),
            "nash_gap": _typical(_figure(runs, "nash_gap")),
            "instability": _typical(_figure(runs, "flow_variance")),
            "settled_after": None if math.isnan(settled) else int(settled),
            "seconds": _typical(np.array([[run["seconds"] for run in own] for own in runs])),
        }

    def _note(self, name: str) -> str:
        identity = self._entrants[name].identity
        if "saved" in identity:
            return f"a saved {identity['name']} policy"
        if "training_steps" in identity:
            return f"trained for {identity['training_steps']:,} agent-steps a game"
        return _REFERENCES.get(
            identity["name"], "not at its defaults" if identity["parameters"] else ""
        )

    def _failure(self, runs: Runs) -> str:
        errors = {
            venue.label: run.get("error", "its regret is not defined")
            for venue, own in zip(self.venues, runs, strict=True)
            for run in own
            if run.get("figures", {}).get(SCORE) is None
        }
        if not errors:
            return ""
        (first, error), more = next(iter(errors.items())), len(errors) - 1
        return f"failed on {first}{f' and {more} more' if more else ''}: {error}"


def _figure(runs: Runs, name: str) -> Floats:
    """[scenario, seed], with NaN where the figure is undefined."""
    return np.array([[run["figures"][name] for run in own] for own in runs], float)


def _typical(values: Floats) -> Any:
    return float(iqm(values.ravel())) if values.size and np.isfinite(values).all() else None
