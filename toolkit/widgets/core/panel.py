"""What every panel of the studio is."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import ClassVar

import ipywidgets

from toolkit.api.workspaces import Source
from toolkit.cache.collector import collector_slowed
from toolkit.model import ToolkitError
from toolkit.widgets.core.controls import icon_button, note, sentence
from toolkit.widgets.core.session import Session, session_of
from toolkit.widgets.core.status import status_of
from toolkit.widgets.core.topics import Topic
from toolkit.widgets.core.view import Child, Element, ElementView, h


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    """A view of a session. It redraws when one of its `topics` is told or, if hidden then, when it
    is next shown.

    A panel of plain controls overrides `render`. One that holds other widgets, such as a chart,
    also overrides `build` and `refresh`, and passes their callbacks through `attempt`.
    """

    topics: ClassVar[tuple[Topic, ...]] = ("workspace",)
    holds_panels: ClassVar[bool] = False
    """Whether it shows the session's status even if an earlier panel does."""
    drawn_first: ClassVar[bool] = False
    """Whether it redraws before the other panels, so that the browser can start on it."""

    def __init__(self, source: Session | Source | None = None) -> None:
        self.closing = ExitStack()
        """What `close` undoes, beside the widgets that the panel shows."""
        self.session = session_of(source)
        super().__init__(_dom_classes=["tk-panel"])
        self.error: Exception | None = None
        """What the last action or redraw met with. It is shown at the top of the panel."""
        self.view = ElementView(self.attempt, self._returned)
        self._shown = True
        self._stale = self._acting = False
        self._held_up = False
        """Whether `error` came while the files were in trouble. It then goes with the trouble."""
        self._content: Child = None
        if self.session.status_panel is None or self.holds_panels:
            self.session.status_panel = self
        self.listen(self._told, *self.topics, first=self.drawn_first)
        self.listen(self._status_changed, "announcement")
        self.children = (self.view, *self.build())
        self.redraw()

    def build(self) -> Sequence[ipywidgets.Widget]:
        """Called once, before the first redraw: set up state, and give the widgets that go below
        `render`'s.
        """
        return ()

    def refresh(self) -> None:
        """Bring the widgets of `build` up to date. Called before each `render`; it may raise."""

    def render(self) -> Child:
        """The panel's own controls and text.

        It may raise, which leaves the last good ones in place.
        """
        return None

    def act(self, action: str) -> object:
        """Do what `Session.show` asked of this panel's tab."""
        return None

    @collector_slowed()
    def attempt(self, action: Callable[..., object], *values: object) -> None:
        """Do something for the user, then redraw.

        An error that it raises or gives back is shown in place.
        """
        self.error = None
        self._stale = True
        self._acting = True
        with self.session.held():
            self._guarded(partial(action, *values))
            self._guarded(self.session.check_disk)
        self._acting = False
        self._held_up = self.error is not None and self.session.in_trouble
        if self._stale:
            self.redraw()

    @collector_slowed()
    def redraw(self) -> None:
        self._stale = not self._shown
        if self._shown:
            self._guarded(self.refresh)
            self._guarded(self._render)
            status = self.session.status_panel is self and status_of(self.session)
            self.view.show(status, self._banner(), self._content)

    def set_shown(self, shown: bool) -> None:
        self._shown = shown
        if shown and self._stale:
            self.redraw()

    def listen(self, callback: Callable[[], None], *topics: Topic, first: bool = False) -> None:
        """Observe the session until the panel is closed."""
        self.session.observe(callback, *topics, first=first)
        self.closing.callback(self.session.unobserve, callback)

    def close(self) -> None:
        """Stop its work, leave the session, and close all the widgets inside."""
        if self.comm is not None:  # ipywidgets also closes a panel whose source was rejected
            self.closing.close()
            if self.session.status_panel is self:
                self.session.status_panel = None
            _close_parts(self)
        super().close()

    def _told(self) -> None:
        if not self._acting:
            self.error = None
        self.redraw()

    def _status_changed(self) -> None:
        if self._held_up and not self._acting and not self.session.in_trouble:
            self._held_up = False
            self.error = None
            self.redraw()
        elif self.session.status_panel is self:
            self.redraw()

    def _returned(self) -> None:
        """The user may have been in an editor or another notebook."""
        error = self.error
        self._guarded(self.session.check_disk)
        if self.error is not error:
            self.redraw()

    def _render(self) -> None:
        self._content = h("div", self.render()).children

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            result = action()
        except (
            Exception
        ) as error:  # a traceback from a callback would go to a log that nobody reads
            result = error
        if isinstance(result, Exception):
            self.error = result

    def _banner(self) -> Element | None:
        if self.error is None:
            return None
        words = h(
            "span" if isinstance(self.error, ToolkitError) else "span.tk-bug",
            sentence(self.error, place=True),
        )
        return h(
            ".tk-banner",
            note("error", words, icon_button("close", "Dismiss", lambda: None)),
            key="banner",
        )


def _close_parts(widget: ipywidgets.DOMWidget) -> None:
    """ipywidgets keeps every widget until it is closed, and closes none with the one
    that holds it.
    """
    for child in getattr(widget, "children", ()):
        if not isinstance(child, Panel):
            _close_parts(child)
        child.close()
    for name in ("layout", "style"):
        if widget.has_trait(name):
            getattr(widget, name).close()
