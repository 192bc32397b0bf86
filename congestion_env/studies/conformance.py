"""Checks that a learner keeps its contract."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.catalogue.loading import load_game
from congestion_env.checks import InputError
from congestion_env.engine.run import Run, simulate
from congestion_env.envs.parallel import CongestionEnv
from congestion_env.envs.policy import play
from congestion_env.games.builders import resource_game
from congestion_env.games.costs import Affine
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.learning.contract import traits_of
from congestion_env.learning.mix import Mix, tuned_learners
from congestion_env.learning.rule import shared_fields

_ROUNDS = 60
_ADVERSARY_ROUNDS = 2000


class _Failure(Exception):
    pass


def check_learner(learner: Any) -> list[str]:
    """Test a learner's shapes, distributions, masks, seeding, and any guarantee that it declares.

    It plays small games whose costs are at most 1, under each feedback model that the learner
    accepts. Returns the names of the checks passed; raises `AssertionError` with each failure and
    how to fix it.

    Examples:
        >>> from learners import Hedge
        >>> check_learner(Hedge())
        ['shapes', 'masks', 'distributions', 'seeding', 'independence', 'additivity', 'guarantee']
    """
    tuned = tuned_learners(learner, _game([3]))
    if isinstance(learner, Mix):
        raise InputError("check each learner of a Mix on its own")
    checks = dict(_CHECKS)
    if _bound(tuned["all"], 3) is None:
        del checks["guarantee"]
    if not traits_of(tuned["all"]).additive:
        del checks["additivity"]
    failures = []
    for name, (check, advice) in checks.items():
        try:
            check(learner)
        except Exception as error:
            cause = error if isinstance(error, _Failure | InputError) else repr(error)
            failures.append(f"{name}: {cause}. {advice}")
            if name == "shapes":  # the other checks would only repeat it
                raise AssertionError(_report(learner, failures)) from error
    if failures:
        raise AssertionError(_report(learner, failures))
    return list(checks)


def _report(learner: Any, failures: list[str]) -> str:
    return "\n- ".join([f"{type(learner).__name__} breaks the learner contract:", *failures])


def _game(routes: list[int], **options: Any) -> Game:
    """Groups with these numbers of routes, which overlap and cost at most 1."""
    costs = [Affine(0.25 / len(routes), 0.03 * (link % 7)) for link in range(max(routes) + 1)]
    return resource_game(costs, [[{r, r + 1} for r in range(n)] for n in routes], **options)


def _cases(learner: Any, routes: list[int]) -> list[tuple[Game, str]]:
    """Games of each kind that the learner plays, with each feedback that it accepts there."""
    declared = traits_of(learner).feedback
    models = [declared] if isinstance(declared, str) else list(declared)
    cases = [(_game(routes, players=4 * len(routes)), model) for model in models]
    if not traits_of(learner).atomic_only:
        cases += [(_game(routes), model) for model in models if model != "semi_bandit"][:1]
    return cases


def _play(game: Game, learner: Any, model: str, **options: Any) -> Run:
    return simulate(game, learner, _ROUNDS, feedback=model, metrics=["regret"], **options)


def _shapes(learner: Any) -> None:
    for game, model in _cases(learner, [3]):
        _play(game, learner, model)


def _masks(learner: Any) -> None:
    for game, model in _cases(learner, [2, 1, 5, 2]):
        _play(game, learner, model)


def _distributions(learner: Any) -> None:
    """The engine normalises any weights, but an environment takes only those in [0, 1]."""
    for game, model in _cases(learner, [2, 3]):
        _play(game, learner, model, start=[[1, 0, 0], [0.5, 0, 0.5]])
        if model != "expected":
            play(CongestionEnv(game, _ROUNDS, feedback=model), learner)


def _seeding(learner: Any) -> None:
    for game, model in _cases(learner, [2, 3]):
        first, again, other = (
            _play(game, learner, model, seed=s, start="uniform") for s in (1, 1, 2)
        )
        if not np.array_equal(first.link_loads, again.link_loads):
            raise _Failure("two runs with one seed differ")
        varies = not game.atomic and not np.array_equal(first.link_loads, other.link_loads)
        if varies and traits_of(learner).deterministic:
            raise _Failure("it draws random numbers, but does not say `deterministic = False`")


def _independence(learner: Any) -> None:
    """Agents must play the same whether they are in one batch or two."""
    if shared_fields(learner):
        return
    for game, model in _cases(learner, [3, 3]):
        apart = Mix([learner, learner], by_pair=[0, 1])
        together, split = (_play(game, each, model, start="random") for each in (learner, apart))
        if not np.allclose(together.link_loads[:10], split.link_loads[:10], rtol=1e-6, atol=1e-9):
            raise _Failure("an agent's play depends on which others are in its batch")


def _additivity(learner: Any) -> None:
    simulate(load_game("braess", routes="implicit"), learner, 1, metrics=[])


def _adversaries(routes: int) -> dict[str, Floats]:
    """Cost sequences in [0, 1], [round, route]."""
    rounds, route = np.arange(_ADVERSARY_ROUNDS)[:, None], np.arange(routes)
    # The route that has cost least so far is always the next to cost 1.
    alternating = np.where(rounds == 0, 0.5 * route / routes, route == (rounds - 1) % routes)
    switching = np.where(rounds < _ADVERSARY_ROUNDS // 3, route != 0, route != 1) * 1.0
    coins = np.random.default_rng(0).random(switching.shape) < 0.45 + 0.1 * (route > 0)
    return {"alternating": alternating, "switching": switching, "random": coins * 1.0}


def _bound(tuned: Any, routes: int) -> float | None:
    declared = getattr(tuned, "regret_bound", None)
    return declared(routes, _ADVERSARY_ROUNDS, 1.0) if declared else None


def _guarantee(learner: Any) -> None:
    for routes in (2, 5):
        # The learner takes its defaults from a game with costs of this size, and keeps them.
        tuned = tuned_learners(learner, _game([routes]))["all"]
        game = load_game("parallel_links", slopes=[0] * routes, players=400)
        bound = _bound(tuned, routes)
        for name, costs in _adversaries(routes).items():
            options: dict[str, Any] = {"scenario": Scenario(extra_costs=costs), "start": "uniform"}
            regrets = simulate(game, tuned, len(costs), metrics=["regret"], **options).agent_regrets
            mean, error = regrets.mean(), regrets.std() / math.sqrt(regrets.size)
            if bound is not None and mean - 4 * error > bound:
                raise _Failure(
                    f"its regret on {routes} routes with {name} costs is {mean:.4g}, "
                    f"above its bound of {bound:.4g}"
                )


_CHECKS: dict[str, tuple[Callable[[Any], None], str]] = {
    "shapes": (
        _shapes,
        "init must give a state whose last axis is the agent, strategy non-negative weights as "
        "[route, agent], and update the new state. List in `feedback` only the models that the "
        "rule can use, and say `atomic_only = True` if it reads feedback.route.",
    ),
    "masks": (
        _masks,
        "A learner is started once for each number of routes, which may be 1: take sizes from "
        "the setting or the state.",
    ),
    "distributions": (
        _distributions,
        "Return weights in [0, 1], as exp(scores - scores.max(axis=0)) does, and allow for a "
        "start with shares of 0.",
    ),
    "seeding": (
        _seeding,
        "Take random numbers from setting.uniform() and feedback.uniform(), and keep all that "
        "changes in the state.",
    ),
    "independence": (_independence, "Reduce over routes only, with axis=0, never over agents."),
    "additivity": (_additivity, "Correct the rule, or leave `additive` out."),
    "guarantee": (_guarantee, "Correct the rule or its regret_bound, or return None from that."),
}
