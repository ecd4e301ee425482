"""FlowSpec files of any version and layout, as flat lists of nodes and workflows.

Their references and their code are filled in.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from toolkit.formats.vendors.bundle import Bundle, Document
from toolkit.formats.vendors.fields import Fields, as_fields, as_text, as_word, records
from toolkit.formats.vendors.flowspec.mappings import BODY_KEYS, MARKERS, PROJECT
from toolkit.formats.vendors.flowspec.node_types import NODE_TYPES, node_type
from toolkit.formats.yaml.reader import MAX_DEPTH, MAX_VALUES, count_values
from toolkit.model import ToolkitError
from toolkit.model.errors import quote
from toolkit.text.messages import Message

MAX_PROPERTY_LENGTH = 1000

_REFERENCE = re.compile(r"\{\{ *([^{}]*?) *\}\}")
_SECTION_OF = {  # ids repeat across sections, so a reference is resolved by the field that holds it
    "script": "scripts",
    "trigger": "triggers",
    **dict.fromkeys(("runtimeResource", "resource"), "runtimeResources"),
    **dict.fromkeys(
        ("parameters", "variables", "array", "variable", "referenceVariable"), "variables"
    ),
    **dict.fromkeys(("tables", "nodeOutputs", "outputs", "output"), "artifacts"),
    **{key: key for key in ("fileResources", "functions")},
    "datasource": "datasources",
}
_NOT_SCHEDULED = ("manualworkflow", "manualnode", "triggerworkflow")
_NO_JOBS = {
    "resource": "resource",
    "function": "function",
    "datasource": "data source",
    "component": "component",
}
_SPEC_SUFFIX = re.compile(r"(\.(schedule|spec))?\.(json|ya?ml|flow)$", re.IGNORECASE)
_CODE_SUFFIXES = (".hql", *dict.fromkeys(each.suffix for each in NODE_TYPES if each.suffix))
_LAST_SUFFIXES = {"." + suffix.rpartition(".")[2] for suffix in _CODE_SUFFIXES} - {".yaml"}


@dataclass(eq=False)
class SpecEntry:
    """A node or a workflow."""

    fields: Fields
    path: PurePosixPath
    manual: bool
    workflow: "SpecEntry | None" = None
    depends: list[Fields] = field(default_factory=list)
    body: list["SpecEntry"] = field(default_factory=list)
    container: str = ""
    """The id of the workflow or loop that its file names as holding it."""
    generation: object = None
    """A workflow's `instanceMode`."""
    folder: str = ""
    """A workflow's place in the DataWorks tree."""
    name: str = ""
    """Ours, once it has one."""

    def __post_init__(self) -> None:
        self.id = as_text(self.fields.get("id"))
        self.title = as_text(self.fields.get("name")) or self.id
        runtime = as_fields(as_fields(self.fields.get("script")).get("runtime"))
        self.type = node_type(runtime.get("command"), runtime.get("commandTypeId"))
        self.command = self.type.command if self.type else as_text(runtime.get("command"))
        outputs = as_fields(self.fields.get("outputs"))
        listed = [*records(outputs.get("nodeOutputs")), *records(outputs.get("outputs"))]
        self.outputs = list(filter(None, map(output_of, listed)))

    @property
    def is_container(self) -> bool:
        by_key = any(key in self.fields for key in BODY_KEYS.values())
        return by_key or bool(self.type and self.type.kind in BODY_KEYS)

    @property
    def is_marker(self) -> bool:
        return any(self.command in markers for markers in MARKERS.values())


def output_of(value: object) -> str:
    return as_text(value.get("data") if isinstance(value, dict) else value)


def outputs_in(fields: Fields) -> list[str]:
    """The names under which a node, or a stand-in for one, can be awaited."""
    listed = [fields.get("output"), *records(as_fields(fields.get("outputs")).get("nodeOutputs"))]
    return list(filter(None, map(output_of, listed)))


def is_flowspec(keys: Fields) -> bool:
    kinds = ("cycleworkflow", "node", "table", "workflow", *_NOT_SCHEDULED, *_NO_JOBS)
    return as_word(keys.get("kind")) in kinds or any(
        key in as_fields(keys.get("spec")) for key in ("nodes", "workflows")
    )


