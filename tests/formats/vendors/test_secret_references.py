"""An import loses no secret and leaks none."""

import json
import shutil
import stat
import subprocess

import pytest

import toolkit as tk
from tests.formats.samples import codes, job, node, refusal, spec, unzipped, write, zipped
from tests.text.test_secrets import FORMS, NO_SECRETS, SECRET, filled
from toolkit.formats.secrets import SECRETS_FOLDER, known_secrets, secret_values, side_file
from toolkit.text.secrets import references_in, reveal

SYNC = {"steps": [{"parameter": {"username": "u", "password": SECRET, "accessKey": SECRET}}]}
CODE = f"set fs.oss.accessKeySecret = {SECRET};\nSELECT 1"


def one_node(**properties):
    listed = [{"name": name, "value": value} for name, value in properties.items()]
    return job("a", nodes=[{"name": "n", "type": "RESTAPI", "properties": listed}])


def committed(folder):
    """The bytes of each file that git would add."""
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    command = ["git", "ls-files", "-z", "--others", "--exclude-standard"]
    names = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return b"".join((folder / name).read_bytes() for name in names.split("\0") if name)


@pytest.mark.parametrize(
    "export",
    [
        spec(node("a", "DI", json.dumps(SYNC))),
        spec(node("a", "DI", json.dumps({"config": json.dumps(SYNC)}))),
        spec(node("a", "DI", SYNC)),
        spec(node("a", datasource={"name": "d", "config": {"password": SECRET}})),
        spec(node("a", parameters=[{"name": "db_pw", "value": SECRET}])),
        spec(node("a", "DIDE_SHELL", "mysql -p$1", parameters=[{"name": "1", "value": SECRET}])),
        spec(node("a", parameters=[{"type": "NoKvVariableExpression", "value": f"pwd={SECRET}"}])),
        spec(
            node("a", parameters=[{"type": "NoKvVariableExpression", "value": f"a pwd={SECRET}"}])
        ),
        spec(node("a", description=f"密码：{SECRET}")),
        spec(node("a", "CONTROLLER_CYCLE", **{"do-while": {"nodes": [node("x", content=CODE)]}})),
        {
            "kind": "Node",
            "spec": {
                "nodes": [node("a")],
                "variables": [{"name": "pwd", "value": SECRET, "scope": "Workspace"}],
            },
        },
        one_node(password=SECRET),
        one_node(url=f"https://host/send?access_token={SECRET}"),
        one_node(scriptArgs=f"a=1\nsk={SECRET}"),
        job(
            "a",
            nodes=[
                {
                    "name": "n",
                    "properties": [{"name": "x", "value": SECRET, "value_is_sensitive": True}],
                }
            ],
        ),
        job("a") | {"params": [{"name": "p", "value": SECRET}], "maskedParams": ["p"]},
        job("a") | {"params": [{"name": "ak", "value": f"${SECRET}"}]},
    ],
)
def test_a_secret_is_in_the_side_file_and_the_export_and_nowhere_else(tmp_path, export):
    ws = tk.load(write(tmp_path / "in.json", export))
    assert "secret-moved" in codes(ws)
    file = tk.save(ws, tmp_path / "repo" / "w.yaml")
    exported = tk.export(tk.load(file), tmp_path / "o.zip")
    assert SECRET not in repr(
        [ws, ws.origin, ws.notices, ws._repr_html_(), exported, list(exported)]
    )
    assert SECRET.encode() not in committed(file.parent)
    written = "".join(unzipped(tmp_path / "o.zip").values())
    assert (SECRET in written, references_in(written)) == (True, [])
    assert "do not commit" in repr(exported)


def test_code_comes_back_exactly_and_code_without_a_secret_is_untouched(tmp_path):
    secret = {f"s{number}": filled(form, SECRET) for number, form in enumerate(FORMS)}
    plain = {f"p{number}": code for number, code in enumerate(NO_SECRETS) if "TK_" not in code}
    ws = tk.load(spec(*(node(name, "DIDE_SHELL", code) for name, code in (secret | plain).items())))
    assert {name: ws.jobs[name].code for name in plain} == plain
    assert not any(SECRET in ws.jobs[name].code for name in secret)
    tk.export(ws, tmp_path / "o.zip")
    files = unzipped(tmp_path / "o.zip")
    assert {n: files[f"DataStudio/DATAWORKS_PROJECT/{n}/{n}.sh"] for n in secret} == secret


