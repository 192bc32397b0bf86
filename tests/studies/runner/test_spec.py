import pytest

import congestion_env as ce
from congestion_env.studies.leaderboard.field import guest_recipes


def keys(games, learners=("hedge",), **settings):
    return [each.key for each in ce.Study(games=games, learners=learners, **settings).trials()]


@pytest.mark.parametrize(
    ("key", "made", "table"),
    [
        (
            "day",
            ce.Day(0, 2, slots=3, tolls={0: {0.5: 1}}),
            {"start": 0, "end": 2, "slots": 3, "tolls": {0: {0.5: 1}}},
        ),
        ("classes", {"vans": ce.Drivers(size=2, banned=[4])}, {"vans": {"size": 2, "banned": [4]}}),
    ],
)
def test_a_study_takes_a_day_or_drivers_as_it_takes_their_tables(key, made, table):
    games = [{"game": "grid", key: each} for each in (made, table)]
    trials = ce.Study(games=games, learners=["hedge"], rounds=5, metrics=["nash_gap"]).run()
    assert trials["status"].tolist() == ["done", "done"]
    assert trials["nash_gap"][0] == trials["nash_gap"][1] > 0


def test_a_study_takes_a_scenario_as_it_takes_its_table():
    table = {"demand": {5: 2}}
    assert keys(["pigou"], scenario=ce.Scenario(**table)) == keys(["pigou"], scenario=table)


def test_a_study_takes_names_with_settings_as_the_command_line_does():
    hedge, game = {"learner": "hedge", "eta": 2}, {"game": "braess", "players": 8}
    short = keys(["braess:players=8"], ["hedge:eta=2"], others=["hedge:eta=2"])
    assert short == keys([game], [hedge], others=[hedge])
    assert short == keys([game | {"others": ["hedge:eta=2"]}], [hedge])


def test_the_leaderboard_takes_them_too():
    assert guest_recipes(["ppo:seed=1", "hedge:eta=2,label=fast"]) == [
        {"learner": "ppo", "label": "ppo:seed=1", "seed": 1},
        {"learner": "hedge", "label": "fast", "eta": 2},
    ]


AIMS = {"av": {"share": 0.5, "aim": "social"}, "human": {"share": 0.5}}


def test_a_social_share_on_pigous_network_costs_one_less_the_share_plus_its_square(tmp_path):
    (tmp_path / "av.toml").write_text("""
        burn_in = 5000
        rounds = 5
        learners = ["hedge:eta=1"]
        [[games]]
        game = "pigou"
        classes = {av = {share = 0.5, aim = "social"}, human = {share = 0.5}}
        vary."av.share" = [0, 0.1, 0.4, 1]
    """)
    ce.Study.read(tmp_path / "av.toml").run(tmp_path / "out")
    table = ce.load_results(tmp_path / "out")
    assert table["game_av.share"].tolist() == [0, 0.1, 0.4, 1]
    assert table["social_cost"].tolist() == pytest.approx([1, 0.91, 0.76, 0.75], abs=1e-3)
    assert table["av.cost"].isna().tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"av.share": 0.5}, "the game has none"),
        ({"classes": AIMS, "bus.share": 0.5}, "class 'bus'"),
        ({"classes": AIMS, "av.shar": 0.5}, "class setting 'shar'"),
        ({"classes": AIMS, "av.share": 1.5}, "av.share must be at most 1"),
        ({"classes": AIMS, "av.share": "half"}, "av.share must be"),
        ({"classes": AIMS, "av.size": 0}, "size must be"),
    ],
)
def test_a_bad_setting_of_a_class_is_refused_before_any_run(settings, fault):
    with pytest.raises(ce.InputError, match=fault):
        keys([{"game": "pigou", **settings}])
