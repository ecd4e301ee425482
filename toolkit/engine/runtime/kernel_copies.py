"""Copies of the kernel's functions that see each enum as plain integers.

To Numba each enum is a type of its own, which it would not mix with a record's fields. And Python
is slow to look up an enum's members.
"""

from collections.abc import Callable
from enum import EnumType
from types import FunctionType, ModuleType
from typing import Any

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

MODULES = (codes, state, keys, prefetching, queues, random, tasks, dependencies, instances, loop)


def copy_of_kernel(wrap: Callable[[FunctionType], object]) -> Callable[[State], None]:
    """The copy of `advance`. Each function's copy is replaced by what `wrap` makes of it."""
    namespaces = {module.__name__: dict(vars(module)) for module in MODULES}
    stand_ins: dict[int, object] = {}
    for module, namespace in namespaces.items():
        for value in namespace.values():
            if isinstance(value, EnumType):
                stand_ins[id(value)] = _as_numbers(value)
            elif isinstance(value, FunctionType) and value.__module__ == module:
                stand_ins[id(value)] = wrap(FunctionType(value.__code__, namespace))
    for namespace in namespaces.values():
        namespace.update(
            {name: stand_ins.get(id(value), value) for name, value in namespace.items()}
        )
    advance: Callable[[State], None] = namespaces[loop.__name__]["advance"]
    return advance


def _as_numbers(enum: Any) -> ModuleType:
    numbers = ModuleType(enum.__name__)
    vars(numbers).update({member.name: member.value for member in enum})
    return numbers
