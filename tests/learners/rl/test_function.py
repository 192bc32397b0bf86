"""A function or module as a learner does what it does when it steps an environment."""

import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation

import congestion_env as ce
from learners import FunctionPolicy, Hedge

COSTS = [ce.Affine(slope, 0.1) for slope in (1, 2, 3, 4)]
GAME = ce.resource_game(COSTS, [[{0}, {1, 2}, {3}], [{1}, {0, 3}]])
PLAYERS = GAME.replace(players=6)
CLOSURE = ce.Scenario(capacity={3: {2: 0}, 6: {2: 0, 3: 2}})


class Recurrent(torch.nn.Module):
    """An LSTM, whose hidden state is [agent, 2, 5]."""

    def __init__(self, entries):
        super().__init__()
        self.cell, self.head = torch.nn.LSTMCell(entries, 5), torch.nn.Linear(5, 3)
        self.dropout, generator = torch.nn.Dropout(), torch.Generator().manual_seed(0)
        for weights in self.parameters():
            torch.nn.init.normal_(weights, generator=generator)

    def forward(self, seen, hidden):
        output, cell = self.cell(seen, hidden.unbind(1))
        return self.head(self.dropout(output)).softmax(1), torch.stack([output, cell], 1)


def uniform(seen):
    return np.full((len(seen), 3), 1 / 3)


@pytest.mark.parametrize("scenario", [None, CLOSURE])
@pytest.mark.parametrize(
    ("game", "feedback"),
    [(GAME, "full"), (GAME, "bandit"), (PLAYERS, "full"), (PLAYERS, "semi_bandit")],
)
def test_a_recurrent_module_plays_as_it_does_in_the_environment(game, feedback, scenario):
    options = {"feedback": feedback, "scenario": scenario, "noise": 0.1}
    rounds = 9
    env = ce.batch_env(game, window=2, **options)
    module, first = Recurrent(env.encoder.size), torch.full((2, 5), 0.3)
    learner = FunctionPolicy(module, env, memory=first)
    played = ce.simulate(game, learner, rounds, seed=3, **options)
    # The routes that players draw are those of the same run through PettingZoo.
    parallel = ce.parallel_env(game, **options)
    players, (seen, _) = ce.Policy(parallel, learner, seed=3), env.reset(seed=3)
    parallel.reset(seed=3)
    hidden = first.expand(game.agents, 2, 5)
    for round in range(rounds):
        with torch.no_grad():
            chances, hidden = module.eval()(torch.as_tensor(seen[0]), hidden)
        expected, masks = np.zeros((game.agents, 3)), env.action_masks()[0]
        for (agent, action), chance in np.ndenumerate(chances.numpy()):
            routes = np.flatnonzero(masks[agent])
            if masks[agent, action] or game.atomic:
                route = action if masks[agent, action] else routes[action % len(routes)]
                expected[agent, route] += chance
        expected /= expected.sum(axis=1, keepdims=True)
        run = ce.simulate(game, learner, round + 1, seed=3, metrics=[], **options)
        assert run.strategies == pytest.approx(expected, abs=1e-4)
        actions = players.act()
        players.learn(*parallel.step(actions)[:2])
        seen = env.step([list(actions.values()) if game.atomic else chances.numpy()])[0]
        assert env.traffic()[0][0] == pytest.approx(played.link_loads[round], abs=1e-4)


def test_hedge_written_as_a_recurrent_function_is_hedge():
    game = ce.load_game("braess")
    env = ce.batch_env(game, observe="costs")

    def hedge(seen, scores):
        scores = scores - 0.5 * env.encoder.scale * seen / (1 - seen)
        return scores, scores

    ours = ce.simulate(game, FunctionPolicy(hedge, env, memory=3, logits=True), 30)
    assert ours.link_loads == pytest.approx(ce.simulate(game, Hedge(0.5), 30).link_loads, abs=1e-5)


def test_without_an_environment_a_module_scores_the_routes_of_any_game():
    module = torch.nn.Sequential(torch.nn.Linear(6, 1), torch.nn.Flatten())
    module[0].weight.data[:] = torch.tensor([0, 0, -1e5, 0, 0, 0])  # against any detour
    learner, game = FunctionPolicy(module, logits=True), ce.load_game("grid", players=200)
    module[0].weight.data[:] = 0  # the learner has its own copy
    ours, shortest = (
        ce.simulate(game, each, 3) for each in (learner, ce.load_learner("shortest_route"))
    )
    assert ours.link_loads == pytest.approx(shortest.link_loads)


@pytest.mark.parametrize("make", [ce.sb3_vec_env, ce.gym_env, ce.gym_vector_env, ce.parallel_env])
def test_every_form_of_environment_can_say_what_is_seen(make):
    learner = FunctionPolicy(
        lambda seen: uniform(seen.reshape(-1, 2)), make(GAME, observe="cost", window=2)
    )
    expected = [[1 / 3] * 3, [0.5, 0.5, 0]]
    assert ce.simulate(GAME, learner, 2).strategies == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (3, {}, "a function or a torch module"),
        (lambda seen: 2 * uniform(seen), {}, "sum to 1"),
        (lambda seen: np.nan * uniform(seen), {"logits": True}, "finite"),
        (lambda seen: uniform(seen)[:, :2], {}, r"shape \(3, 3\)"),
        (lambda seen, hidden: uniform(seen), {"memory": 2}, "has a memory"),
        (lambda seen, hidden: (uniform(seen), hidden[:, :1]), {"memory": 2}, "a hidden state"),
        (uniform, {"memory": 0}, "memory must be"),
        (uniform, {"env": ce.parallel_env(PLAYERS)}, "env must be"),
        (uniform, {"env": NormalizeObservation(ce.gym_env(PLAYERS))}, "without wrappers"),
        (uniform, {"env": ce.batch_env(PLAYERS, observe="loads")}, "never loads"),
        (uniform, {"env": ce.batch_env("braess", players=2)}, "other pairs or routes"),
    ],
)
def test_bad_use_is_refused_with_its_cause(function, options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.simulate(
            PLAYERS, FunctionPolicy(function, **{"env": ce.batch_env(PLAYERS)} | options), 2
        )
