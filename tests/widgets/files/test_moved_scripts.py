"""Scripts that are moved or deleted on disk while the studio is open."""

import pytest

import toolkit as tk
from tests.widgets.driving import (
    alerts,
    click,
    come_back,
    edit_text,
    files_in,
    replayed,
    submit,
    text,
)
from toolkit.widgets import Session, Toolbar

SCRIPTS = {
    "orders": "INSERT OVERWRITE TABLE orders SELECT id FROM source;\n",
    "report": "INSERT OVERWRITE TABLE report SELECT id FROM orders;\n",
}


@pytest.fixture
def toolbar(tmp_path):
    for name, code in SCRIPTS.items():
        (tmp_path / f"{name}.sql").write_text(code)
    return Toolbar(Session(tk.save(tk.load(tmp_path), tmp_path / "shop.yaml")))


def import_again(toolbar):
    click(toolbar, "Import")
    submit(toolbar, "Import", path="")


def scripts_in(folder):
    return {path.name: path.read_text() for path in folder.glob("*.sql")}


def test_a_renamed_script_is_followed_with_its_unsaved_edits(toolbar, tmp_path):
    session = toolbar.session
    edited = "-- mine\n" + SCRIPTS["orders"]
    session.edit(tk.update_script, "orders.sql", edited)
    session.edit(tk.update_job, "orders", priority=3)
    (tmp_path / "orders.sql").rename(tmp_path / "sales.sql")
    edit_text(tmp_path / "report.sql", "SELECT", "SELECT DISTINCT")
    come_back(toolbar)
    assert "Import its folder again" in alerts(toolbar)[0]
    import_again(toolbar)
    assert "orders.sql is gone, and is taken to be sales.sql now" in text(toolbar)
    click(toolbar, "Follow them")
    assert (alerts(toolbar), session.unsaved) == ([], True)
    click(toolbar, "Close", "Save")
    assert scripts_in(tmp_path) == {
        "sales.sql": edited,
        "report.sql": "INSERT OVERWRITE TABLE report SELECT DISTINCT id FROM orders;\n",
    }
    job = tk.load(session.path).jobs["orders"]
    assert (job.script, job.priority) == ("sales.sql", 3)
    assert replayed(session) == session.workspace
    session.undo()
    session.undo()
    assert session.workspace.code_of(session.workspace.jobs["orders"]) == SCRIPTS["orders"]
    assert session.workspace.jobs["orders"].script == "sales.sql"


def test_a_deleted_script_takes_its_job_along_once_that_is_agreed(toolbar, tmp_path):
    session = toolbar.session
    (tmp_path / "report.sql").unlink()
    before = files_in(tmp_path)
    import_again(toolbar)
    click(toolbar, "Back")
    assert list(session.workspace.jobs) == ["orders", "report"]
    submit(toolbar, "Import", path="")
    click(toolbar, "Follow them")
    assert (files_in(tmp_path), session.unsaved) == (before, True)
    click(toolbar, "Close", "Save")
    assert list(tk.load(session.path).jobs) == ["orders"]
    assert list(scripts_in(tmp_path)) == ["orders.sql"]


@pytest.mark.parametrize(
    ("choice", "jobs"), [("Keep mine", ["orders", "report"]), ("Take the file's", ["orders"])]
)
def test_an_edit_of_a_deleted_script_is_a_conflict(toolbar, tmp_path, choice, jobs):
    session = toolbar.session
    session.edit(tk.update_script, "report.sql", "-- mine\n" + SCRIPTS["report"])
    (tmp_path / "report.sql").unlink()
    import_again(toolbar)
    click(toolbar, "Follow them")
    click(toolbar, choice, "Close", "Save")
    assert list(tk.load(session.path).jobs) == jobs
    assert tk.load(session.path) == session.workspace


def test_a_script_that_comes_back_meanwhile_keeps_its_job(toolbar, tmp_path):
    (tmp_path / "report.sql").unlink()
    import_again(toolbar)
    (tmp_path / "report.sql").write_text(SCRIPTS["report"])
    click(toolbar, "Follow them")
    assert list(toolbar.session.workspace.jobs) == ["orders", "report"]
    assert not toolbar.session.unsaved


@pytest.mark.parametrize(
    "remedy",
    [
        lambda session: session.edit(tk.update_job, "report", script="summary.sql"),
        lambda session: session.edit(tk.remove_job, "report"),
    ],
)
def test_the_remedy_for_an_import_that_is_not_saved_yet_works(tmp_path, remedy):
    for name, code in SCRIPTS.items():
        (tmp_path / f"{name}.sql").write_text(code)
    toolbar = Toolbar(Session(tmp_path))
    (tmp_path / "report.sql").rename(tmp_path / "summary.sql")
    come_back(toolbar)
    assert "new script under Code, or delete the job" in alerts(toolbar)[0]
    assert remedy(toolbar.session) is None
    come_back(toolbar)
    assert alerts(toolbar) == []
