"""The studio in a real browser: from the key that asks for something to the frame that shows it."""

from itertools import cycle
from pathlib import Path
from statistics import median
from time import monotonic

from playwright.sync_api import expect

from tests.benchmarks.warehouse import write_warehouse
from tests.browser.jupyter import CHROMIUM, standalone
from tests.browser.walking import Analyst

ROOT = Path(__file__).parents[2]

_STOPWATCH = """([selector, attribute]) => {
  const state = () => document.querySelector(selector)?.getAttribute(attribute) ?? null;
  const before = state();
  let began;
  addEventListener("keydown", (event) => { began = event.timeStamp; }, true);
  window.stopwatch = new Promise((resolve, reject) => {
    setTimeout(reject, 60_000, "nothing was drawn");
    new MutationObserver((_, observer) => {
      if (state() === before || state() === null) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - began) / 1000)));
    }).observe(document.body, { subtree: true, childList: true, attributeFilter: [attribute] });
  });
}"""
_DRAWN = ".tk-chart", "data-drawings"
_MILLION = """
import toolkit as tk
from tests.benchmarks.workload import FIRST_DAY, workspace_keys
from toolkit.widgets import Timeline
run = tk.simulate(tk.load(workspace_keys(8700)), FIRST_DAY, days=10)
"""
_PIPELINE = """
import toolkit as tk
from toolkit.widgets import Canvas, Session
def after(n):
    return sorted({f"n{up}" for up in (n - 10, n - 11 - n % 2 * n) if up >= 0})
big = {"schedule": {"cycle": "day"}, "nodes": {f"n{n}": {"after": after(n)} for n in range(200)}}
session = Session({"platform": "dataarts", "jobs": {"big": big}})
session.select("big", "n0")
"""
_UNCOMPILED = """
import os
os.environ["NUMBA_CACHE_DIR"] = os.path.abspath("empty")
often = {"schedule": {"cycle": "minute", "every": 5}, "duration": "1m"}
jobs = {f"job{n}": often for n in range(100)}
tk.studio({"platform": "dataworks", "jobs": jobs}, "2024-01-01")
"""
_SELECTED = "[aria-label=Jobs] [aria-selected=true]", "aria-label"
_ERROR = ".tk-editor .tk-remark.tk-error", "class"
_WATCHED = 30
"""Seconds. Compiling takes about a third of it."""


def timed(page, key, shown=_DRAWN):
    page.evaluate(_STOPWATCH, shown)
    page.keyboard.press(key)
    return page.evaluate("window.stopwatch")


def second_cell(notebook, first, second, shown=_DRAWN):
    """The first cell prepares. The page has yet to load any script of ours, or Plotly."""
    notebook.open(f"import sys; sys.path.append({str(ROOT)!r})\n{first}", second)
    notebook.page.locator(".jp-Notebook .cm-content").nth(1).click()
    return timed(notebook.page, "Control+Enter", shown)


def editing(notebook):
    me, times = Analyst(notebook, "tk.studio(tk.example('shop'), '2024-01-01')"), []
    me.role("option", "ods_stock").click()
    me.role("heading", "ods_stock").wait_for()
    for minute in range(11, 60, 7):
        me.field("At").fill(f"00:{minute}")
        notebook.page.wait_for_timeout(1500)
        times.append(timed(notebook.page, "Tab"))
    yield "Studio: an edit redraws the shop example", median(times), 0.1


def slowest_answer(me):
    """Step through the list of jobs for a while."""
    page = me.notebook.page
    me.role("listbox", "Jobs").get_by_role("option").first.focus()
    keys = cycle(["ArrowDown", "ArrowUp"])
    end = monotonic() + _WATCHED
    times = []
    while monotonic() < end:
        times.append(timed(page, next(keys), _SELECTED))
        page.wait_for_timeout(500)
    return max(times)


def compiling(notebook):
    me = Analyst(notebook, _UNCOMPILED)
    yield "... the slowest answer to a key while the engine compiles", slowest_answer(me), 1


def a_warehouse(notebook):
    file = write_warehouse(notebook.folder)
    me = Analyst(notebook, f"tk.studio({file.name!r}, '2024-01-01')")
    yield "Studio on 5,000 jobs: the slowest answer during the first lint", slowest_answer(me), None
    me.tab("Lint")
    me.role("region", "Lint").get_by_text("No problems found").wait_for(timeout=900_000)
    me.tab("Jobs")
    me.tab("Code")
    box = me.role("textbox", "Code")
    code = box.input_value()
    times = []
    for number in range(3):
        box.fill(code.replace("a.item_id", f"a.missing_{number}", 1))
        times.append(timed(notebook.page, "Tab", _ERROR))
        box.fill(code)
        expect(me.studio.locator(_ERROR[0])).to_have_count(0)
        notebook.page.wait_for_timeout(3000)
    yield "... lint marks a mistake in the code", median(times), 2


def a_million(notebook):
    page, times = notebook.page, []
    yield "Timeline: 1M instances first paint", second_cell(notebook, _MILLION, "Timeline(run)"), 2
    began = monotonic()
    page.wait_for_function("!document.querySelector('.tk-work')", polling=20)
    yield "... and their alarms follow after", monotonic() - began, None
    page.get_by_role("application", name="Chart").focus()
    for key in "++++++---":
        page.wait_for_timeout(1500)
        times.append(timed(page, key))
    yield "... and zoom", median(times), 0.5
    yield "... the slowest of nine zooms", max(times), None
    page.locator(".jp-Notebook .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".jp-InputPrompt").first).to_contain_text("3")
    page.locator(".jp-Notebook .cm-content").nth(1).click()
    yield (
        "... another such run, with Plotly already on the page",
        timed(page, "Control+Enter"),
        None,
    )


def a_canvas(notebook):
    """It opens at a size that can be read, and draws only what is in view.

    The key 0 brings in the rest.
    """
    first, last = ((f'[role=button][aria-label="{node}"]', "aria-label") for node in ("n0", "n199"))
    took = second_cell(notebook, _PIPELINE, "Canvas(session)", first)
    notebook.page.get_by_role("application", name="Graph").focus()
    yield (
        "Canvas: 200 nodes open, and are all brought into view",
        took + timed(notebook.page, "0", last),
        1,
    )


def measure():
    if CHROMIUM is None:
        yield "The studio", "not measured: there is no Chromium on PATH", "", False
        return
    with standalone() as visit:
        for part in (editing, compiling, a_warehouse, a_million, a_canvas):
            with visit() as notebook:
                for work, took, most in part(notebook):
                    yield (
                        work,
                        f"{took:.2f} s",
                        f"{most} s" if most else "",
                        took <= most if most else None,
                    )
