"""What the toolkit needs of a vendor's file format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from toolkit.editing.diff import Change
from toolkit.formats.vendors.bundle import Bundle, Document
from toolkit.formats.vendors.draft import Draft
from toolkit.formats.vendors.fields import Fields
from toolkit.model import Job, Notice, Workspace


@dataclass
class Package:
    """An export before it is zipped. Its secrets are still references."""

    workspace: Workspace
    """What the files describe: the workspace, after any rewriting that the format needed."""
    files: dict[str, str | Fields]
    """By path: text, or a document to be written as JSON."""
    notices: list[Notice] = field(default_factory=list)
    project: str | None = None
    label: Fields = field(default_factory=dict)
    """More for the zip's comment, which an import finds in `Draft.label`."""
    is_expected: Callable[[Change], bool] = lambda change: False
    """Whether a difference that an import of the files shows is no loss."""


class Format(Protocol):
    """One vendor's files. A module with these names is registered in `registry.formats`."""

    JSON_INDENT: int | None

    def matches(self, document: Document) -> bool:
        """Whether a JSON or YAML file is this vendor's."""

    def converted(self, bundle: Bundle) -> list[Document]:
        """The vendor's files in any other syntax, as documents that `read` takes."""

    def converts(self, bundle: Bundle) -> bool:
        """Whether `converted` has anything to read, to judge by the names of the files."""

    def read(self, bundle: Bundle, documents: list[Document], draft: Draft) -> None:
        """Fill the draft from the documents, and from the other files that they name."""

    def write(self, workspace: Workspace, project: str | None) -> Package:
        """The files of an export. `project` is what the user gave, if anything."""

    def project_of(self, workspace: Workspace) -> str | None:
        """The project that the jobs were imported from, or "". None if the format names none."""

    def limits(self, unpacked_bytes: int) -> list[Notice]:
        """What the service would reject in an export of this size."""

    def output_names(self, name: str, job: Job) -> list[str]:
        """The names by which a job of another export may wait for this one."""
