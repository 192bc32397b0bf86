"""The route to chaos on two links (Chotibut, Falniowski, Misiurewicz and Piliouras)."""

import numpy as np

import congestion_env as ce
from congestion_env.plots.sweep import draw_attractor, draw_phases
from experiments.reproduce.report import Report, panels
from learners import Hedge

STARTS = np.linspace(0.013, 0.987, 50)
DOUBLINGS = (9.52380952381, 12.9060152532, 13.9388054957, 14.1593813212, 14.2068023881)


def the_map(report: Report) -> None:
    """The map, and where its equilibrium attracts."""
    figure, (axes,) = panels(1, 1)
    x = np.linspace(0, 1, 1001)
    for a in (3, 10, 20, 50):
        axes.plot(x, ce.TwoLinkMap(a, 0.7)(x), label=f"a = {a}")
    axes.plot(x, x, "k:")
    axes.set(title="The map for b = 0.7", xlabel="x", ylabel="f(x)")
    axes.legend()
    report.save("map", figure)
    report.save("cobweb", ce.TwoLinkMap(15, 0.7).cobweb(80, start=0.4))

    b = np.linspace(0.05, 0.95, 19)[:, None]
    ends = ce.TwoLinkMap(3.99, b).orbit(1, 1000, STARTS)[..., 0]
    report.at_most(
        "For a < 4 every orbit converges to b: largest distance", 1e-9, np.abs(ends - b).max()
    )
    limit = ce.stability_limit(ce.load_game("two_links", b=0.7), Hedge(1))
    report.close_to(
        "The equilibrium is stable up to a = 2/(b(1-b)), at b = 0.7", 2 / 0.21, limit, 1e-6
    )
    symmetric = ce.TwoLinkMap([[2.0], [6.0], [7.9]], 0.5).orbit(1, 5000, STARTS)
    report.at_most(
        "For b = 1/2 and a ≤ 8 every orbit converges to 1/2", 1e-9, np.abs(symmetric - 0.5).max()
    )
    cycles = ce.TwoLinkMap([[8.5], [10.0], [16.0], [40.0]], 0.5).orbit(2, 200_000, STARTS)
    report.at_most(
        "For b = 1/2 and a > 8 orbits reach {ρ, 1-ρ}: error in the sum",
        1e-3,
        np.abs(cycles.sum(-1) - 1).max(),
    )
    report.close_to(
        "ρ at a = 10 and 16",
        [0.144794108256065, 0.021247987961366],
        cycles[1:3].min(axis=(1, 2)),
        1e-12,
    )


def chaos(report: Report) -> None:
    """Period doubling, period three and entropy."""
    for b in (0.5, 0.7):
        vary = {"demand": np.linspace(4, 54, 2000)}
        table = ce.sweep(
            ce.load_game("two_links", b=b), Hedge(1), vary, 2000, burn_in=2000, samples=100
        )
        report.save(f"bifurcation_b{b}", ce.plot_sweep(table))
        chaotic = table["verdict"] == "chaotic"
        if b == 0.5:
            report.equal("Symmetric links are never chaotic: chaotic cells", 0, chaotic.sum())
        else:
            share = chaotic[table["demand"] > 17.9].mean()
            report.close_to(
                "Only about half of a in [17.9, 54] shows chaos at b = 0.7", 0.5, share, 0.1
            )
    doublings = ce.TwoLinkMap.period_doublings(0.7, 8)
    report.close_to("The period doubles at these a, for b = 0.7", DOUBLINGS, doublings[:5], 1e-9)
    gaps = np.diff(doublings)
    report.close_to("Their spacing tends to Feigenbaum's ratio", 4.6692, gaps[-2] / gaps[-1], 5e-4)
    for b, onset in {0.61: 24.728, 0.7: 17.896, 0.9: 35.244, 0.96: 81.377}.items():
        maps = [ce.TwoLinkMap(a, b) for a in (onset - 0.002, onset + 0.002, 2 * onset)]
        found = [each.period_three_witness() is not None for each in maps]
        report.equal(
            f"Period 3, so Li-Yorke chaos, just below, above and at twice a = {onset}, b = {b}",
            [False, True, True],
            found,
        )
        report.above("   and positive topological entropy there", 0, maps[1].entropy())
    every = ce.TwoLinkMap(20, 0.7)
    orbits = [every.periodic_orbits(period) for period in range(1, 11)]
    report.above(
        "At a = 20, b = 0.7 periods 1 to 10 all occur: fewest orbits", 0, min(map(len, orbits))
    )
    centres = np.array([orbit.points.mean() for each in orbits for orbit in each])
    report.at_most(
        "Every periodic orbit averages to b: largest error", 1e-9, np.abs(centres - 0.7).max()
    )
    means = ce.TwoLinkMap(np.linspace(4, 54, 100), 0.7).orbit(50_000).mean(axis=-1)
    report.at_most("Every time average tends to b: largest error", 1e-4, np.abs(means - 0.7).max())


