import gc
import os
import socket

import pytest

import congestion_env as ce


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What collection imports lives to the end, so the garbage collector need never scan it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    """Or extension modules report what was frozen as leaked."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def public():
    """Load a public network by name; the test is skipped without CONGESTION_DATA."""
    if not os.environ.get("CONGESTION_DATA"):
        pytest.skip("CONGESTION_DATA is not set")
    return ce.load_game


@pytest.fixture(scope="session", autouse=True)
def _no_downloads(tmp_path_factory):
    """Send any download to a port of our own that refuses it, and keep the user's cache out."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("CONGESTION_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}/")
        patch.setenv("CONGESTION_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
