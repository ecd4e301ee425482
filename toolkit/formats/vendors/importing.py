"""Makes a workspace of a vendor's export, whichever vendor's it is."""

from pathlib import Path, PurePosixPath

from toolkit.formats.vendors.bundle import Bundle, Document, Progress, folder_bundle
from toolkit.formats.vendors.draft import Draft
from toolkit.formats.vendors.fields import Fields
from toolkit.formats.vendors.registry import formats
from toolkit.model import Origin, ToolkitError, Workspace
from toolkit.platforms import platform_named
from toolkit.text.messages import Message


def is_export(document: Document) -> bool:
    """Whether a JSON or YAML file is a vendor's, and no workspace file."""
    if "platform" in document.keys:
        return False
    return any(each.matches(document) for each in formats().values())


def holds_export(bundle: Bundle, documents: list[Document]) -> bool:
    """Whether a folder or zip holds any vendor's files. `documents` are the bundle's."""
    if any(map(is_export, documents)):
        return True
    return any(each.converts(bundle) for each in formats().values())


def import_file(
    path: Path, keys: Fields | None, origin: Origin, progress: Progress | None = None
) -> Workspace:
    """The workspace of one file, with the code that lies beside it. An XML file has no `keys`."""
    bundle = folder_bundle(path.parent, origin.allowed, deep=False)
    bundle.name = path.name.partition(".")[0]
    bundle.progress = progress
    bundle.notices.clear()
    name = PurePosixPath(path.name)
    bundle.members = {
        member: read
        for member, read in bundle.members.items()
        if member == name or member.suffix.lower() not in (".zip", ".xml", ".resource")
    }
    documents = [Document(name, keys)] if keys else []
    if name.suffix.lower() == ".job":
        documents += bundle.documents((".script",))
    return import_documents(bundle, documents, origin)


def import_documents(
    bundle: Bundle, documents: list[Document], origin: Origin, *, move_secrets: bool = True
) -> Workspace:
    """The workspace that a bundle's documents describe. The documents are used up."""
    found = {
        platform: [*filter(each.matches, documents), *each.converted(bundle)]
        for platform, each in formats().items()
    }
    platforms = [platform for platform, own in found.items() if own]
    if not platforms:
        raise _nothing_to_import(bundle)
    platform = platforms[0]
    for other in platforms[1:]:
        problem = Message(
            "mixed-vendors",
            "{path!r} is a file of {vendor}, and {other_path!r} one of {other_vendor}",
            path=str(found[platform][0].path),
            vendor=platform_named(platform).title,
            other_path=str(found[other][0].path),
            other_vendor=platform_named(other).title,
        )
        raise ToolkitError(problem, "a workspace has one platform: import them apart")
    for path in bundle.members:
        if path.suffix.lower() == ".zip":
            template = "{path}: a zip inside an export is not opened"
            bundle.leave_out(Message("inner-zip", template, path=str(path)))
    draft = Draft(
        platform, bundle.name, label=bundle.label, notices=bundle.notices, move_secrets=move_secrets
    )
    formats()[platform].read(bundle, found[platform], draft)
    return draft.finish(origin)


def _nothing_to_import(bundle: Bundle) -> ToolkitError:
    remedy = "name a workspace file, or a vendor's export"
    if bundle.notices:
        problem = Message(
            "no-jobs-in-export",
            "{name!r} holds no jobs that can be read ({unread})",
            name=bundle.name,
            unread="; ".join(notice.message for notice in bundle.notices[:3]),
        )
        return ToolkitError(problem, remedy)
    problem = Message(
        "no-jobs-in-export",
        "{name!r} holds no jobs: it has no FlowSpec file, no workflow.xml and no .job file",
        name=bundle.name,
    )
    return ToolkitError(problem, remedy)
