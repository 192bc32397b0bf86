"""Work on a Dask cluster. joblib's backend for it waits for ever on a task that ends its worker."""

import itertools
import logging
import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from congestion_env.checks import InputError, require
from congestion_env.engine.processes import WORKER_DIED

# The seconds for which a cluster may be without workers.
PATIENCE = 60
_TASKS_A_THREAD = 4


def on_cluster[T, R](
    function: Callable[[T], R], tasks: Iterable[T], cluster: Any, jobs: int
) -> Iterator[R]:
    """``function`` of each task, as they finish. A "local" cluster has ``jobs`` workers."""
    require("distributed", "cluster")
    import distributed

    dask: Any = distributed
    with ExitStack() as stack:
        client, waiting = _client(dask, cluster, jobs, stack), iter(tasks)
        running: set[Any] = set()
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        stack.callback(lambda: client.cancel(list(running)))
        while True:
            room = _TASKS_A_THREAD * max(1, sum(client.nthreads().values())) - len(running)
            for task in itertools.islice(waiting, max(0, room)):
                running.add(future := client.submit(function, task, pure=False))
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                running.remove(future := finished.get(timeout=1))
                result = future.result()
            except queue.Empty:
                _await_a_worker(client)
            except dask.KilledWorker:
                raise InputError(WORKER_DIED) from None
            else:
                yield result


def _await_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise InputError(
            f"the cluster has had no worker for {PATIENCE:g} s: none was started, or a learner "
            "crashed them all"
        ) from None


def _client(dask: Any, cluster: Any, jobs: int, stack: ExitStack) -> Any:
    if isinstance(cluster, dask.Client):
        return cluster
    if cluster == "local":
        scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0", "allowed_failures": 0}
        local = dask.LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=scheduler,
            silence_logs=logging.ERROR,
        )
        cluster = stack.enter_context(local)
    try:
        return stack.enter_context(dask.Client(cluster))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {cluster!r}: {error}") from None
