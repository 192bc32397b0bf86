import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib import colormaps
from PIL import Image, ImageSequence

import congestion_env as ce
from congestion_env.cli import main
from congestion_env.plots import video
from congestion_env.plots.recording import spread, traffic_of
from learners import Hedge, Uniform

ROAD = ce.network_game([("a", "b", ce.Affine(1))], {("a", "b"): 1})


@pytest.fixture(scope="module")
def rising():
    """One link, whose load and cost are 1, 2, 3 and 4."""
    return ce.simulate(ROAD, Uniform(), 4, scenario=ce.Scenario(demand=[1, 2, 3, 4]))


def frames_of(path):
    with Image.open(path) as film:
        return [np.array(each.convert("RGB")) for each in ImageSequence.Iterator(film)]


def road_in(frame):
    """The place of the road's colour on the scale, and its width in points."""
    ink = 255.0 - frame[100:400, 300]
    darkest = ink[ink.sum(axis=1).argmax()]
    scale = 255 - 255 * colormaps["viridis_r"](np.linspace(0, 1, 101))[:, :3]
    return abs(scale - darkest).sum(axis=1).argmin() / 100, 0.72 * ink.sum() / darkest.sum()


@pytest.mark.parametrize(("options", "end"), [({}, 4), ({"max_cost": 5, "max_load": 5}, 5)])
def test_colours_and_widths_are_on_one_scale_in_all_frames(rising, tmp_path, options, end):
    frames = frames_of(ce.animate(rising, tmp_path / "a.gif", **options))
    colours, widths = zip(*map(road_in, frames), strict=True)
    parts = np.arange(1, 5) / end
    assert colours == pytest.approx(parts, abs=0.03)
    assert widths == pytest.approx(0.5 + 5 * parts, abs=0.4)
    assert all(np.array_equal(each[:430, 650:], frames[0][:430, 650:]) for each in frames)


def test_a_spike_does_not_stretch_the_colour_scale(tmp_path):
    run = ce.simulate(ROAD, Uniform(), 12, scenario=ce.Scenario(demand=[1000, 2, 1]))
    frames = frames_of(ce.animate(run, tmp_path / "a.gif", max_load=1))
    colours = [road_in(each)[0] for each in frames]
    assert colours == pytest.approx([1, 1, *[0.5] * 10], abs=0.03)


