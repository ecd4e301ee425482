"""How EL names another node of a pipeline."""

import json
import re

from toolkit.platforms.dataarts.el.syntax import STRING
from toolkit.platforms.parameters.datasets import unescaped

_MENTION = re.compile(rf"(\bJob\s*\.\s*getNode(?:Status|Output)\s*\(\s*)({STRING})(?=\s*\))")


def status_conditions(node: str) -> dict[str, str]:
    """As the vendor's guide writes them."""
    return {
        state: f'#{{(Job.getNodeStatus({_literal(node)})) == "{word}" ? "true" : "false"}}'
        for state, word in (("succeeded", "success"), ("failed", "fail"))
    }


def with_node_renamed(text: str, name: str, new_name: str) -> str:
    return _MENTION.sub(
        lambda call: call[1] + _literal(new_name) if unescaped(call[2]) == name else call[0], text
    )


def _literal(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
