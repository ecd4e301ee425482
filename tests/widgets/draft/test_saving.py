"""A studio beside a second notebook and a text editor."""

import zipfile

import pytest

import toolkit as tk
from tests.widgets.driving import (
    alerts,
    click,
    come_back,
    edit_text,
    find,
    fire,
    held_click,
    labels,
    replayed,
    submit,
    text,
    value,
)
from toolkit.widgets import DayPicker, JobEditor, Session, SmokeTest, Toolbar, Versions


def priorities(workspace):
    return {name: job.priority for name, job in workspace.jobs.items()}


def test_edits_of_different_jobs_are_both_kept(mine, theirs, shop_file):
    toolbar = Toolbar(mine)
    mine.edit(tk.update_job, "orders", priority=3)
    theirs.edit(tk.update_job, "report", priority=5)
    assert theirs.save() is None
    click(toolbar, "Save")
    assert priorities(tk.load(shop_file)) == {"orders": 3, "report": 5}
    assert (alerts(toolbar), mine.unsaved) == ([], False)


@pytest.mark.slow
def test_undoing_a_rollback_leaves_a_colleagues_edit(mine, theirs, shop_file):
    mine.edit(tk.update_job, "orders", priority=3)
    mine.save()
    versions = Versions(mine)
    theirs.edit(tk.update_job, "report", priority=5)
    theirs.save()
    click(versions, "Roll back to version 1")
    assert priorities(tk.load(shop_file)) == {"orders": 1, "report": 5}
    for step, expected in ((mine.undo, 3), (mine.undo, 1), (mine.redo, 3)):
        step()
        assert mine.save() is None
        assert priorities(tk.load(shop_file)) == {"orders": expected, "report": 5}


def test_undo_leaves_a_key_that_was_changed_on_disk_since(mine, shop_file):
    mine.edit(tk.update_job, "orders", priority=3, owner="ann")
    mine.save()
    edit_text(shop_file, "priority: 3", "priority: 7")
    mine.check_disk()
    mine.undo()
    job = mine.workspace.jobs["orders"]
    assert (job.priority, job.owner, mine.announcement.code) == (7, None, "changed-since-edit")


def test_a_script_edited_elsewhere_is_shown_tested_and_exported(mine, tmp_path):
    editor, smoke, toolbar = JobEditor(mine), SmokeTest(mine), Toolbar(mine)
    click(editor, "Code")
    script = tmp_path / "orders.sql"
    script.write_text("SELECT 1 AS shown")
    come_back(editor)
    assert (value(editor, "Code"), mine.unsaved) == ("SELECT 1 AS shown", False)
    script.write_text("SELECT no_such_column")
    click(smoke, "Run smoke test")
    assert smoke.run.outcome == "failed"
    click(toolbar, "Export")
    script.write_text("SELECT 3 AS exported")
    submit(toolbar, "Export for the console", path="out")
    with zipfile.ZipFile("out.zip") as exported:
        assert any(b"AS exported" in exported.read(name) for name in exported.namelist())


@pytest.fixture
def conflicted(mine, tmp_path, shop_file):
    toolbar = Toolbar(mine)
    mine.edit(tk.update_script, "orders.sql", "-- the day\nSELECT 'mine'\n")
    (tmp_path / "orders.sql").write_text("-- the day\nSELECT 'on disk'\n")
    edit_text(shop_file, "03:00", "04:00")
    click(toolbar, "Save")
    return toolbar


def test_a_conflict_shows_both_sides_and_holds_up_saves_and_runs(conflicted, mine, tmp_path):
    sides = {part.tag: part.text for part in find(conflicted, "Difference").walk()}
    assert (sides["del"], sides["ins"]) == ("SELECT 'mine'", "SELECT 'on disk'")
    assert "on disk" in (tmp_path / "orders.sql").read_text()
    day_picker = DayPicker(mine)
    click(day_picker, "Simulate")
    assert (conflicted.error.code, day_picker.error.code) == ("open-conflict", "open-conflict")


@pytest.mark.parametrize(
    ("choice", "kept"), [("Keep mine", "mine"), ("Take the file's", "on disk")]
)
def test_neither_side_of_a_conflict_is_lost(conflicted, mine, shop_file, choice, kept):
    click(conflicted, choice, "Save")
    saved = tk.load(shop_file)
    assert kept in saved.origin.files["orders.sql"]
    assert tk.cron(saved, "report") == "00 00 04 * * ?"
    if kept == "mine":
        assert ("-", "SELECT 'on disk'") in mine.project.compare("orders.sql").lines
    else:
        mine.undo()
        assert "'mine'" in mine.workspace.origin.files["orders.sql"]


