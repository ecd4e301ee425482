"""Turns a class with annotated fields into a NumPy record type."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from toolkit.engine.arrays import CACHE_LINE, aligned_zeros

Flag = Annotated[int, np.uint8]
Code = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
UInt16 = Annotated[int, np.uint16]
Int32 = Annotated[int, np.int32]
Int64 = Annotated[int, np.int64]
Float32 = Annotated[float, np.float32]
Float64 = Annotated[float, np.float64]


@cache
def dtype_of(row: type) -> np.dtype[Any]:
    """The widest fields come first, so that no space is lost between them.

    A row is padded only if none then lies across two cache lines.
    """
    hints = get_type_hints(row, include_extras=True)
    fields = [(name, np.dtype(hint.__metadata__[0])) for name, hint in hints.items()]
    fields.sort(key=lambda field: -field[1].itemsize)
    padded = np.dtype(fields, align=True)
    return np.dtype(fields) if CACHE_LINE % padded.itemsize else padded


def array_of(row: type, rows: Sequence[object]) -> NDArray[Any]:
    """Rows that were built by keyword, as one array. A row that comes many times is read once."""
    dtype = dtype_of(row)
    assert dtype.names
    _, firsts, which = np.unique(list(map(id, rows)), return_index=True, return_inverse=True)
    fields_of = attrgetter(*dtype.names)
    distinct = np.array([fields_of(rows[first]) for first in firsts.tolist()], dtype)
    return distinct.take(which, out=aligned_zeros(len(rows), dtype))


def record_of(kind: type, row: object) -> NDArray[Any]:
    """One row, as an array of length one."""
    dtype = dtype_of(kind)
    assert dtype.names
    return np.array([attrgetter(*dtype.names)(row)], dtype)
