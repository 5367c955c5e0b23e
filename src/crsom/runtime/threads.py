"""Running blocks of work on several threads with the same result as on one."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
#: A job is a generator that works in steps. At each step it yields a list of tasks that may run in
#: parallel, and is sent their results. Its return value is the job's result.
Job: TypeAlias = Generator[list[Callable[[], Any]], list[Any], Result]


class _SerialBlas:
    """A context that holds BLAS to one thread, so that sums do not depend on the number of cores.

    The limit applies to the whole process, so callers are counted and the last one out lifts it.
    """

    def __init__(self) -> None:
        self._blas: ThreadpoolController | None = None
        self._limit: AbstractContextManager[Any] = nullcontext()
        self._callers = 0
        self._allowed = 1
        self._new_lock()
        # A forked child may inherit the lock while it is held, with no thread left to release it.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> int:
        """Set the limit, and return the number of threads that BLAS was allowed before."""
        with self._lock:
            if self._callers == 0:
                blas = self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                counts = [library["num_threads"] for library in blas.info()]
                self._allowed = min(counts, default=os.cpu_count() or 1)
                self._limit = blas.limit(limits=1)
                # From threadpoolctl 3.8, other threads cannot lift a limit until the one that set
                # it has left a `with` block, and the last caller out may be on another thread.
                _leave(blas.limit(limits=None))
            self._callers += 1
            return self._allowed

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                _leave(self._limit)


def _leave(limit: AbstractContextManager[Any]) -> None:
    """Restore the number of threads that there was when `limit` was made."""
    with limit:
        pass


serial_blas = _SerialBlas()


def _thread_count(n_jobs: int | None, allowed: int) -> int:
    """Interpret `n_jobs` as scikit-learn does, except that None means the `allowed` number."""
    if n_jobs is None:
        return allowed
    return n_jobs if n_jobs > 0 else max(n_jobs + (os.cpu_count() or 1) + 1, 1)


def run_jobs(jobs: Sequence[Job[Any]], n_jobs: int | None) -> list[Any]:
    """Run the jobs in parallel, and return their results in order.

    The generators stay on the calling thread and only their tasks go to the pool, so Ctrl-C stops
    every job at its next step.
    """
    with serial_blas as allowed:
        threads = _thread_count(n_jobs, allowed)
        return list(map(_run_serially, jobs)) if threads == 1 else _run_in_pool(jobs, threads)


def _run_serially(job: Job[Result]) -> Result:
    task_results: Any = None
    while True:
        try:
            tasks = job.send(task_results)
        except StopIteration as end:
            return end.value
        task_results = [task() for task in tasks]


def _run_in_pool(jobs: Sequence[Job[Any]], threads: int) -> list[Any]:
    """Advance each job whenever all the tasks of its current step are done."""
    results: list[Any] = [None] * len(jobs)
    with ThreadPoolExecutor(threads) as pool:
        running: dict[int, list[Future[Any]]] = {number: [] for number in range(len(jobs))}
        while running:
            for number, tasks in list(running.items()):
                if all(task.done() for task in tasks):
                    outputs: Any = [task.result() for task in tasks] or None
                    try:
                        running[number] = [pool.submit(task) for task in jobs[number].send(outputs)]
                    except StopIteration as end:
                        results[number] = end.value
                        del running[number]
            waiting = [[task for task in tasks if not task.done()] for tasks in running.values()]
            if all(waiting):
                wait([task for tasks in waiting for task in tasks], return_when=FIRST_COMPLETED)
    return results


def in_order(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `work(item)` for each item in turn, computing only a few ahead.

    `n_jobs=None` takes as many threads as BLAS would, and so respects `OMP_NUM_THREADS` and
    joblib's limits. Negative numbers count back from the number of cores.
    """
    with serial_blas as allowed:
        threads = _thread_count(n_jobs, allowed)
        if min(threads, len(items)) <= 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                running.append(pool.submit(work, item))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
