"""Each deterministic rule for populations again, as a user would write it in NumPy.

Scores drift, and the round is kept in the state where a rule needs it.
"""

import numpy as np

import learners as L


class Plain:
    """``first(start)`` lists the state's parts, each [route, agent]. The others take those."""

    def __init__(self, first, plays, step):
        self.first, self.plays, self.step = first, plays, step

    def init(self, setting):
        return np.stack(np.broadcast_arrays(*self.first(setting.start)))

    def strategy(self, state):
        return self.plays(*state)

    def update(self, state, told):
        stepped = np.empty_like(state)
        for part, value in zip(stepped, self.step(told, *state), strict=True):
            part[...] = value
        return stepped


def logit(scores, *_):
    weights = np.exp(scores - scores.max(axis=0))
    return weights / weights.sum(axis=0)


def project(points):
    ordered = -np.sort(-points, axis=0)
    levels = (ordered.cumsum(axis=0) - 1) / np.arange(1, len(points) + 1)[:, None]
    return np.maximum(points - levels.max(axis=0), 0)


def best(scores):
    return 1.0 * (scores == scores.max(axis=0))


def mean(told):
    return (told.shares * told.costs).sum(axis=0)


def scored(step):
    return Plain(lambda x: [np.log(x)], logit, lambda told, s: [step(told, s)])


def fixed(rule):
    class Fixed(Plain):
        def init(self, setting):
            return rule.strategy(rule.init(setting))[None]

    return Fixed(None, lambda x: x, lambda told, x: [x])


def adahedge_rate(total, gap):
    return np.log(len(total)) / np.maximum(gap, 1e-200)


def adahedge_step(told, total, gap, prior):
    eta, total = adahedge_rate(total, gap), total - total.max(axis=0)
    top = (total - told.costs).max(axis=0)
    after = np.logaddexp.reduce(prior + eta * (total - told.costs - top))
    mixed = top + (after - np.logaddexp.reduce(prior + eta * total)) / eta
    return total - told.costs, gap + np.maximum(mean(told) + mixed, 0), prior


def adaweight(eta):
    def plays(y, average, trial, variation, prior, t):
        k = t.round() // 2 + 1
        anchor = logit(prior + eta * (y - k * (t.round() % 2) * trial) / np.sqrt(1 + variation))
        return np.clip(average + 2 / (k + 1) * (anchor - average), 0, 1)

    def step(told, y, average, trial, variation, prior, t):
        k, t = told.round // 2 + 1, told.round + 1
        if t % 2:
            return y, average, told.costs, variation, prior, t
        change = k * eta * np.abs(told.costs - trial).max()
        return y - k * told.costs, told.shares, trial, variation + change**2, prior, t

    return Plain(lambda x: [0, x, 0, 0, np.log(x), 0], plays, step)


def matching(floor):
    def plays(regret, start):
        top = regret.max(axis=0)
        return np.where(top > 0, np.maximum(regret, 0) / np.where(top > 0, top, 1), start)

    def step(told, regret, start):
        return np.maximum(regret + mean(told) - told.costs, floor), start

    return Plain(lambda x: [0, x], plays, step)


def adagrad_step(eta, told, x, squares):
    regrets = mean(told) - told.costs
    squares = squares + (regrets**2).sum(axis=0)
    return project(x + eta * regrets / np.sqrt(np.maximum(squares, 1e-200))), squares


def linear(rate, base, guarded):
    def step(told, s):
        held = np.minimum(rate, 0.5 / told.costs.max(axis=0)) if guarded else rate
        return s + np.log(1 - held * (told.costs - base(told)))

    return scored(step)


def respond(inertia):
    def step(told, x):
        cheapest = best(-told.costs)
        leaving = (1 - inertia) * x * (1 - cheapest)
        return [x - leaving + leaving.sum(axis=0) * cheapest / cheapest.sum(axis=0)]

    return Plain(lambda x: [x], lambda x: np.clip(x, 0, 1), step)


def switched(x, chances, most):
    """``chances`` are [from, to, agent]."""
    flows = x[:, None] * chances / np.maximum(chances.sum(axis=1, keepdims=True) / most, 1)
    moved = x + flows.sum(axis=0) - flows.sum(axis=1)
    return moved / moved.sum(axis=0)


def savings(told):
    return told.costs[:, None] - told.costs


def conditional_matching(inertia):
    def step(told, x, *regrets):
        regrets = regrets + told.shares[:, None] * savings(told)
        return [switched(x, np.maximum(regrets, 0) / (told.round + 1) / inertia, 0.5), *regrets]

    return Plain(lambda x: [x, *[0] * len(x)], lambda x, *_: np.clip(x, 0, 1), step)


def copy_of(rule):
    """The copy of a built-in whose defaults have been worked out."""
    eta = getattr(rule, "eta", None)
    match rule:
        case L.Hedge() | L.MirrorDescent(geometry="entropic"):
            return scored(lambda told, s: s - eta * told.costs)
        case L.MirrorDescent():
            return Plain(
                lambda x: [x],
                lambda x: np.clip(x, 0, 1),
                lambda told, x: [project(x - eta * told.costs)],
            )
        case L.EWA():
            return scored(lambda told, s: (1 - rule.memory_loss) * s - eta * told.costs)
        case L.LogitResponse(inertia=float(kept)):
            return scored(
                lambda told, s: np.log(kept * logit(s) + (1 - kept) * logit(-eta * told.costs))
            )
        case L.LogitResponse():
            return scored(lambda told, s: -eta * told.costs)
        case L.LinearMWU():
            return linear(rule.epsilon, lambda _: 0, rule.guarded)
        case L.Replicator():
            return linear(eta, mean, rule.guarded)
        case L.OptimisticHedge():
            return Plain(
                lambda x: [np.log(x), 0],
                logit,
                lambda told, s, last: [s - eta * (2 * told.costs - last), told.costs],
            )
        case L.MomentumHedge():
            return Plain(
                lambda x: [np.log(x), 0],
                logit,
                lambda told, s, v: [s + (v := rule.beta * v - eta * told.costs), v],
            )
        case L.Smith():
            power = -0.5 if rule.guarded else 0
            return Plain(
                lambda x: [x],
                lambda x: np.clip(x, 0, 1),
                lambda told, x: [
                    switched(x, eta * np.maximum(savings(told), 0), (told.round + 1) ** power)
                ],
            )
        case L.ConditionalRegretMatching():
            return conditional_matching(rule.inertia)
        case L.FTRL():
            return Plain(
                lambda x: [0, np.log(x), 0],
                lambda total, prior, t: logit(prior + total / np.sqrt(t + 1)),
                lambda told, total, prior, t: [total - eta * told.costs, prior, told.round + 1],
            )
        case L.AdaGrad():
            return Plain(
                lambda x: [x, 0],
                lambda x, _: np.clip(x, 0, 1),
                lambda *given: adagrad_step(eta, *given),
            )
        case L.AdaHedge():
            return Plain(
                lambda x: [0, 0, np.log(x)],
                lambda total, gap, prior: logit(
                    prior + adahedge_rate(total, gap) * (total - total.max(axis=0))
                ),
                adahedge_step,
            )
        case L.AdaWeight():
            return adaweight(eta)
        case L.RegretMatching():
            return matching(0 if isinstance(rule, L.RegretMatchingPlus) else -np.inf)
        case L.FictitiousPlay():
            return Plain(
                lambda x: [0, x, 0],
                lambda total, start, t: np.where(t > 0.5, best(total), start),
                lambda told, total, start, t: [total - told.costs, start, 1],
            )
        case L.BestResponse():
            return respond(rule.inertia)
    return fixed(rule)
