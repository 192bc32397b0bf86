import numpy as np
import pytest

import congestion_env as ce
from congestion_env.atomic import pure_profile


@pytest.mark.parametrize(("degree", "weighted"), [(1, False), (4, False), (1, True)])
@pytest.mark.parametrize("seed", range(3))
def test_the_potential_tracks_each_deviation(random_game, normal_form, seed, degree, weighted):
    game = random_game(seed, degree, weighted)
    form = normal_form(game)
    potential = {actions: pure_profile(game, actions).potential for actions in form.profiles}
    falls = [[potential[a] - potential[form.after(a, *m)] for a in potential] for m in form.moves]
    movers = form.weights[[player for player, _ in form.moves]]
    np.testing.assert_allclose(falls, movers[:, None] * form.gains, atol=1e-9)
    assert ce.solve(game).potential == pytest.approx(min(potential.values()))


def test_unit_players_have_rosenthals_sum():
    game = ce.load_game("pigou", degree=2, demand=4, players=4)
    assert pure_profile(game, [0, 0, 1, 0]).potential == (1 + 4 + 9) + 1


def test_the_least_potential_tends_to_beckmanns():
    # On Pigou's network it is (1 + 2 + ... + N)/N², against ∫x = 1/2.
    assert ce.solve(ce.load_game("pigou", players=1000)).potential == pytest.approx(0.5005)


@pytest.mark.parametrize("degree", [0.5, 2])
def test_unequal_weights_have_no_potential_unless_costs_are_affine(degree):
    game = ce.load_game("pigou", degree=degree, weights=[1, 2])
    assert pure_profile(game, [0, 1]).potential is None


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0], "1 actions for 2 players"),
        ([0, 2], "player 1 has routes 0 to 1, not 2"),
        ([0.5, 1], "not 0.5"),
        ([-1, 0], "actions must be"),
        ([np.nan, 0], "actions must be"),
    ],
)
def test_bad_actions_are_refused(actions, cause):
    with pytest.raises(ce.InputError, match=cause):
        pure_profile(ce.load_game("pigou", players=2), actions)
