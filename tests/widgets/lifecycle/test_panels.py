import pytest

import toolkit as tk
from tests.store.conftest import be, make  # noqa: F401
from tests.store.editing import edit
from tests.widgets.driving import alerts, click, enter, find, labels, submit, text
from toolkit.widgets import ChangeZips, Locks, Releases, Session, Toolbar, Versions


@pytest.fixture
def project(make):  # noqa: F811
    return make()


@pytest.fixture
def session(project):
    return Session(project.path, "2024-01-01")


@pytest.fixture
def log_in(be):  # noqa: F811
    return be


@pytest.mark.parametrize("kind", [Versions, Locks, Releases, ChangeZips])
def test_a_panel_waits_for_the_first_save(kind, tmp_path):
    panel = kind(tk.example("tutorial"))
    before = text(panel)
    assert panel.session.save(tmp_path / "new.yaml") is None
    assert panel.error is None and text(panel) != before


@pytest.mark.slow
def test_rolling_back_keeps_unsaved_work_and_can_be_undone(session, project):
    panel = Versions(session)
    session.edit(tk.update_script, "orders.sql", "SELECT 2")
    click(panel, "Save new version")
    assert "+SELECT 2" in find(panel, "Difference").text
    session.edit(tk.update_script, "orders.sql", "SELECT 3")
    click(panel, "Roll back to version 1")
    assert "${day}" in session.workspace.origin.files["orders.sql"] and not session.unsaved
    assert ("+", "SELECT 3") in project.compare("orders", 2, 3).lines
    session.undo()
    assert session.save() is None
    assert project.workspace.origin.files["orders.sql"] == "SELECT 3"


def test_a_deleted_job_is_brought_back(session):
    panel = Versions(session)
    session.edit(tk.remove_job, "report")
    session.save()
    enter(panel, "Versions of", "report")
    click(panel, "Roll back to version 1")
    assert (session.job, alerts(panel)) == ("report", [])


@pytest.mark.slow
def test_a_lock_refuses_the_save_until_it_is_taken(session, project, log_in):
    project.lock("orders")
    log_in("bob")
    toolbar, versions, locks = Toolbar(session), Versions(session), Locks(session)
    session.edit(tk.update_job, "orders", priority=2)
    click(toolbar, "Save")
    assert "locked by ann" in alerts(toolbar)[0] and "Replace what is there" not in text(toolbar)
    assert "Locked by ann" in text(versions) and "2 locks, 0 yours" in text(locks)
    click(versions, "Take the lock")
    assert session.save() is None and "2 locks, 2 yours" in text(locks)
    click(locks, "Unlock all mine")
    assert "Not locked" in text(versions)


def test_a_child_is_not_deployed_without_its_parent(session):
    panel = Releases(session)
    submit(panel, "Commit to development", description="both")
    enter(panel, "Include orders", False)
    assert "its parent 'orders' is not in production" in alerts(panel)[0]


@pytest.mark.slow
def test_committing_and_deploying_some_jobs(session, project):
    panel = Releases(session)
    enter(panel, "Include orders", False)
    assert "its parent 'orders' is not in development" in alerts(panel)[0]
    click(panel, "Tick all")
    enter(panel, "Include report", False)
    submit(panel, "Commit to development", description="orders first")
    enter(panel, "Deploy at", "soon")
    assert "is not a date" in alerts(panel)[0]
    enter(panel, "Deploy at", "2024-01-01 23:40")
    assert "Wed 2024-01-03 02:00" in text(panel)
    click(panel, "Rehearse")
    assert list(session.run.instances["scheduled"].dt.day) == [3] and not project.production.jobs
    click(panel, "Deploy")
    assert "day=$bizdate" in find(panel, "Jobs in production").text
    assert list(project.production.jobs) == ["orders"]
    click(panel, "Log", "Take back the last deployment", "Undo deployment")
    assert not project.production.jobs


def test_changes_go_out_and_come_in(session, project, make, tmp_path):  # noqa: F811
    panel, path = ChangeZips(session), str(tmp_path / "out.zip")
    click(panel, "Track changes")
    session.edit(tk.update_job, "orders", priority=2)
    session.edit(tk.update_job, "report", priority=2)
    click(panel, "Export changes")
    assert "This saves your edits first." in text(panel)
    submit(panel, "Change zip", path=path, since="2024-01-01")
    assert "Wrote 2 changes" in text(panel)

    edit(other := make("other", track_changes=True), "report", priority=5)
    panel = ChangeZips(other.path)
    click(panel, "Import changes")
    submit(panel, "Change zip", path=path)
    click(panel, "report")
    assert "Difference" in labels(panel)
    click(panel, "Import, and skip 1 conflict")
    assert "Imported 1 change from out.zip. Skipped: report." in text(panel)
    assert [job.priority for job in panel.session.workspace.jobs.values()] == [2, 5]
    assert panel.session.workspace == other.workspace and not panel.session.unsaved


@pytest.mark.slow
def test_what_was_begun_for_one_file_is_not_finished_on_another(session, make, tmp_path):  # noqa: F811
    zips, releases, path = ChangeZips(session), Releases(session), str(tmp_path / "out.zip")
    click(zips, "Track changes")
    session.edit(tk.update_job, "orders", priority=2)
    click(zips, "Export changes")
    submit(zips, "Change zip", path=path, since="2024-01-01")
    submit(releases, "Commit to development", description="all")
    session.edit(tk.update_job, "orders", priority=3)
    click(zips, "Import changes")
    submit(zips, "Change zip", path=path)
    assert ("Changes in out.zip" in labels(zips), "Committed" in text(releases)) == (True, True)
    session.open(make("other", track_changes=True).path)
    assert ("Changes in out.zip" in labels(zips), "Committed" in text(releases)) == (False, False)


def test_an_obstacle_of_many_jobs_is_told_once(tmp_path):
    jobs = {name: {"schedule": {"cycle": "day"}} for name in "abcde"}
    path = tk.save(tk.load({"platform": "dataworks", "jobs": jobs}), tmp_path / "shop.yaml")
    panel = Releases(path)
    (alert,) = alerts(panel)
    assert "and 2 other jobs" in alert
    click(panel, "Set it once in Job defaults")
    assert panel.session.request == ("workspace", "defaults")
