"""Shares work on files among processes, where there is enough of it."""

import gc
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import TypeVar

from stepcheck.errors import InputError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_BYTES_PER_PROCESS = 8 << 20  # several times as much work as it takes to start one
_WARM_UP_BYTES = 1 << 20
_SHARES_PER_PROCESS = 32


def worthwhile(sizes: Sequence[int]) -> int:
    """How many processes jobs of these sizes, in bytes, can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    beside_the_largest = sum(sizes) - max(sizes, default=0)
    return min(cores or 1, 1 + beside_the_largest // _BYTES_PER_PROCESS)


def shared(
    work: Callable[[_Job], _Result], jobs: Sequence[_Job], sizes: Sequence[int], processes: int
) -> Generator[tuple[int, _Result], None, None]:
    """Each job's index and result. The largest go first, so that the processes end together."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    order = sorted(range(len(jobs)), key=sizes.__getitem__, reverse=True)
    forks = sys.platform == "linux"  # elsewhere the system's own libraries may not survive it
    # A fork inherits the modules and the compiled patterns that a few small jobs have needed.
    early, room = [], _WARM_UP_BYTES if forks else 0
    while len(order) > processes and (room := room - sizes[order[-1]]) > 0:
        early.append((order[-1], work(jobs[order.pop()])))
    shares = list(_shares(order, sizes, sum(sizes) // (processes * _SHARES_PER_PROCESS)))
    context = get_context("fork" if forks else None)
    pool = ProcessPoolExecutor(min(processes, len(shares)), context, _follow_the_parent)
    gc.freeze()  # or each fork's collector would touch, and so copy, all that it inherits
    try:
        results = pool.map(partial(_each, work), ([jobs[at] for at in one] for one in shares))
        yield from early  # only now, since a progress bar has a thread, which must not be forked
        for share, found in zip(shares, results, strict=True):
            yield from zip(share, found, strict=True)
    except BrokenExecutor:
        raise InputError("a worker process was killed", "try again with --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()


def _follow_the_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it, or it would hold its pipes open."""
    import signal
    from multiprocessing import parent_process
    from threading import Thread

    def end_with_it() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_it, daemon=True).start()


def _shares(order: list[int], sizes: Sequence[int], enough: int) -> Iterator[list[int]]:
    """Small jobs travel together."""
    share, size = [], 0
    for index in order:
        share.append(index)
        size += sizes[index]
        if size >= min(enough, _BYTES_PER_PROCESS) or index == order[-1]:
            yield share
            share, size = [], 0


def _each(work: Callable[[_Job], _Result], jobs: list[_Job]) -> list[_Result]:
    return list(map(work, jobs))
