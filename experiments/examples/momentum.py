"""Hedge with momentum: a plug-in written as a formula."""

from typing import NamedTuple

from congestion_env.rules import Fraction, PerRoute, Rate, Rule, Scores, Told, softmax


class Momentum(Rule):
    """Each step keeps the part ``beta`` of the one before."""

    eta: Rate = None
    beta: Fraction = 0.5
    plays = softmax

    class State(NamedTuple):
        score: Scores
        velocity: PerRoute

    def step(self, s: State, told: Told) -> State:
        velocity = self.beta * s.velocity - self.eta * told.cost
        return self.State(s.score + velocity, velocity)
