"""What changes when some drivers hand their choices to another learner."""

from typing import Any

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.engine.config import RunConfig
from congestion_env.envs.config import OPTIONS, EnvConfig
from congestion_env.envs.figures import each_copy, episode_figures
from congestion_env.envs.parallel import CongestionEnv
from congestion_env.envs.policy import play
from congestion_env.envs.roles import Roles, roles_of_drivers
from congestion_env.envs.vector_game import VectorGame
from congestion_env.games.game import Game, checked_game
from congestion_env.learning.feedback import model_for

_METRICS = ("regret", "cost_ratio", "nash_gap")


def before_and_after(
    game: Game,
    learner: Any,
    rounds: int = 1000,
    *,
    others: Any = None,
    steered: Any = None,
    burn_in: int = 0,
    seed: int = 0,
    **options: Any,
) -> dict[str, Any]:
    """The metrics of the rounds after the warm-up, with each group's cost, played in two ways.

    In "before", the steered agents go on following ``others``. In "after", they follow
    ``learner``. The other arguments are those of `simulate` and `batch_env`.
    """
    check_fleet(game, learner, others, steered)
    for key in options:
        checks.one_of("option", key, set(OPTIONS) - {"copies", "max_cycles"})
    burn_in, seed = checks.count("burn_in", burn_in, least=0), checks.seed(seed)
    offered = RunConfig(feedback=options.pop("feedback", None)).feedback
    told = model_for(learner, offered, game.atomic)
    options = {"metrics": _METRICS, **options, "burn_in": burn_in}
    options["max_cycles"] = burn_in + checks.count("rounds", rounds)
    env = CongestionEnv(game, others=others, steered=steered, feedback=told, **options)
    play(env, learner, seed)
    before = _Unsteered(EnvConfig.taken_from(options), env.games.roles).played(seed)
    return {"before": each_copy(before, 1)[0], "after": each_copy(env.games.figures(), 1)[0]}


def check_fleet(game: Game, learner: Any, others: Any, steered: Any) -> None:
    """Refuse roles that cannot be compared."""
    if not roles_of_drivers(checked_game(game), steered, others).learners:
        raise InputError("every agent is steered: give others, or steer a share below 1")
    # Independent policies are spread over all of a pair's agents, and not the steered alone.
    if not getattr(learner, "shared", True):
        raise InputError("only a shared policy can be measured among others: leave out shared")


class _Unsteered(VectorGame):
    """One episode in which the game goes on as it was in the warm-up."""

    def __init__(self, config: EnvConfig, roles: Roles) -> None:
        game, groups, _ = roles.in_warm_up()
        super().__init__(config, Roles(game, roles.steered[:0], roles.learners, groups))
        self._parts = roles
        self._use([self.timeline], sampled=callable(self.scenario))

    def played(self, seed: int) -> dict[str, Any]:
        self.begin(seed, None)
        self.simulation.run_in_slices(self.max_cycles)
        return episode_figures(self.simulation.meter, self._parts, self._parts.unsplit is not None)

    def _measuring(self, sampled: bool) -> Any:
        names, plan = super()._measuring(sampled)
        return list(dict.fromkeys([*names, "agent_costs"])), plan