class SpecFiles:
    """Everything in a bundle's FlowSpec files.

    Args:
        bundle: Where the code files are.
        documents: The FlowSpec files.
        assumed_project: The name that an export of ours put for a project that nobody had named.
    """

    def __init__(self, bundle: Bundle, documents: list[Document], assumed_project: str) -> None:
        self.bundle = bundle
        self.project = ""
        """The project's name, if a file states it."""
        self._assumed_project = assumed_project
        self._own_output = re.compile(rf"\A{re.escape(assumed_project)}(?=\.|_root\Z)")
        self.nodes: list[SpecEntry] = []
        self.workflows: dict[str, SpecEntry] = {}
        self.variables: list[Fields] = []
        self.tables: list[Fields] = []
        self._budget = MAX_VALUES
        self._known: dict[tuple[object, ...], list[SpecEntry]] = defaultdict(list)
        self._code: dict[PurePosixPath, PurePosixPath] = {}
        specs = {document.path for document in documents}
        for path in bundle.members:
            if path.suffix.lower() in _LAST_SUFFIXES and path not in specs:
                suffixes = filter(path.name.lower().endswith, _CODE_SUFFIXES)
                for stem in filter(None, (path.name[: -len(suffix)] for suffix in suffixes)):
                    self._code.setdefault(path.parent / stem, path)
        for document in bundle.counted(documents, 40, 60):
            self._read(document)
        self._adopt_by_place()

    def _read(self, document: Document) -> None:
        path = document.path
        kind = as_word(document.keys.get("kind"))
        if kind in _NO_JOBS:
            template = "{path}: a {kind} is no job"
            self.bundle.leave_out(
                Message("not-a-job", template, path=str(path), kind=_NO_JOBS[kind])
            )
            return
        properties = self._properties(path)
        written = _filled(as_fields(document.keys.get("spec")) or document.keys, properties)
        spec = self._resolved(written, "", _definitions(written), 0)
        self.tables += records(spec.get("tables")) + records(
            as_fields(spec.get("artifacts")).get("tables")
        )
        self.variables += [
            each
            for each in records(spec.get("variables"))
            if _scope(each) in ("workspace", "tenant")
        ]
        metadata = as_fields(document.keys.get("metadata"))
        subject = as_text(metadata.get("uuid"))
        self.project = self.project or as_text(metadata.get("projectIdentifier"))
        manual = kind in _NOT_SCHEDULED
        nodes = self._members(spec, path, manual, self._implied_workflow(spec, path, kind))
        workflows = []
        for fields in records(spec.get("workflows")):
            workflow = SpecEntry(
                fields, path, manual or as_word(fields.get("type")) in _NOT_SCHEDULED
            )
            workflows.append(self.workflows.setdefault(workflow.id or workflow.title, workflow))
            nodes += self._members(fields, path, workflow.manual, workflows[-1])
        self._attach(_edges(spec), [*nodes, *workflows], path)
        self._attach_code(nodes, subject, path, properties)
        for node in nodes:
            container = as_fields(as_fields(node.fields.get("metadata")).get("container"))
            node.container = as_text(container.get("uuid") or metadata.get("containerId"))
            self._add(node, subject)

    def _implied_workflow(self, spec: Fields, path: PurePosixPath, kind: str) -> SpecEntry | None:
        """Before 1.2 the file itself was the workflow.

        That matters where it is manual or has variables.
        """
        variables = [each for each in records(spec.get("variables")) if _scope(each) == "workflow"]
        if not spec.get("nodes") or not (
            variables or kind in ("manualworkflow", "triggerworkflow")
        ):
            return None
        fields = {
            "id": spec.get("id"),
            "name": spec.get("name") or _stem(path),
            "inputs": {"variables": variables},
        }
        workflow = SpecEntry(fields, path, kind in _NOT_SCHEDULED)
        return self.workflows.setdefault(workflow.id or workflow.title, workflow)

    def _members(
        self, holder: Fields, path: PurePosixPath, manual: bool, workflow: SpecEntry | None
    ) -> list[SpecEntry]:
        nodes = [
            SpecEntry(fields, path, manual, workflow)
            for fields in records(holder.pop("nodes", None))
        ]
        for node in nodes:
            for key in BODY_KEYS.values():
                body = as_fields(node.fields.get(key))
                node.body += self._members(body, path, manual, None)
                self._attach(_edges(body), node.body, None)
        if workflow and "workflows" not in holder:
            self._attach(_edges(holder), [*nodes, workflow], path)
        return nodes

    def _attach(
        self, edges: list[Fields], entries: list[SpecEntry], path: PurePosixPath | None
    ) -> None:
        by_id = {entry.title: entry for entry in entries} | {entry.id: entry for entry in entries}
        for edge in edges:
            if entry := by_id.get(as_text(edge.get("nodeId"))):
                entry.depends += records(edge.get("depends"))
                if edge.get("variableDepends"):
                    entry.fields["variableDepends"] = edge["variableDepends"]
            elif path:
                message = Message(
                    "links-of-no-node",
                    "{path}: it has dependencies of {node}, but no such node",
                    path=str(path),
                    node=quote(edge.get("nodeId")),
                )
                self.bundle.leave_out(message)

    def _attach_code(
        self, nodes: list[SpecEntry], subject: str, path: PurePosixPath, properties: dict[str, str]
    ) -> None:
        for node in (*nodes, *(inner for outer in nodes for inner in outer.body)):
            script = node.fields.get("script")
            if not isinstance(script, dict) or script.get("content") or script.get("code"):
                continue
            is_subject = nodes == [node] or (subject and subject == node.id)
            file = self._code.get(path.parent / (_stem(path) if is_subject else node.title))
            if file and (code := self.bundle.text(file)):
                script["content"] = _filled(code, properties)

    def _add(self, node: SpecEntry, subject: str) -> None:
        """A member's file may repeat the others of its workflow. A node's own file counts."""
        known = self._known[node.id, node.title, node.workflow]
        twin = known[0] if known and known[0].path != node.path else None
        if twin and (node.workflow or twin.fields == node.fields):
            if subject == node.id:
                twin.fields = node.fields
                twin.path = node.path
                twin.body = node.body
                twin.__post_init__()
            twin.depends += node.depends
        else:
            known.append(node)
            self.nodes.append(node)

    def _adopt_by_place(self) -> None:
        """In 2.0 a workflow or a loop lists no members.

        They lie in folders below its own, or name it in `metadata`.
        """
        with_members = {node.workflow for node in self.nodes}
        holders = [each for each in self.workflows.values() if each not in with_members]
        holders += [node for node in self.nodes if node.is_container and not node.body]
        by_folder = {
            each.path.parent: each
            for each in holders
            if each.is_container or each.path.parent.name in ("", _stem(each.path), each.title)
        }
        by_id = {each.id: each for each in (*self.workflows.values(), *holders) if each.id}
        if not by_folder and not by_id:
            return
        adopted = set()
        for node in self.nodes:
            around = [by_id.get(node.container), *map(by_folder.get, node.path.parent.parents)]
            holder = next(filter(None, around), None)
            if holder and holder.is_container and not node.is_container:
                holder.body.append(node)
                adopted.add(node)
            elif holder and not holder.is_container and not node.workflow:
                node.workflow = holder
        self.nodes = [node for node in self.nodes if node not in adopted]

    def _properties(self, path: PurePosixPath) -> dict[str, str]:
        file = path.with_name("dataworks.properties")
        text = self.bundle.text(file) if file in self.bundle.members else None
        pairs = re.findall(r"^ *([\w.]+) *= *(.*?) *$", text, re.MULTILINE) if text else []
        wanted = ("projectIdentifier", "spec.", "script.")
        return {key: value for key, value in pairs if key.startswith(wanted)}

    def _resolved(
        self, value: Any, key: str, definitions: dict[tuple[str, str], Fields], depth: int
    ) -> Any:
        if isinstance(value, list):
            return [self._resolved(item, key, definitions, depth + 1) for item in value]
        if isinstance(value, dict):
            return {
                name: self._resolved(item, name, definitions, depth + 1)
                for name, item in value.items()
            }
        if isinstance(value, str) and self._assumed_project and key in ("data", "output"):
            return self._own_output.sub(PROJECT, value)
        may_refer = isinstance(value, str) and value.startswith("{{")
        if not may_refer or not (reference := _REFERENCE.fullmatch(value[:300])):
            return value
        if key == "nodeId":
            return reference[1].removeprefix("nodes.")
        names = (reference[1], reference[1].partition(".")[2], reference[1].rpartition(".")[2])
        found = next(
            filter(None, (definitions.get((_SECTION_OF.get(key, ""), name)) for name in names)),
            None,
        )
        self._budget -= count_values(found, self._budget)
        if self._budget < 0 or depth > MAX_DEPTH:
            raise ToolkitError(
                Message(
                    "references-too-large",
                    "the {{references}} stand for too much, or for each other",
                ),
                "export the files again",
            )
        return self._resolved(found, key, definitions, depth + 1) if found else value


