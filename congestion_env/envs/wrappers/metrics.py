"""The wrappers that log regret, price-of-anarchy ratios and instability."""

from typing import Any

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.engine.metrics.meter import Meter
from congestion_env.envs.wrappers.base import MetricWrapper


class RegretWrapper(MetricWrapper):
    """Logs ``regret``, overall and for each agent. It uses true costs, whatever the feedback."""

    metrics = ("regret",)

    def agent_values(self, meter: Meter) -> dict[str, Floats]:
        return {"regret": meter.agent_regrets()[0, :]}


class PriceOfAnarchyWrapper(MetricWrapper):
    """Logs what play costs against the optimum.

    Each round: ``social_cost``, ``round_cost_ratio`` and ``cost_ratio``. Each episode:
    ``cost_ratio``, ``price_of_anarchy``, ``nash_gap`` and ``potential_gap``. Each agent: ``cost``,
    its mean so far.
    """

    metrics = ("cost_ratio", "price_of_anarchy", "nash_gap", "potential_gap", "agent_costs")

    def step_values(self, meter: Meter) -> dict[str, Any]:
        latest = float(meter.totals.latest[0])
        least = meter.system.timeline.optimum_costs(meter.plan.burn_in + meter.rounds - 1)
        return {
            "social_cost": latest,
            "round_cost_ratio": latest / least if least else None,
            "cost_ratio": meter.value("cost_ratio"),
        }

    def agent_values(self, meter: Meter) -> dict[str, Floats]:
        return {"cost": meter.agent_costs()[0, :]}


class InstabilityWrapper(MetricWrapper):
    """Logs ``flow_variance``, ``amplitude`` and ``period``.

    Each episode: ``mean_link_flows`` too, and the ``verdict`` as far as flows alone can tell, which
    is never "chaotic" or "unstable".

    Each agent: ``switching``, the mean share of its demand that changes route from round to round.
    """

    metrics = (
        "flow_variance",
        "amplitude",
        "period",
        "verdict",
        "mean_link_flows",
        "agent_switching",
    )

    def step_values(self, meter: Meter) -> dict[str, Any]:
        return {name: meter.value(name) for name in ("flow_variance", "amplitude", "period")}

    def agent_values(self, meter: Meter) -> dict[str, Floats]:
        return {"switching": meter.agent_switching()[0, :]}


def with_metrics(env: Any, **options: Any) -> MetricWrapper:
    """``env`` under all three wrappers, each with these ``options``.

    Examples:
        >>> import congestion_env as ce
        >>> from learners import Hedge
        >>> env = ce.with_metrics(ce.parallel_env("two_links", demand=10), burn_in=500)
        >>> ce.play(env, Hedge(eta=1.0))
        >>> env.log.episodes[["cost_ratio", "period"]].round(4)
           cost_ratio  period
        0      1.5047       2
    """
    for key in options:
        checks.one_of("with_metrics option", key, checks.keywords(MetricWrapper.__init__)[2:])
    regret = RegretWrapper(env, **options)
    return InstabilityWrapper(PriceOfAnarchyWrapper(regret, **options), **options)