def test_a_choice_is_not_applied_to_a_conflict_that_was_never_shown(conflicted, mine, tmp_path):
    choice = held_click(conflicted, "Keep mine")
    (tmp_path / "orders.sql").write_text("SELECT 'newer'\n")
    choice()
    assert "newer" in find(conflicted, "Conflicts").text


def test_a_file_that_cannot_be_read_is_said_until_it_is_repaired(mine, shop_file):
    toolbar = Toolbar(mine)
    mine.edit(tk.update_job, "orders", priority=3)
    edit_text(shop_file, "depends_on", "dpends_on")
    come_back(toolbar)
    assert "line 11" in alerts(toolbar)[0]
    with pytest.raises(tk.ToolkitError):
        mine.workspace_to_run()
    edit_text(shop_file, "dpends_on: [orders]", "priority: 5")
    come_back(toolbar)
    assert (alerts(toolbar), priorities(mine.workspace)) == ([], {"orders": 3, "report": 5})


def test_a_deleted_file_is_written_again(mine, shop_file):
    toolbar = Toolbar(mine)
    shop_file.unlink()
    come_back(toolbar)
    click(toolbar, "Save")
    assert (tk.load(shop_file), alerts(toolbar)) == (mine.workspace, [])


def test_a_save_from_another_cell_is_noticed(mine, shop_file):
    tk.save(tk.update_job(mine.workspace, "report", priority=5), shop_file)
    mine.edit(tk.update_job, "orders", priority=3)
    assert mine.save() is None
    assert priorities(tk.load(shop_file)) == {"orders": 3, "report": 5}


def test_two_studios_on_one_loaded_workspace_keep_each_others_edits(shop_file):
    workspace = tk.load(shop_file)
    for session, job in ((Session(workspace), "orders"), (Session(workspace), "report")):
        session.edit(tk.update_job, job, priority=3)
        assert session.save() is None
    assert priorities(tk.load(shop_file)) == {"orders": 3, "report": 3}


def test_a_changed_sample_is_noticed(mine, tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    mine.change(("tables",), {"t": "t.csv"})
    mine.check_disk()
    before = mine.samples_stamp
    (tmp_path / "t.csv").write_text("a\n1\n2\n")
    mine.check_disk()
    assert mine.samples_stamp != before


@pytest.mark.slow
def test_the_first_save_takes_the_stored_runs_along(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tk.simulate(tk.example("tutorial"), "2023-01-01", store=tmp_path)  # another notebook's
    session = Session(tk.example("tutorial"), "2024-01-01")
    click(DayPicker(session), "Simulate")
    assert session.save(tmp_path / "new" / "new.yaml") is None
    assert (len(session.store.runs()), len(tk.Store(tmp_path).runs())) == (1, 1)


def test_a_colleagues_lock_is_shown_on_the_job(mine, log_in_as):
    editor = JobEditor(mine)
    log_in_as("bob")
    mine.project.lock("orders")
    log_in_as("ann")
    come_back(editor)
    assert "Locked by bob" in text(editor)
    mine.select("report")
    assert "Locked by" not in text(editor)
    assert "Conflicts" not in labels(editor)


def test_typing_over_code_that_has_just_changed_on_disk_is_a_conflict(mine, tmp_path):
    editor = JobEditor(mine)
    click(editor, "Code")
    shown = value(editor, "Code")
    (tmp_path / "orders.sql").write_text("SELECT 'from the editor'")
    come_back(editor)  # the user types before this reaches the screen
    fire(editor, find(editor, "Code", "input").handlers["input"], f"{shown}-- mine", shown)
    (conflict,) = mine.conflict.merge.conflicts
    assert conflict.texts == (f"{shown}-- mine", "SELECT 'from the editor'")
    assert replayed(mine) == mine.workspace


@pytest.mark.parametrize("deleted_here", [False, True])
def test_a_conflict_says_which_side_has_deleted_the_job(mine, theirs, deleted_here):
    toolbar = Toolbar(mine)
    deleting, editing = (mine, theirs) if deleted_here else (theirs, mine)
    deleting.edit(tk.remove_job, "report")
    editing.edit(tk.update_job, "report", priority=3)
    theirs.save()
    come_back(toolbar)
    sides = find(toolbar, "Difference").text
    assert (sides.index("deleted") < sides.index("is there")) == deleted_here


def test_a_refusal_goes_when_the_file_is_mended(mine, shop_file):
    toolbar = Toolbar(mine)
    picker = DayPicker(mine)
    edit_text(shop_file, "depends_on", "dpends_on")
    fire(picker, find(picker, "Simulate").handlers["click"])
    assert alerts(picker)
    edit_text(shop_file, "dpends_on", "depends_on")
    come_back(toolbar)
    assert alerts(picker) == []
