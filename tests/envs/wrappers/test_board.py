import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import congestion_env as ce
from learners import Hedge


def test_the_wrappers_write_rounds_and_episodes_to_tensorboard(tmp_path):
    bare = ce.parallel_env("two_links", 400, demand=10)
    env = ce.with_metrics(bare, burn_in=300, every=50, tensorboard=tmp_path)
    for seed in (0, 1):
        ce.play(env, Hedge(1.0), seed)
    env.close()
    events = EventAccumulator(str(tmp_path)).Reload()

    def series(tag):
        return {each.step: make_ndarray(each.tensor_proto).item() for each in events.Tensors(tag)}

    # The two-link map's cycle at a = 10, b = 1/2.
    known = {"cost_ratio": 1.504684902, "flow_variance": 0.126171226, "regret": 1.26171226}
    for name, value in known.items():
        assert series(f"episode/{name}") == pytest.approx({400: value, 800: value})
        assert series(f"round/{name}") == pytest.approx(dict.fromkeys([350, 400, 750, 800], value))


def test_a_stack_has_one_folder(tmp_path):
    env = ce.RegretWrapper(ce.parallel_env(), tensorboard=tmp_path / "a")
    with pytest.raises(ce.InputError, match="same tensorboard"):
        ce.InstabilityWrapper(env, tensorboard=tmp_path / "b")