def test_a_parameter_that_the_code_compares_is_not_moved():
    params = [{"name": "api_key", "value": SECRET}]
    ws = tk.load(spec(node("a", content="SELECT 1 WHERE k = '${api_key}'", parameters=params)))
    assert (ws.jobs["a"].params["api_key"], known_secrets(ws)) == (SECRET, (SECRET,))


def test_a_script_of_an_export_gets_a_reference(tmp_path):
    nodes = [{"name": "n", "type": "HiveSQL", "properties": [{"name": "scriptName", "value": "s"}]}]
    members = {"a.job": job("a", nodes=nodes), "s.script": {"name": "s", "content": CODE}}
    ws = tk.load(
        tk.save(tk.load(zipped(tmp_path / "e.zip", members)), tmp_path / "repo" / "w.yaml")
    )
    saved = (tmp_path / "repo" / "scripts" / "s.sql").read_text()
    assert (SECRET in saved, reveal(saved, secret_values(ws))) == (False, CODE)


def test_the_users_own_files_are_never_rewritten(tmp_path):
    script = write(tmp_path / "a.sql", CODE)
    jobs = {"a": {"schedule": {"cycle": "day"}, "script": "a.sql", "params": {"pwd": SECRET}}}
    file = write(tmp_path / "w.yaml", {"platform": "dataworks", "jobs": jobs})
    tk.save(tk.update_job(tk.load(file), "a", priority=2), file)
    assert (script.read_text(), tk.load(file).jobs["a"].params["pwd"]) == (CODE, SECRET)
    assert not side_file(file).exists()


def test_the_side_file_is_private_and_follows_the_workspace(tmp_path):
    first = tk.save(tk.load(spec(node("a", content=CODE))), tmp_path / "one" / "w.yaml")
    for copy in (tmp_path / "one" / "copy.yaml", tmp_path / "two" / "w.yaml"):
        assert list(secret_values(tk.load(tk.save(tk.load(first), copy))).values()) == [SECRET]
        assert stat.S_IMODE(side_file(copy).stat().st_mode) == 0o600


def test_a_damaged_side_file_is_named_with_its_line(tmp_path):
    file = tk.save(tk.load(spec(node("a", content=CODE))), tmp_path / "w.yaml")
    write(side_file(file), side_file(file).read_text().replace('": ', '" '))
    error = refusal(tk.export, tk.load(file), tmp_path / "o.zip")
    assert (error.code, error.file, error.line) == ("unreadable-secrets", str(side_file(file)), 2)
    assert SECRET not in str(error)


def test_without_the_side_file_there_is_no_export(tmp_path):
    file = tk.save(tk.load(spec(node("a", content=CODE))), tmp_path / "w.yaml")
    shutil.rmtree(tmp_path / SECRETS_FOLDER)
    error = refusal(tk.export, tk.load(file), tmp_path / "o.zip")
    assert (error.code, error.path) == ("missing-secret", ("jobs", "a"))
    assert not (tmp_path / "o.zip").exists()


def test_importing_again_restores_a_lost_secret_and_takes_a_changed_one(tmp_path):
    file = tk.save(tk.load(spec(node("a", content=CODE))), tmp_path / "w.yaml")
    shutil.rmtree(tmp_path / SECRETS_FOLDER)
    for secret, is_changed in ((SECRET, False), ("another9Secret", True)):
        export = spec(node("a", content=CODE.replace(SECRET, secret)))
        preview = tk.import_into(tk.load(file), export)
        assert (preview.changes, "secret-changed" in codes(preview.workspace)) == ((), is_changed)
        saved = tk.load(tk.save(preview.workspace, file))
        assert list(secret_values(saved).values()) == [secret]


def test_an_earlier_version_keeps_its_own_secret(tmp_path):
    file = tk.save(tk.load(spec(node("a", content=CODE))), tmp_path / "w.yaml")
    earlier = tk.load(file).jobs["a"].code
    newer = spec(node("a", content=f"set odps.access.key = other9key;\n{CODE}"))
    ws = tk.load(tk.save(tk.import_into(tk.load(file), newer).workspace, file))
    assert reveal(earlier, secret_values(ws)) == CODE
