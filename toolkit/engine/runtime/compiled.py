"""The kernel, compiled.

Importing this module imports Numba. `compile_for` compiles, or reads Numba's cache on disk.
"""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from toolkit.cache.collector import collector_slowed
from toolkit.engine.kernel import prefetching
from toolkit.engine.runtime import rows
from toolkit.engine.runtime.kernel_copies import MODULES, copy_of_kernel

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


def _jitable(function: FunctionType) -> object:
    if function.__name__ == prefetching.prefetch.__name__:
        return rows.prefetch
    return _InnerFunction(function, {}, dict(_INNER_OPTIONS))


_advance = copy_of_kernel(_jitable)


@collector_slowed()
def compile_for(arrays: Sequence[NDArray[Any]]) -> Callable[..., None]:
    """`advance`, for the fields of a State like this one, whose clock must have no budget."""
    # Numba's cache notices edits to this file alone, but its key covers what a closure holds.
    texts = (Path(inspect.getfile(module)).read_bytes() for module in (*MODULES, rows))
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
