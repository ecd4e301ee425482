"""The vendors' walk-throughs from an empty workspace, and what only a browser can show."""

from playwright.sync_api import expect

import toolkit as tk
from tests.browser.walking import Analyst, weekly_tutorial


def test_the_weekly_tutorial_of_three_nodes(notebook):
    me = weekly_tutorial(notebook)
    assert me.bars("assumed duration", "waits for upstream") == [
        ("assumed duration", "insert_data", "00:00", "00:05"),
        ("assumed duration", "write_result", "00:05", "00:10"),
        ("waits for upstream", "write_result", "00:00", "00:05"),
    ]
    me.click("Day after")
    assert me.bars("assumed duration") == [
        ("assumed duration", "insert_data", "00:00", "00:05")
    ]  # a Wednesday
    me.click("Day before")
    me.click("Simulate")
    expect(me.studio).to_contain_text("Stored as run 1")

    assert tk.load(notebook.folder / "tutorial.yaml").jobs["write_result"].to_dict() == {
        "type": "sync",
        "schedule": {"cycle": "week", "weekdays": ["mon", "tue"], "at": "00:00"},
        "depends_on": ["insert_data"],
        "rerun": "always",
        "retry": {"times": 3, "interval": "2m"},
    }
    states = tk.Store(notebook.folder).open(1).instances.set_index("job")["state"].to_dict()
    assert states == {"start": "dry_run", "insert_data": "succeeded", "write_result": "succeeded"}

    me.tab("Deploy")
    expect(me.role("button", "Commit")).to_be_disabled()
    for job in ("start", "insert_data"):
        refusal = me.studio.get_by_role("alert").filter(has_text=job)
        expect(refusal).to_contain_text("DataWorks commits no job without a rerun mode")
        refusal.get_by_role("button", name=job).click()
        expect(me.role("heading", job)).to_be_visible()
        me.choose("Rerun", "Always allowed")
        me.tab("Deploy")
    me.click("Save them")
    expect(me.role("button", "Commit")).to_be_enabled()
    me.type("Change description", "The weekly result", "Enter")
    expect(me.studio).to_contain_text("Committed 3 jobs to development.")
    weekly = me.field("Jobs for production").get_by_role("row").filter(has_text="write_result")
    for moment, first in (("23:29", "Tue 2024-01-02 00:00"), ("23:40", "Mon 2024-01-08 00:00")):
        me.type("Deploy at", f"2024-01-01 {moment}")
        expect(weekly).to_contain_text(first)
    me.click("Deploy")
    expect(me.field("Jobs in production")).to_contain_text("Every Mon, Tue at 00:00")

    project = tk.Project(notebook.folder / "tutorial.yaml")
    assert project.production == project.workspace
    assert set(project.log()["description"]) == {"The weekly result", ""}


def test_the_parameter_smoke_test(notebook):
    me = Analyst(notebook)
    me.add_job("insert_data")
    me.click("Hour")
    me.type("From", "16:00")
    me.type("Data timestamp", "2022-03-09")
    expect(me.field("Run day")).to_have_text("runs Thu 10 Mar")
    me.tab("Code")
    me.role("textbox", "Code").click()
    me.keyboard.type("SELECT '${var1}' a, '${var2}' b, '${var3}' c, '${var4}' d;")
    me.click("Load parameters in code")
    for number, value in enumerate(
        ["$bizdate", "$cyctime", "${yyyymmdd}", "$[yyyymmddhh24miss]"], 1
    ):
        me.type(f"Parameter {number} value", value)
    expect(me.field("Substituted code")).to_have_text(
        "SELECT '20220309' a, '20220310160000' b, '20220309' c, '20220310160000' d;"
    )
    rows = me.field("Values of each instance").locator("tbody tr")
    for row, hour in enumerate(("16", "17")):
        expect(rows.nth(row).locator("td")).to_have_text(
            [f"{hour}:00", *["20220309", f"20220310{hour}0000"] * 2]
        )
    me.tab("Smoke test")
    me.type("Window start", "16:00")
    me.type("Window end", "17:00")
    me.click("Run smoke test")
    report = me.studio.locator(".tk-report")
    expect(report).to_contain_text("2 instances: 2 passed")
    for hour in ("16", "17"):
        instance = report.locator("details", has_text=f"2022-03-10 {hour}:00")
        expect(instance.locator("table").last.locator("td")).to_have_text(
            ["20220309", f"20220310{hour}0000"] * 2
        )


def test_hourly_scheduling_with_a_dependency_on_dataarts(notebook):
    me = Analyst(notebook)
    me.click("DataArts Studio")
    me.type("Data timestamp", "2024-01-01")
    me.add_job("上游作业")
    me.click("Hour")
    me.type("Every", "2")
    expect(me.role("region", "Outcome")).to_contain_text("Tue 2024-01-02: 12 instances")
    me.add_job("job_8750")
    me.click("Hour", "At listed times")
    me.type("At", "09:00, 10:00, 15:00, 16:00, 19:00")
    expect(me.field("Cron")).to_have_text("0 0 9,10,15,16,19 * * ?")
    card = me.depend_on("上游作业")
    me.choose("Waits for", "Nearest")
    expect(card).to_contain_text("waits for 上游作业 at 08:00.")
    expect(card.locator("line.tk-wait")).to_have_count(5)
    card.locator(".tk-target").nth(2).click()
    expect(card).to_contain_text("waits for 上游作业 at 14:00.")
    own = [bar[2:] for bar in me.bars("assumed duration") if bar[1] == "job_8750"]
    assert [start[:2] for start, _ in own] == ["09", "10", "15", "16", "19"]
    me.tab("Python")
    expect(me.role("region", "Python")).to_contain_text("'mode': 'nearest'")


