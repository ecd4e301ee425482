"""What an editor of pipelines needs to know of the vendors."""

from toolkit.model import Job, Workspace
from toolkit.platforms import platform_of


def holds_nodes(workspace: Workspace, job: Job) -> bool:
    """Whether a job has nodes, or is of a type that can be given some."""
    return bool(job.nodes) or job.type in platform_of(workspace).node_holders


def status_conditions(workspace: Workspace, node: str) -> dict[str, str]:
    """The conditions that a node "succeeded" and that it "failed", where edges have conditions."""
    mentions = platform_of(workspace).node_mentions
    return mentions.status_conditions(node) if mentions else {}


def with_node_renamed(workspace: Workspace, text: str, name: str, new_name: str) -> str:
    mentions = platform_of(workspace).node_mentions
    return mentions.with_node_renamed(text, name, new_name) if mentions else text
