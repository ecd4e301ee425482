"""A lock between processes that works for several accounts, and leaves no file behind."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_POLL_SECONDS = 0.01


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """Hold the lock of this name. A thread that holds it may take it again.

    Raises:
        TimeoutError: If someone else holds it for `seconds`.
        OSError: If the folder cannot be written.
    """
    import filelock  # slow to import, and reading seldom needs it

    lock = filelock.FileLock(path, mode=0o666, is_singleton=True)
    deadline = time.monotonic() + seconds
    denials = 0
    while True:
        try:
            lock.acquire(timeout=max(deadline - time.monotonic(), 0), poll_interval=_POLL_SECONDS)
            break
        except PermissionError:
            # Another account's lock file is closed to us just after it is made, and in a folder
            # with the sticky bit for as long as it is there.
            denials += 1
            if not os.access(path.parent, os.W_OK) or (denials > 3 and time.monotonic() > deadline):
                raise
            time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # whoever waits sees that it is gone, and makes a new one
                path.unlink()
        lock.release()