def regret_and_cost(report: Report) -> None:
    """What instability costs."""
    figure, axes_list = panels(2, 2)
    ranges = {0.61: (4, 54), 0.62: (4, 54), 0.9: (4, 54), 0.96: (40, 190)}
    for axes, (b, (low, high)) in zip(axes_list, ranges.items(), strict=True):
        a = np.linspace(low, high, 1500)
        maps = ce.TwoLinkMap(a, b)
        variance, bound = maps.variance(20_000, 2000), maps.variance_bound
        draw_attractor(axes, a, maps.orbit(100, 2000), "c")
        axes.plot(a, variance, "k", lw=1, label="regret / demand")
        axes.plot(a, bound, "C1", label="its bound")
        axes.set(title=f"b = {b}", xlabel="a", ylabel="x")
        axes.legend(loc="center left")
        report.at_most(
            f"Var ≤ (f_max-b)(b-f_min) for a > 1/(b(1-b)), b = {b}: largest excess",
            1e-4,
            np.nanmax(variance - bound),
        )
    report.save("attractor_regret_bound", figure)

    figure, (regret, cost, zoom, anarchy) = panels(2, 2)
    for b, (low, high) in ({0.5: (4, 54), 0.7: (4, 54)} | {0.96: (40, 190)}).items():
        vary = {"demand": np.linspace(low, high, 600)}
        table = ce.sweep(
            ce.load_game("two_links", b=b),
            Hedge(1),
            vary,
            40_000,
            burn_in=2000,
            metrics=["regret", "cost_ratio", "flow_variance", "price_of_anarchy"],
        )
        for axes, key in (
            ((zoom, "regret"), (anarchy, "cost_ratio"))
            if b == 0.96
            else ((regret, "regret"), (cost, "cost_ratio"))
        ):
            axes.plot(table["demand"], table[key], lw=1, label=f"b = {b}")
            axes.set(xlabel="demand", ylabel=key.replace("_", " "))
            axes.legend()
        variance = table["flow_variance"]
        report.at_most(
            f"Regret = N·Var in the long run, b = {b}: largest error",
            5e-3,
            (table["regret"] - table["demand"] * variance).abs().max(),
        )
        report.at_most(
            "   cost ratio = 1 + Var/(b(1-b)): largest error",
            1e-6,
            (table["cost_ratio"] - 1 - variance / (b * (1 - b))).abs().max(),
        )
        report.close_to(
            "   while the price of anarchy stays 1", 1, table["price_of_anarchy"].max(), 1e-9
        )
    report.save("regret_and_social_cost", figure)
    report.close_to(
        "Var at a = 190, b = 0.96, where x rounds to 1",
        0.0255,
        ce.TwoLinkMap(190, 0.96).variance(10**6, 2000),
        5e-4,
    )


def period_diagram(report: Report) -> None:
    """A million cells."""
    a, b = np.linspace(4, 54, 1000), np.linspace(0.0005, 0.9995, 1000)
    maps = ce.TwoLinkMap(a, b[:, None])
    periods = maps.period(3000, start="left")
    figure, (axes,) = panels(1, 1)
    figure.set_size_inches(9, 7)
    draw_phases(axes, a, b, periods, maps.lyapunov(1000, 1000, start="left") > 0.01)
    axes.set(title="The attractor of the left critical point", xlabel="a", ylabel="b")
    report.save("period_diagram", figure)
    clear = np.abs(np.abs(maps.multiplier) - 1) > 0.02
    wrong = ((periods == 1) != (maps.multiplier > -1))[clear].mean()
    report.at_most(
        "Period 1 fills the region a < 2/(b(1-b)): share of cells that differ", 1e-3, wrong
    )