def _edges(holder: Fields) -> list[Fields]:
    return records(holder.pop("flow", None)) + records(holder.pop("dependencies", None))


def _scope(variable: Fields) -> str:
    return as_word(variable.get("scope"))


def _stem(path: PurePosixPath) -> str:
    return _SPEC_SUFFIX.sub("", path.name)


def _definitions(spec: Fields) -> dict[tuple[str, str], Fields]:
    def listed(section: str) -> Iterator[Fields]:
        value = spec.get(section)
        groups = list(value.values()) if isinstance(value, dict) else [value]
        for group in groups:
            yield from records(group)

    return {
        (section, as_text(each.get("id"))): each
        for section in set(_SECTION_OF.values())
        for each in listed(section)
    }


def _filled(value: Any, properties: dict[str, str]) -> Any:
    """With the placeholders that `dataworks.properties` defines.

    They are no scheduling parameters.
    """
    if properties and isinstance(value, str):
        return re.sub(
            r"\$\{([\w.]+)\}",
            lambda match: properties.get(match[1], match[0])[:MAX_PROPERTY_LENGTH],
            value,
        )
    if properties and isinstance(value, list):
        return [_filled(item, properties) for item in value]
    if properties and isinstance(value, dict):
        return {key: _filled(item, properties) for key, item in value.items()}
    return value