def test_keys_stay_in_the_studio_and_a_wrong_entry_loses_nothing(notebook):
    me = Analyst(notebook, "tk.studio(tk.example('tutorial'), '2024-01-01')")
    me.role("option", "start").click()
    for key in ("a", "b", "d", "d", "ArrowDown"):
        me.keyboard.press(key)
    expect(me.role("heading", "insert_data")).to_be_visible()
    me.type("From", "<b>late")
    expect(me.studio.get_by_role("alert")).to_contain_text("'<b>late' is not a time of day")
    expect(me.field("From")).to_have_value("<b>late")
    expect(me.field("Cron")).to_have_text("00 00 16-23/1 * * ?")
    me.click("Delete job")
    expect(me.role("option", "insert_data")).to_have_count(0)
    me.keyboard.press("Control+Z")
    expect(me.field("From")).to_have_value("16:00")
    me.click("Rename job")
    expect(me.field("New name")).to_be_focused()
    me.keyboard.press("Escape")
    expect(me.field("New name")).to_have_count(0)
    me.keyboard.press("b")
    expect(notebook.page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)


def test_typing_outruns_the_kernel_without_losing_a_key(notebook):
    me = Analyst(notebook, "tk.studio(tk.example('tutorial'), '2024-01-01')")
    me.role("option", "insert_data").click()
    me.tab("Code")
    me.type("Parameter 5 name", "extra")
    me.keyboard.type("$[hh24]")
    me.click("Expression")
    box = me.field("Parameters as an expression")
    box.click()
    me.keyboard.press("Control+End")
    me.keyboard.type(" z=1 y=2", delay=230)
    notebook.settle()
    line = (
        "var1=$bizdate var2=$cyctime var3=${yyyymmdd} var4=$[yyyymmddhh24miss] extra=$[hh24] z=1 "
        "y=2"
    )
    expect(box).to_have_value(line)
    me.click("Table")
    expect(me.field("Parameter 7 value")).to_have_value("2")


def test_it_fits_the_window_and_follows_the_theme(notebook):
    me = Analyst(notebook, "tk.studio(tk.example('shop'), '2024-01-01')")
    for section in ("Schedule", "Dependencies", "Code", "Running", "Details"):
        me.tab(section)
        for part in (me.studio, me.role("tabpanel", section)):
            assert part.evaluate("part => part.scrollWidth - part.clientWidth") == 0
    rows = {
        tab.bounding_box()["y"] for tab in me.role("tablist", "Studio").get_by_role("tab").all()
    }
    assert len(rows) == 1
    for theme, colour in (("Dark", "rgb(17, 17, 17)"), ("Light", "rgb(255, 255, 255)")):
        notebook.theme(theme)
        expect(me.studio).to_have_css("background-color", colour)
    notebook.page.set_viewport_size({"width": 2100, "height": 1000})
    beside = "({left, width}) => left > 1100 && width > 700"
    plot = "document.querySelector('.tk-plot').getBoundingClientRect()"
    notebook.page.wait_for_function(f"({beside})({plot})")


def test_bars_that_only_move_are_drawn_as_a_whole_redraw_would_draw_them(notebook):
    shapes = """plot => [...plot.querySelectorAll(".cartesianlayer .trace path")].map(
      (path) => [path.getAttribute("d"), path.getAttribute("transform"), path.style.fill])"""
    me = Analyst(notebook, "tk.studio(tk.example('shop'), '2024-01-01')")
    me.role("option", "ods_stock").click()
    expect(me.role("heading", "ods_stock")).to_be_visible()
    for time in ("00:12", "00:20"):
        me.type("At", time)
        assert [bar[2] for bar in me.bars("succeeded") if bar[1] == "ods_stock"] == [time]
        moved = me.chart.evaluate(shapes)
        me.chart.evaluate("async (plot) => { await tkPlotly.redraw(plot); }")
        assert me.chart.evaluate(shapes) == moved


def test_a_panel_stands_alone_in_a_cell(notebook):
    code = (
        "import toolkit as tk\nfrom toolkit.widgets import JobEditor, JobList\njobs = "
        "JobList(tk.example('shop'))\njobs"
    )
    jobs = notebook.open(code, "JobEditor(jobs.session)")
    editor = notebook.run(1)
    jobs.get_by_label("Find jobs").press_sequentially("affin")
    jobs.get_by_role("option", name="dws_affinity").click()
    expect(editor.get_by_role("heading", name="dws_affinity")).to_be_visible()
