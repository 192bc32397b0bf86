import gc

import pytest

import congestion_env as ce


@pytest.mark.parametrize("collecting", [False, True])
def test_a_step_leaves_garbage_collection_as_it_was_even_if_it_fails(collecting):
    env = ce.parallel_env("braess", players=2)
    env.reset(seed=0)
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(ce.InputError):
            env.step({})
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
