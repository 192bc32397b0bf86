"""Beyond two linear links: more links, two rates, other rules, other costs, and whole players."""

import math

import numpy as np

import congestion_env as ce
from congestion_env.plots.sweep import draw_attractor
from experiments.reproduce.report import Report, panels
from learners import EWA, MWU, Hedge, LinearMWU, MirrorDescent, OptimisticHedge

TWO = ce.load_game("two_links", b=0.7)


def more_links(report: Report) -> None:
    """Three links."""
    game = ce.load_game("parallel_links", slopes=[0.2, 0.5, 1.0])
    table = ce.sweep(
        game, Hedge(1), {"demand": np.linspace(4, 80, 1500)}, 20_000, burn_in=2000, samples=100
    )
    report.save("more_links", ce.plot_sweep(table))
    report.close_to(
        "Three links are stable up to ηN = 2·Σ1/α", 16, ce.stability_limit(game, Hedge(1)), 1e-6
    )
    shares = np.stack(table["mean_link_flows"].tolist()) / table[["demand"]].to_numpy()
    report.at_most(
        "   and their mean flows reach the equilibrium: largest error",
        1e-3,
        np.abs(shares - [5 / 8, 2 / 8, 1 / 8]).max(),
    )


def two_rates(report: Report) -> None:
    """Two populations with different rates."""
    mix = ce.Mix({"slow": Hedge(0.5), "fast": Hedge(1.5)})
    table = ce.sweep(
        TWO, mix, {"demand": np.linspace(4, 54, 1500)}, 20_000, burn_in=2000, samples=100
    )
    report.save("two_rates", ce.plot_sweep(table))
    means = np.stack(table["mean_link_flows"].tolist())[:, 0] / table["demand"].to_numpy()
    report.at_most(
        "With two rates, mean flow tends to b: largest error", 1e-3, np.abs(means - 0.7).max()
    )
    shares = ce.simulate(TWO.replace(demand=15), mix, 1000, start=[0.2, 0.8]).strategies
    slow, fast = np.log(shares[:, 0] / shares[:, 1])
    report.close_to(
        "   and y₁/a₁ - y₂/a₂ is conserved",
        math.log(0.25) * (1 / 0.5 - 1 / 1.5),
        slow / 0.5 - fast / 1.5,
        1e-9,
    )


def other_dynamics(report: Report) -> None:
    """Other learning rules."""
    rules = {
        "memory loss 1/2": (EWA(1, 0.5), 6.614558545),
        "optimistic Hedge": (OptimisticHedge(1), 2 / 0.63),
        "projected descent": (MirrorDescent(1, "euclidean"), 4),
    }
    figure, axes_list = panels(1, 3, sharey=True)
    demands = np.linspace(2, 54, 1000)
    for axes, (name, (rule, limit)) in zip(axes_list, rules.items(), strict=True):
        table = ce.sweep(TWO, rule, {"demand": demands}, 100, burn_in=2000, metrics=[], samples=100)
        draw_attractor(axes, demands, np.stack(table["attractor"].tolist()))
        axes.set(title=name, xlabel="a", ylabel="x")
        report.close_to(
            f"At b = 0.7, {name} is stable up to a =", limit, ce.stability_limit(TWO, rule), 1e-6
        )
    report.save("other_dynamics", figure)
    x = (
        ce.simulate(TWO.replace(demand=200), MirrorDescent(1, schedule="sqrt")).link_loads[:, 0]
        / 200
    )
    wait = np.flatnonzero(np.abs(x - 0.7) > 0.05)[-1]
    report.close_to(
        "A step of a/√t settles only after (ab(1-b)/2)² rounds, at a = 200", 441, wait, 70
    )
    tolled = ce.simulate(
        TWO.replace(demand=20),
        Hedge(1),
        100_000,
        burn_in=1000,
        scenario=ce.Scenario(tolls="marginal"),
    )
    report.close_to(
        "Marginal tolls double a, so at a = 20 they raise the cost ratio from 1.78 to",
        1.84,
        tolled.summary["cost_ratio"],
        0.005,
    )


