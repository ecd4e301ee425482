"""The kernel, compiled.

Importing this module imports Numba. `compile_for` compiles, or reads Numba's cache on disk.
"""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from enum import EnumType
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from toolkit.cache.collector import collector_slowed
from toolkit.engine.kernel import (
    codes,
    dependencies,
    instances,
    keys,
    loop,
    prefetching,
    queues,
    random,
    state,
    tasks,
)
from toolkit.engine.kernel.state import State
from toolkit.engine.runtime import rows

_MODULES = (codes, state, keys, prefetching, queues, random, tasks, dependencies, instances, loop)
# The kernel allocates nothing, so it needs no reference counting (_nrt), which is slow.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INNER_OPTIONS = {
    **_OPTIONS,
    "nopython": True,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


class _InnerFunction(CPUDispatcher):  # type: ignore[misc]
    """It takes every integer in 64 bits. Numba would compile it again for each mix of widths."""

    def get_call_template(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        widened = tuple(
            numba.int64 if isinstance(kind, numba.types.Integer) else kind for kind in arguments
        )
        return super().get_call_template(widened, keywords)


def _as_numbers(enum: Any) -> ModuleType:
    """A stand-in whose members are plain integers."""
    numbers = ModuleType(enum.__name__)
    vars(numbers).update({member.name: member.value for member in enum})
    return numbers


def _jitable_kernel() -> Callable[[State], None]:
    """Copies of the kernel's functions that see each enum as integers. Gives that of `advance`.

    To Numba each enum is a type of its own, which it would not mix with a record's fields.
    """
    namespaces = {module.__name__: dict(vars(module)) for module in _MODULES}
    stand_ins: dict[int, object] = {}
    for module, namespace in namespaces.items():
        for value in namespace.values():
            if isinstance(value, EnumType):
                stand_ins[id(value)] = _as_numbers(value)
            elif isinstance(value, FunctionType) and value.__module__ == module:
                copy = FunctionType(value.__code__, namespace)
                stand_ins[id(value)] = _InnerFunction(copy, {}, dict(_INNER_OPTIONS))
    stand_ins[id(prefetching.prefetch)] = rows.prefetch
    for namespace in namespaces.values():
        namespace.update(
            {name: stand_ins.get(id(value), value) for name, value in namespace.items()}
        )
    advance: Callable[[State], None] = namespaces[loop.__name__]["advance"]
    return advance


_advance = _jitable_kernel()


@collector_slowed()
def compile_for(arrays: Sequence[NDArray[Any]]) -> Callable[..., None]:
    """`advance`, for the fields of a State like this one, whose clock must have no budget."""
    # Numba's cache notices edits to this file alone, but its key covers what a closure holds.
    texts = (Path(inspect.getfile(module)).read_bytes() for module in (*_MODULES, rows))
    sources = hashlib.sha256(b"".join(texts)).hexdigest()

    def advance(*arrays: Any) -> None:
        if sources:  # always true: it puts the digest in the closure
            _advance(rows.state_of(arrays))

    compiled: Callable[..., None]
    try:
        compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(advance)
        compiled(*arrays)
    except (RuntimeError, OSError):  # no folder can hold the cache, or the disk is full
        compiled = numba.njit(nogil=True, **_OPTIONS)(advance)
        compiled(*arrays)
    return compiled
