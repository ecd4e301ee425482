import stat
import zipfile

import pytest

import toolkit as tk
from tests.formats.samples import job, node, refusal, said, spec, write, zipped
from toolkit.formats.vendors import bundle

SECRET = "hunter2Secret9"


def test_members_that_lead_outside_are_not_read(tmp_path):
    outside = write(tmp_path / "outside.sql", SECRET)
    link = zipfile.ZipInfo("a.sql")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    a = spec(node("a", content=""))
    a["spec"]["nodes"][0]["script"]["path"] = str(outside)
    members = {
        "a.json": a,
        link: str(outside),
        "../b.json": spec(node("b")),
        "/c.json": spec(node("c")),
    }
    folder = write(tmp_path / "folder" / "a.json", a).parent
    (folder / "a.sql").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    for source in (zipped(tmp_path / "e.zip", members), folder, folder / "a.json"):
        ws = tk.load(source)
        assert {name: each.code for name, each in ws.jobs.items()} == {"a": None}
        assert any("outside" in line for line in said(ws, "left out"))
    assert tk.load(folder, allow=outside).jobs["a"].code == SECRET


def test_a_script_name_leads_nowhere_outside(tmp_path):
    nodes = [
        {"name": "n", "type": "HiveSQL", "properties": [{"name": "scriptName", "value": "../../x"}]}
    ]
    members = {
        "a.job": job("a", nodes=nodes),
        "x.script": {"name": "../../x", "content": "SELECT 1"},
    }
    tk.save(tk.load(zipped(tmp_path / "e.zip", members)), tmp_path / "out" / "w.yaml")
    assert [file.parent for file in tmp_path.rglob("*.sql")] == [tmp_path / "out" / "scripts"]


@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_MEMBERS", "files"), ("MAX_UNZIPPED_BYTES", "unpacks to")]
)
def test_limits_of_an_export(tmp_path, monkeypatch, limit, words):
    members = {f"{name}.json": spec(node(name)) for name in "abcd"}
    for name, content in members.items():
        write(tmp_path / "folder" / name, content)
    monkeypatch.setattr(bundle, limit, 3)
    for source in (zipped(tmp_path / "e.zip", members), tmp_path / "folder"):
        assert words in str(refusal(tk.load, source))


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"notes.txt": "hello"}, "holds no jobs"),
        ({"a.job": "{"}, "a.job: it is not valid JSON"),
        ({"a.job": '{"nodes": [1,\n]}'}, "remove the comma after the last item"),
        ({"a.job": '{"name": "a",\n}'}, "remove the comma after the last item"),
        ({"a.job": '{"name": "a" // mine\n}'}, "(line 1); remove the comment"),
        ({"a.job": '// mine\n{\n"name": "a"\n}'}, "(line 1); remove the comment"),
        ({"a.yaml": "spec:\n\tnodes: []"}, "(line 2); indent with spaces"),
        ({"a.json": ""}, "a.json: it is empty"),
        ({"project.xml": "<Project/>"}, "no workflow.xml"),
        ({"a.job": job("a"), "b.json": spec(node("b"))}, "one platform"),
    ],
)
def test_a_zip_that_is_no_export(tmp_path, members, words):
    assert words in str(refusal(tk.load, zipped(tmp_path / "e.zip", members)))


def test_one_broken_file_stops_nothing(tmp_path):
    ws = tk.load(
        zipped(tmp_path / "e.zip", {"a.job": job("a"), "b.job": b"", "__MACOSX/._a.job": "\0"})
    )
    assert list(ws.jobs) == ["a"]
    assert said(ws, "left out") == [": b.job: it is empty"]


@pytest.mark.parametrize("make", [job, lambda name: spec(node(name))])
def test_an_import_reports_its_progress(tmp_path, make):
    source, told = zipped(tmp_path / "e.zip", {f"{n}.json": make(f"j{n}") for n in range(50)}), []
    tk.load(source, progress=lambda done, total: told.append(done / total))
    assert told == sorted(told)
    assert len(set(told)) > 50
    assert told[-1] <= 1


def test_json_that_is_no_yaml_is_refused_by_its_key(tmp_path):
    error = refusal(
        tk.load, write(tmp_path / "w.json", {"platform": "\N{GRINNING FACE}", "jobs": {}})
    )
    assert (error.file, error.path) == (str(tmp_path / "w.json"), ("platform",))


def test_one_file_says_nothing_of_the_zips_and_packages_beside_it(tmp_path):
    zipped(tmp_path / "other.zip", {"a.job": job("a")})
    write(tmp_path / "workflow.xml", "<Workflow><Nodes><Node name='b'/></Nodes></Workflow>")
    ws = tk.load(write(tmp_path / "a.json", spec(node("a"))))
    assert (list(ws.jobs), ws.notices) == (["a"], ())


def test_names_that_windows_packed_in_gbk(tmp_path):
    members = {"AAAA/AAAA.spec.json": spec(node("订单", content="")), "AAAA/AAAA.sql": "SELECT 2"}
    path = zipped(tmp_path / "e.zip", members | {"AAAA/BBBB.job": ""})
    content = path.read_bytes().replace(b"AAAA", "订单".encode("gbk"))
    path.write_bytes(content.replace(b"BBBB", "作业".encode("gbk")))
    ws = tk.load(path)
    assert (ws.jobs["订单"].code, said(ws, "left out")) == (
        "SELECT 2",
        [": 订单/作业.job: it is empty"],
    )
