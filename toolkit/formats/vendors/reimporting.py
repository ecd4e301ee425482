"""Fits a fresh import to a workspace, and hands both to the three-way merge.

An export knows a job outside it only by an output or a name. Such an external job may stand for
a real job of the other side, or for a link to another workspace.
"""

from collections.abc import Iterator, Mapping

from toolkit.editing.merge import Merge
from toolkit.editing.reimport import reimport
from toolkit.formats.secrets import secret_values
from toolkit.formats.vendors.registry import formats
from toolkit.model import Job, Notice, ToolkitError, Workspace
from toolkit.platforms import platform_of
from toolkit.text.formatting import listed
from toolkit.text.messages import Message


def import_over(workspace: Workspace, fresh: Workspace, *, complete: bool = False) -> Merge:
    """What the import would change. With `complete`, what it lacks was removed at the source."""
    if fresh.platform != workspace.platform:
        return reimport(workspace, fresh)  # which says why it cannot
    ours = _with_real_names(workspace, _stand_ins(workspace, fresh))
    ours = _forgetting_the_unread(ours, fresh)
    theirs = _with_real_names(fresh, _stand_ins(fresh, workspace))
    theirs = _with_our_links(ours, _in_zone(theirs, ours.timezone))
    ours, theirs = _with_members_settled(ours, theirs)
    secrets = secret_values(fresh)
    notices = (*_still_true(ours, theirs), *_notices(ours, theirs, secrets, complete=complete))
    return reimport(ours, theirs.with_origin(notices=notices, secrets=secrets), complete=complete)


def _forgetting_the_unread(ours: Workspace, fresh: Workspace) -> Workspace:
    """What a pull was not allowed to read was not removed at the source.

    So such entries leave the record of the last import, and count as the user's own.
    """
    notices = (notice for notice in fresh.notices if notice.code == "part-not-read")
    unread = {str(notice.message.fields.get("section")) for notice in notices}
    base = dict(ours.origin.imported or {})
    if not unread & base.keys():
        return ours
    read = fresh.to_dict()
    for section in unread & base.keys():
        entries = base[section].items()
        base[section] = {name: each for name, each in entries if name in read.get(section, ())}
    return ours.with_origin(imported=base)


def _with_jobs(workspace: Workspace, jobs: dict[str, Job]) -> Workspace:
    return workspace.model_copy(update={"jobs": jobs})


def _stand_ins(holder: Workspace, other: Workspace) -> dict[str, str]:
    """The external jobs of `holder` that stand for a real job of `other` of another name."""
    output_names = formats()[holder.platform].output_names
    externals = {name: job for name, job in holder.jobs.items() if job.type == "external"}
    if not externals:
        return {}
    owners = {
        output: name
        for name, job in other.jobs.items()
        if job.type != "external"
        for output in output_names(name, job)
    }
    awaited = {(link.job, name) for name, job in holder.jobs.items() for link in job.depends_on}
    found = {name: owners.get(output_names(name, job)[0], name) for name, job in externals.items()}
    return {name: own for name, own in found.items() if own != name and (name, own) not in awaited}


def _with_real_names(workspace: Workspace, names: Mapping[str, str]) -> Workspace:
    """Each of these external jobs takes the real job's name, or gives way to that job."""
    if not names:
        return workspace
    jobs = {
        names.get(name, name): _repointed(job, names)
        for name, job in workspace.jobs.items()
        if names.get(name) not in workspace.jobs
    }
    watchers = {
        section: {
            name: rule.replace(jobs=[names.get(job, job) for job in rule.jobs] or None)
            for name, rule in rules.items()
        }
        for section, rules in (("alarms", workspace.alarms), ("baselines", workspace.baselines))
        if rules
    }
    return workspace.replace(jobs=jobs, **watchers)


def _repointed(job: Job, names: Mapping[str, str]) -> Job:
    if not any(link.job in names for link in job.depends_on):
        return job
    links = [
        link if link.workspace else link.replace(job=names.get(link.job, link.job))
        for link in job.depends_on
    ]
    inputs = {
        key: each.replace(job=names.get(each.job, each.job)) for key, each in job.inputs.items()
    }
    merge = [{names.get(name, name): states for name, states in each.items()} for each in job.merge]
    distinct = [link for place, link in enumerate(links) if link not in links[:place]]
    return job.replace(depends_on=distinct, inputs=inputs or None, merge=merge or None)


