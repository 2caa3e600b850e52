"""A `map` that the `ess` program shares with a forked copy of itself.

The program works from the first item on and the copy from the last, until they meet. So neither waits,
however uneven the items are or however busy the other core is.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from mmap import mmap
from typing import IO, Any, Generic, NoReturn, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_is_allowed = False
_soon_needed: set[str] = set()


def allow() -> None:
    """For the program to call. As a library, we fork nobody's process."""
    global _is_allowed
    _is_allowed = True


def will_import(*modules: str) -> None:
    """The program imports these while the next copy starts on its work, when that costs half as much."""
    _soon_needed.update(modules)


def is_free() -> bool:
    # Only Linux has this call, and only there is it safe to go on running in a fork.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return _is_allowed and cores > 1 and threading.active_count() == 1


@contextlib.contextmanager
def mapped(
    work: Callable[[_Item], _Result], items: Sequence[_Item], *, is_long: bool
) -> Iterator[Iterator[_Result]]:
    """Gives what `map(work, items)` would, errors too. The copy ends with the block.

    A result must not depend on which items were done before it. Only work that `is_long` repays a fork.
    """
    with contextlib.ExitStack() as cleanup:
        results: Iterator[_Result] = map(work, items)
        if is_long and len(items) > 1 and is_free():
            with contextlib.suppress(OSError):
                results = _Pair(work, items, cleanup).results()
            for name in sorted(_soon_needed):
                importlib.import_module(name)
        yield results


@contextlib.contextmanager
def ahead(work: Callable[[], _Result], *, is_long: bool = True) -> Iterator[Callable[[], _Result]]:
    """The copy does the work while the block runs. What is given waits for the result."""
    with mapped(lambda is_wanted: [work()] if is_wanted else [], (False, True), is_long=is_long) as results:
        yield lambda: list(results)[1][0]


class _Pair(Generic[_Item, _Result]):
    def __init__(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item], cleanup: contextlib.ExitStack
    ) -> None:
        self._work, self._items, self._program = work, items, os.getpid()
        self._is_taken = cleanup.enter_context(mmap(-1, len(items)))
        """A byte for each item, which both processes see. If both take one at once, it is only done twice."""
        reading, writing = os.pipe()
        self._answers = cleanup.enter_context(os.fdopen(reading, "rb"))
        # Ctrl-C waits until there is a copy to end, and never reaches the copy.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            if (copy := os.fork()) == 0:
                self._be_the_copy(writing)
            cleanup.callback(_end, copy)
        finally:
            os.close(writing)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _take(self, number: int) -> bool:
        was_taken, self._is_taken[number] = self._is_taken[number], 1
        return not was_taken

    def results(self) -> Iterator[_Result]:
        theirs: dict[int, _Result] | None = None
        for number, item in enumerate(self._items):
            if theirs is None and not self._take(number):
                theirs = dict(_unpickled(self._answers))
            # Whatever the copy failed at is done here, so that an error is raised where it belongs.
            yield theirs.pop(number) if theirs and number in theirs else self._work(item)

    def _be_the_copy(self, writing: int) -> NoReturn:
        try:
            import pickle

            self._answers.close()
            # One pickler for all, so that what the results share is still shared.
            pickler = pickle.Pickler(done := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
            for number in reversed(range(len(self._items))):
                if os.getppid() != self._program or not self._take(number):
                    break
                pickler.dump((number, self._work(self._items[number])))
            with os.fdopen(writing, "wb") as answers:
                answers.write(done.getbuffer())
        finally:
            os._exit(0)


def _unpickled(answers: IO[bytes]) -> Iterator[tuple[int, Any]]:
    import pickle

    unpickler = pickle.Unpickler(answers)
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield unpickler.load()


def _end(copy: int) -> None:
    # Whoever started us may have asked that children be reaped unseen.
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(copy, signal.SIGKILL)
        os.waitpid(copy, 0)
