"""Less work for Python's garbage collector while many objects are made that will be kept."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_A_COLLECTION = 100_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes no cycles, such as reading. Looking for them would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def collector_slowed() -> Iterator[None]:
    """For work that also leaves cycles to be freed, such as parse trees."""
    usual = gc.get_threshold()
    changes = 0 < usual[0] < _OBJECTS_A_COLLECTION
    if changes:
        gc.set_threshold(_OBJECTS_A_COLLECTION)
    try:
        yield
    finally:
        if changes:
            gc.set_threshold(*usual)
