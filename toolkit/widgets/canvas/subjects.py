"""The two things that a canvas shows: their boxes and links, and the edits that each gesture stands
for.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from toolkit.api.nodes import add_node, arrange, remove_node, rename_node, update_node
from toolkit.api.workspaces import add_job, remove_job, rename_job, update_job
from toolkit.model import Dependency, Job, Node, Step, ToolkitError, Workspace
from toolkit.model.errors import KeyPath, quote
from toolkit.model.job import TYPES
from toolkit.platforms import schedule_fields
from toolkit.platforms.form_options import offered_keys, offered_words
from toolkit.platforms.pipelines import holds_nodes, status_conditions
from toolkit.text.formatting import counted
from toolkit.text.messages import Message
from toolkit.widgets.canvas.placing import Box, Link
from toolkit.widgets.core.edits import Edit, copied_job, plain
from toolkit.widgets.forms.form_model import STARTERS
from toolkit.widgets.forms.wording import label_for
from toolkit.widgets.jobs.listing import in_brief

Keys = dict[str, Any]

_INHERITED = (
    "dialect",
    "connection",
    "duration",
    "failure_rate",
    "timeout",
    "retry",
    "resource_group",
)


class EditableGraph:
    """Its methods that change something give the edits, and make none."""

    noun: str
    model: type[Step]
    job: str | None = None

    def __init__(self, workspace: Workspace, steps: Mapping[str, Step], path: KeyPath) -> None:
        self.workspace = workspace
        self.steps = steps
        self.path = path

    def step(self, name: str) -> Step:
        if name not in self.steps:
            raise ToolkitError(
                Message(
                    "unknown-name",
                    "there is no {noun} {name} here",
                    noun=self.noun,
                    name=quote(name),
                ),
                "pick one that is on this canvas",
            )
        return self.steps[name]

    def types(self) -> dict[str, str]:
        return {
            word: type_words(word)
            for word in offered_words(self.workspace, self.model, "type", TYPES)
        }

    def move(self, positions: Mapping[str, Sequence[float]] | None) -> Edit:
        return Edit(
            arrange,
            *([] if positions is None else [positions]),
            **({"job": self.job} if self.job else {}),
        )

    def _offers(self, step: Step) -> list[str]:
        has_code = _has_code(self.workspace.platform, self.model, step.type)
        return ["edit", "script"] if has_code else ["edit"]

    def boxes(self) -> list[Box]:
        raise NotImplementedError

    def links(self) -> list[Link]:
        raise NotImplementedError

    def copy(self, name: str) -> Keys:
        """The keys of a copy, which has no links."""
        raise NotImplementedError

    def add(self, name: str, keys: Keys) -> Edit:
        raise NotImplementedError

    def update(self, name: str, **keys: Any) -> Edit:
        raise NotImplementedError

    def rename(self, name: str, new_name: str) -> Edit:
        raise NotImplementedError

    def remove(self, names: Sequence[str]) -> Edit:
        raise NotImplementedError

    def connect(self, source: str, target: str) -> Edit:
        raise NotImplementedError

    def disconnect(self, source: str, target: str) -> Edit:
        raise NotImplementedError


class Jobs(EditableGraph):
    noun = "job"
    model = Job

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.jobs, ("jobs",))

    def boxes(self) -> list[Box]:
        jobs = self.workspace.jobs
        foreign = {
            _source(link): link
            for job in jobs.values()
            for link in job.depends_on
            if link.workspace
        }
        others = [Box(key, link.job, f"In {link.workspace}") for key, link in foreign.items()]
        return [*others, *(self._box(name, job) for name, job in jobs.items())]

    def _box(self, name: str, job: Job) -> Box:
        when = in_brief(schedule_fields(self.workspace, job))
        what = counted(len(job.nodes), "node") if job.nodes else type_words(job.type)
        offers = ["edit", "nodes"] if job.nodes else self._offers(job)
        if holds_nodes(self.workspace, job):
            offers.append("open")
        return Box(name, name, f"{what} · {when}", job.notes, job.position, offers)

    def links(self) -> list[Link]:
        """All that a job asks of one parent is one link."""
        links: list[Link] = []
        for name, job in self.workspace.jobs.items():
            by_source: dict[str, list[Dependency]] = {}
            for link in job.depends_on:
                by_source.setdefault(_source(link), []).append(link)
            for source, several in by_source.items():
                label = ", ".join(chain.from_iterable(map(_link_words, several)))
                earlier = {link.mode for link in several} == {"previous_cycle"}
                links.append(Link(source, name, label, label, earlier))
        return links

    def copy(self, name: str) -> Keys:
        self.step(name)
        return _without(copied_job(self.workspace, name), "depends_on", "inputs", "merge")

    def add(self, name: str, keys: Keys) -> Edit:
        return Edit(
            add_job,
            name,
            **{"schedule": None if keys.get("workflow") else STARTERS["schedule"], **keys},
        )

    def update(self, name: str, **keys: Any) -> Edit:
        return Edit(update_job, name, **keys)

    def rename(self, name: str, new_name: str) -> Edit:
        return Edit(rename_job, name, new_name)

    def remove(self, names: Sequence[str]) -> Edit:
        return Edit(remove_job, *names)

    def connect(self, source: str, target: str) -> Edit:
        links = self.workspace.job(target).depends_on
        file, _, job = source.rpartition("\n")
        if source not in map(_source, links):
            return self.update(
                target, depends_on=[*links, {"job": job, "workspace": file} if file else job]
            )
        return self.update(target)

    def disconnect(self, source: str, target: str) -> Edit:
        """What the job read from that parent goes with the link."""
        job = self.workspace.job(target)
        links = [link for link in job.depends_on if _source(link) != source]
        parents = {link.job for link in links}
        inputs = {name: taken for name, taken in job.inputs.items() if taken.job in parents}
        merge = [
            kept
            for way in job.merge
            if (kept := {name: way[name] for name in way if name in parents})
        ]
        keys = {"depends_on": links, "inputs": inputs, "merge": merge}
        return self.update(
            target, **{key: value or None for key, value in keys.items() if getattr(job, key)}
        )


class Pipeline(EditableGraph):
    noun = "node"
    model = Node
    job: str

    def __init__(self, workspace: Workspace, job: str) -> None:
        self.job = job
        self.holder = workspace.job(job)
        super().__init__(workspace, self.holder.nodes, ("jobs", job, "nodes"))

    def node(self, name: str) -> Node:
        self.step(name)
        return self.holder.nodes[name]

    @property
    def has_conditions(self) -> bool:
        return "when" in offered_keys(self.workspace, Node, {})

    def boxes(self) -> list[Box]:
        def detail(node: Node) -> str:
            also = (
                "dry run" if node.dry_run else node.subjob or (node.script or "").rpartition("/")[2]
            )
            return " · ".join(filter(None, (type_words(node.type), also)))

        nodes = self.holder.nodes.items()
        return [
            Box(name, name, detail(node), node.notes, node.position, self._offers(node))
            for name, node in nodes
        ]

    def links(self) -> list[Link]:
        def link(source: str, target: str, condition: str | None) -> Link:
            if condition is None:
                return Link(source, target)
            usual = status_conditions(self.workspace, source)
            known = {text: state for state, text in usual.items()}
            return Link(source, target, f"if {known.get(condition, '…')}", condition)

        nodes = self.holder.nodes.items()
        return [
            link(source, name, node.when.get(source))
            for name, node in nodes
            for source in node.upstream
        ]

    def copy(self, name: str) -> Keys:
        """With what it takes from its job, so that it runs the same way in another."""
        inherited = {
            key: value for key in _INHERITED if (value := getattr(self.holder, key)) is not None
        }
        idle = self.node(name).type in ("dummy", "subjob", "for_each")
        return ({} if idle else plain(inherited)) | _without(
            self.node(name).to_dict(), "vendor", "after", "when"
        )

    def add(self, name: str, keys: Keys) -> Edit:
        own = {
            key: v
            for key, v in keys.items()
            if key not in _INHERITED or v != plain(getattr(self.holder, key))
        }
        return Edit(add_node, self.job, name, **own)

    def update(self, name: str, **keys: Any) -> Edit:
        return Edit(update_node, self.job, name, **keys)

    def rename(self, name: str, new_name: str) -> Edit:
        return Edit(rename_node, self.job, name, new_name)

    def remove(self, names: Sequence[str]) -> Edit:
        return Edit(remove_node, self.job, *names)

    def connect(self, source: str, target: str) -> Edit:
        node = self.node(target)
        return self.update(
            target, **({} if source in node.upstream else {"after": [*node.after, source]})
        )

    def disconnect(self, source: str, target: str) -> Edit:
        node = self.node(target)
        keys = {
            "after": [name for name in node.after if name != source],
            "when": {name: text for name, text in node.when.items() if name != source},
        }
        return self.update(
            target, **{key: value or None for key, value in keys.items() if getattr(node, key)}
        )


def type_words(kind: str) -> str:
    return label_for(kind).partition(" (")[0]


@lru_cache(maxsize=256)
def _has_code(platform: str, model: type[Step], kind: str) -> bool:
    return "code" in offered_keys(
        Workspace.parse({"platform": platform, "jobs": {}}), model, {"type": kind}
    )


def _without(keys: Keys, *names: str) -> Keys:
    return {key: value for key, value in keys.items() if key not in names}


def _source(link: Dependency) -> str:
    """No name holds a line end, so a job of another workspace is never taken for one of this."""
    return f"{link.workspace}\n{link.job}" if link.workspace else link.job


def _link_words(link: Dependency) -> list[str]:
    back = "previous" if link.cycles_back == 1 else f"{link.cycles_back} back"
    mode = {"previous_cycle": back, "nearest": "nearest"}.get(link.mode)
    return [word for word in (link.branch, mode, link.rule != "all" and link.rule) if word]