def test_an_mp4_holds_the_rounds_asked_for(rising, tmp_path):
    pytest.importorskip("imageio_ffmpeg")
    path = ce.animate(rising, tmp_path / "-a b.MP4", rounds=range(1, 4), max_load=2)
    command = [video.ffmpeg(), "-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    pixels = subprocess.run(command, capture_output=True, check=True).stdout
    frames = np.frombuffer(pixels, np.uint8).reshape(-1, 640, 800, 3)
    assert [road_in(each)[0] for each in frames] == pytest.approx([0.5, 0.75, 1], abs=0.06)


def test_without_ffmpeg_an_mp4_says_what_to_install(rising, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ce.InputError, match=r"congestion-env\[video\]"):
        ce.animate(rising, tmp_path / "a.mp4")


@pytest.mark.skipif(not shutil.which("false"), reason="needs a program that fails")
def test_a_file_is_replaced_only_on_request_and_by_a_whole_one(rising, tmp_path, monkeypatch):
    monkeypatch.setattr(video, "ffmpeg", lambda: shutil.which("false"))
    (path := tmp_path / "a.mp4").write_text("mine")
    with pytest.raises(ce.InputError, match="overwrite=True"):
        ce.animate(rising, path)
    with pytest.raises(ce.InputError, match="ffmpeg failed"):
        ce.animate(rising, path, overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "game",
    [
        ce.network_game([("$a_{$", "b", 0)], {("$a_{$", "b"): 1}, name=r"$\nonsense$"),
        ce.load_game("christodoulou_koutsoupias", n=3),
        ce.load_game("grid", rows=8, columns=8, pairs=3),
    ],
    ids=["text", "resources", "many links"],
)
def test_any_game_is_drawn(game, tmp_path):
    run = ce.simulate(game, Hedge(), 5, metrics=())
    assert len(frames_of(ce.animate(run, tmp_path / "a.gif", frames=2))) == 2


def test_sampled_frames_hide_no_cycle():
    rows = spread(1200, 200)
    assert (rows[0], rows[-1], len(rows), (np.diff(rows) > 0).all()) == (0, 1199, 200, True)
    assert all(np.bincount(rows % period).min() > 100 / period for period in (2, 3, 6))
    assert spread(3, 200).tolist() == [0, 1, 2]


def test_a_run_and_an_episode_show_the_scenarios_costs_without_tolls():
    scenario = ce.Scenario(
        capacity={1: {0: 0.5}, 2: {0: 0}}, extra_costs={1: {1: 3}}, tolls=[9.0, 9.0]
    )
    run = ce.simulate(ce.load_game("pigou"), Uniform(), 3, scenario=scenario)
    env = ce.batch_env("pigou", 2, scenario=scenario)
    recording, _ = ce.Recording(env, copy=1), env.reset(seed=0)
    for _ in range(3):
        env.step([[[1, 0]], [[1, 1]]])
        recording.add()
    for traffic in map(traffic_of, (run, recording)):
        costs = [traffic.costs(row) for row in range(3)]
        np.testing.assert_allclose(costs, [[0.5, 1], [1, 4], [np.nan, 4]])
        assert traffic.social_costs == pytest.approx([0.75, 2.5, 4])
    assert ce.plot_run(run).axes[-1].get_ylim() == pytest.approx((0, 3))  # (1 + 4 + 4) / 3


def torchrl_round(env):
    step = env.rand_action(env.fake_tensordict())
    env.step(step.apply(lambda tensor: tensor * 0))


def transformed(*arguments, **options):
    envs = pytest.importorskip("torchrl.envs")
    return envs.TransformedEnv(ce.torchrl_env(*arguments, **options), envs.StepCounter())


# How to make each, and to take a step in which steered drivers take the first link.
FORMS = {
    "parallel": (
        lambda *a, **k: ce.with_metrics(ce.parallel_env(*a, **k)),
        lambda env: env.step(dict.fromkeys(env.agents, 0)),
    ),
    "aec": (lambda *a, **k: ce.with_metrics(ce.env(*a, **k)), lambda env: env.step(0)),
    "gym": (ce.gym_env, lambda env: env.step(0)),
    "vector": (ce.gym_vector_env, lambda env: env.step([0])),
    "planner": (ce.planner_env, lambda env: env.step([1.0, -1.0])),
    "sb3": (ce.sb3_vec_env, lambda env: env.step(np.zeros(2, int))),
    "torchrl": (transformed, torchrl_round),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_environment_is_recorded_once_a_round(form):
    make, step = FORMS[form]
    recording = ce.Recording(env := make("pigou", players=2))
    env.reset()
    for _ in range(6 if form == "aec" else 3):
        step(env)
        recording.add()
    loads = np.array(recording.link_loads)
    assert (recording.rounds, loads.sum(axis=1).tolist()) == ([0, 1, 2], [1, 1, 1])
    assert np.array_equal(recording.link_costs, [[first, 1] for first in loads[:, 0]])
    env.reset()
    with pytest.raises(ce.InputError, match="one episode"):
        for _ in range(2):
            step(env)
            recording.add()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"path": "a.png"}, ".gif or .mp4"),
        ({"path": 3}, "path"),
        ({"played": ROAD}, "a Run or a Recording"),
        ({"played": ce.Recording(ce.batch_env())}, "empty"),
        ({"rounds": range(9, 12)}, "from 0 to 3"),
        ({"rounds": 2}, "a range"),
        ({"fps": 60}, "fps"),
        ({"frames": 0}, "frames"),
        ({"max_cost": 0}, "max_cost"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(rising, tmp_path, options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.animate(**{"played": rising, "path": tmp_path / "new/a.gif"} | options)
    assert not list(tmp_path.iterdir())


def test_the_run_command_animates(tmp_path):
    words = ["run", "pigou", "--rounds", "3", "--animate", "gif"]
    assert "needs --out" in CliRunner().invoke(main, words).output
    assert CliRunner().invoke(main, [*words, "--out", str(tmp_path)]).exit_code == 0
    assert len(frames_of(tmp_path / "animation.gif")) == 3