def _in_zone(fresh: Workspace, zone: str) -> Workspace:
    """The jobs of an export in another zone keep their times."""
    if fresh.timezone == zone or "timezone" not in fresh.model_fields_set:
        return fresh
    jobs = dict(fresh.jobs)
    for name, job in fresh.jobs.items():
        own = job.timezone or fresh.timezone
        if job.type != "external":
            jobs[name] = job.replace(timezone=None if own == zone else own)
    return _with_jobs(fresh, jobs)


def _with_our_links(ours: Workspace, fresh: Workspace) -> Workspace:
    """A link to an external job gives way to our link to that job in its own workspace file."""
    jobs = dict(fresh.jobs)
    replaced = set()
    for name in fresh.jobs.keys() & ours.jobs.keys():
        foreign = {link.job: link for link in ours.jobs[name].depends_on if link.workspace}
        if not foreign:
            continue
        links = []
        for link in jobs[name].depends_on:
            own = foreign.get(link.job) or foreign.get(link.job.partition(".")[2])
            if own and not link.workspace and jobs[link.job].type == "external":
                replaced.add(link.job)
                links.append(link.replace(job=own.job, workspace=own.workspace))
            else:
                links.append(link)
        jobs[name] = jobs[name].replace(depends_on=links or None)
    awaited = {link.job for job in jobs.values() for link in job.depends_on if not link.workspace}
    unneeded = replaced - awaited
    return _with_jobs(fresh, {name: job for name, job in jobs.items() if name not in unneeded})


def _with_members_settled(ours: Workspace, fresh: Workspace) -> tuple[Workspace, Workspace]:
    """For the jobs that take our workflow's schedule, and have one of their own in the export.

    If that is the same, the job stays a member. Otherwise it leaves the workflow, whose schedule
    would override the export's.
    """
    our_jobs = dict(ours.jobs)
    their_jobs = dict(fresh.jobs)
    workflows = dict(fresh.workflows)
    imported = (ours.origin.imported or {}).get("jobs", {})
    for name in fresh.jobs.keys() & ours.jobs.keys():
        job = ours.jobs[name]
        other = fresh.jobs[name]
        is_read = other.type != "external" and "schedule" not in other.guessed
        if job.schedule or not job.workflow or other.workflow or not is_read:
            continue
        if _times(ours, job) == _times(fresh, other):
            membership = {"workflow": job.workflow, "delay": job.delay or None}
            their_jobs[name] = other.replace(schedule=None, **membership)
            workflows.setdefault(job.workflow, ours.workflows[job.workflow])
        elif name not in imported:
            our_jobs[name] = job.replace(workflow=None, schedule=ours.schedule_of(job), delay=None)
    fresh = fresh.model_copy(update={"jobs": their_jobs, "workflows": workflows})
    return _with_jobs(ours, our_jobs), fresh


def _times(workspace: Workspace, job: Job) -> str:
    schedule = workspace.schedule_of(job)
    try:
        return platform_of(workspace).scheduling.to_cron(schedule, job.delay)
    except ToolkitError:  # it has no cron
        return schedule.describe()


def _still_true(ours: Workspace, theirs: Workspace) -> Iterator[Notice]:
    """The import's notices, but for the external jobs that are not new."""
    for notice in theirs.notices:
        is_new = notice.job in theirs.jobs and notice.job not in ours.jobs
        if notice.kind != "external" or is_new:
            yield notice


def _notices(
    ours: Workspace, theirs: Workspace, secrets: Mapping[str, str], *, complete: bool
) -> Iterator[Notice]:
    held = secret_values(ours)
    changed = [each for each, value in secrets.items() if held.get(each, value) != value]
    if changed:
        template = "the export has another secret for {references}: saving takes the new one"
        yield Notice("guessed", "", Message("secret-changed", template, references=listed(changed)))
    real = (name for name, job in ours.jobs.items() if job.type != "external")
    absent = [name for name in real if name not in theirs.jobs]
    if absent and not complete:
        template = "the jobs that the export lacks are kept: {jobs}"
        yield Notice("guessed", "", Message("jobs-kept", template, jobs=listed(absent)))