def polynomial_costs(report: Report) -> None:
    """x² against 2(1-x)², and Pigou's network."""
    game = ce.load_game("parallel_links", costs=[ce.Polynomial([0, 0, c]) for c in (1, 2)])
    table = ce.sweep(
        game, Hedge(), {"eta": np.linspace(1, 20, 1500)}, 2000, burn_in=2000, samples=100
    )
    report.save("polynomial_costs", ce.plot_sweep(table))
    limit = ce.stability_limit(game, Hedge(), "eta")
    report.close_to("x² against 2(1-x)² is stable up to η =", 2.914214, limit, 1e-6)
    loads = ce.simulate(game, Hedge(3 * limit), 200_000, history="all").link_loads
    report.close_to(
        "   at three times that, mean costs are equal: their difference",
        0,
        np.diff(game.costs(loads).mean(axis=0)),
        1e-4,
    )
    report.close_to(
        "   but the mean share is not the equilibrium's 0.585786", 0.6632, loads[:, 0].mean(), 2e-3
    )
    pigou = ce.load_game("pigou")
    report.equal(
        "Chaos is not universal: on Pigou with η = 1.9 the demand limit is",
        math.inf,
        ce.stability_limit(pigou, Hedge(1.9)),
    )
    report.close_to(
        "   and with η = 3 it solves η(1 - 1/N) = 2", 3, ce.stability_limit(pigou, Hedge(3)), 1e-6
    )


def atomic_players(report: Report) -> None:
    """Whole players, for whom the feedback model decides whether oscillation lasts."""
    figure, axes_list = panels(1, 2, sharey=True)
    game, variance = TWO.replace(demand=20, players=1000), {}
    for axes, model in zip(axes_list, ("observed", "full"), strict=True):
        run = ce.simulate(game, Hedge(1), 20_000, feedback=model)
        axes.plot(run.history["round"], run.link_loads[:, 0] / 20, ".", ms=2)
        axes.set(title=f"1,000 players at a = 20, {model} feedback", xlabel="round", ylabel="x")
        variance[model] = run.link_loads[-500:, 0].var() / 20**2
    report.save("atomic_players", figure)
    report.close_to(
        "1,000 players who see costs as they were keep oscillating: Var",
        0.162,
        variance["observed"],
        0.005,
    )
    report.close_to(
        "   and with counterfactual costs they come to rest: Var", 0, variance["full"], 1e-9
    )
    pair = ce.load_game("parallel_links", slopes=[0.5, 0.5], weights=[1, 1])
    ends = [
        ce.simulate(pair, rule, 400, feedback="expected", start=[0.4, 0.6]).strategies[0].min()
        for rule in (Hedge(10), LinearMWU(1 - math.exp(-10)))
    ]
    report.close_to(
        "Two players on expected costs: Hedge cycles and the linear rule converges",
        [0.144794108, 0.5],
        ends,
        1e-8,
    )


def anarchy(report: Report) -> None:
    """The price of anarchy, which makes equilibria look good."""
    coarse = [
        ce.solve(ce.load_game("two_links", players=n)).coarse_price_of_anarchy for n in (2, 4, 100)
    ]
    report.close_to(
        "Two equal links with N = 2, 4, 100 players: 1 + 1/N over coarse equilibria",
        [1.5, 1.25, 1.01],
        coarse,
        1e-6,
    )
    games = [ce.load_game("two_links", players=4), ce.load_game("two_links")]
    report.close_to(
        "   and 1 over pure ones, or without players",
        [1, 1],
        [ce.solve(game).price_of_anarchy for game in games],
        1e-9,
    )
    worst = [
        ce.solve(ce.load_game(name)).price_of_anarchy
        for name in ("pigou", "christodoulou_koutsoupias")
    ]
    report.close_to(
        "Linear costs reach 4/3 without players and 5/2 with them", [4 / 3, 2.5], worst, 1e-9
    )
    crowd = ce.load_game("braess", players=5)
    here, moved = (ce.pure_profile(crowd, [route, 0, 0, 1, 2]) for route in (0, 2))
    routes = ce.route_set(crowd)[0]
    paid = [crowd.costs(p.link_loads)[list(routes[r])].sum() for p, r in ((here, 0), (moved, 2))]
    saving = crowd.agent_weights[0] * (paid[0] - paid[1])
    change = np.subtract(here.potential or 0, moved.potential or 0)
    report.close_to(
        "Rosenthal's potential changes as the mover's cost does",
        saving,
        change,
        1e-12,
    )
    epsilon, rounds = 0.05, 2000
    costs = ce.Scenario(extra_costs=np.random.default_rng(0).random((rounds, 2)) < [0.45, 0.55])
    run = ce.simulate(
        ce.load_game("parallel_links", slopes=[0, 0]),
        MWU(epsilon),
        rounds,
        scenario=costs,
        metrics=["regret"],
    )
    report.at_most(
        "For costs in [0, 1], MWU's total regret is at most εT + ln(m)/ε",
        epsilon * rounds + math.log(2) / epsilon,
        rounds * run.summary["regret"],
    )
