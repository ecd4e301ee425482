"""The plain values of a workspace's keys: whether two are alike, and how one is written.

The spelling is YAML's, on one line, such that every YAML reader takes it for the same text.
"""

import json
import re
from typing import Any

NEEDS_ESCAPE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
)

_WORD = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)(?:[^\W\d]|\$|\d+[dhms]).*(?<![ :])"
)
_BREAKS_A_WORD = re.compile(r": | #")
_BREAKS_A_FLOW = re.compile(r"[][{},:?]")


def alike(old: Any, new: Any, key: object = None) -> bool:
    """Whether two values of a key say the same. Of mappings, only `params` has an order."""
    if old != new or not isinstance(old, dict):
        return bool(old == new)
    inner = (alike(item, new[name], name) for name, item in old.items() if isinstance(item, dict))
    return not reordered(old, new, key) and all(inner)


def reordered(old: dict[str, Any], new: dict[str, Any], key: object) -> bool:
    """Whether these are parameters, and those that both have stand in another order."""
    if key != "params":
        return False
    return [name for name in old if name in new] != [name for name in new if name in old]


def flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    return scalar(value, in_flow=True)


def scalar(value: object, *, in_flow: bool = False) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if "\n" in value or "\t" in value or NEEDS_ESCAPE.search(value):
        quoted = json.dumps(value, ensure_ascii=False)
        return NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
    breaks = _BREAKS_A_WORD.search(value) or (in_flow and _BREAKS_A_FLOW.search(value))
    if _WORD.fullmatch(value) and not breaks:
        return value
    return "'" + value.replace("'", "''") + "'"
