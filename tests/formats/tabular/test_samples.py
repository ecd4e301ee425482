import datetime as dt

import openpyxl
import pandas as pd
import pytest

from toolkit.formats.tabular import grid, read_cells, read_sample
from toolkit.model import ToolkitError

EXPECTED = {
    "id": ["007", "12"],
    "amount": [1234.5, 2.25],
    "n": [3, None],
    "ds": ["20240101", "20240102"],
}
DECLARED = {"order_id": "text", "amount": "float"}


def read(tmp_path, content, declared=None, name="t.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return cells(read_sample(path, "t", declared))


def cells(frame):
    return {
        name: [None if pd.isna(cell) else cell for cell in column] for name, column in frame.items()
    }


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "id,amount,n,ds\n007,1234.5,3,20240101\n12,2.25,,20240102\n",
        "\ufeffID,Amount,N,DS\r\n007,1234.5,3,20240101\r\n\r\n,,,\r\n12,2.25,NULL,20240102",
        "id;amount;n;ds\n007;1.234,50;3;20240101\n12;2,25;;20240102\n",
        "sep=;\nid;amount;n;ds\n007;1234,5;3;20240101\n12;2,25;\\N;20240102\n",
        "id\tamount\tn\tds\n007\t1234.5\t3\t20240101\n12\t2.25\t\t20240102\n",
        ",id,amount,n,ds\n0,007,1234.5,3,20240101\n5,12,2.25,,20240102\n",
        "t.id,t.amount,t.n,t.ds\n007,1234.5,3,20240101\n12,2.25,NULL,20240102\n",
        "id|amount|n|ds\n007|1234.5|3|20240101\n12|2.25||20240102\n",
        'Orders, January,,,\n\nid,amount,n,ds,\n007,"1,234.50",3,20240101,\n12,2.25,,20240102,\n',
        "id, amount, n, ds\n007, 1234.5, 3, 20240101\nid, amount, n, ds\n12, 2.25, , 20240102\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tags\na|b\nc|d\n", {"tags": ["a|b", "c|d"]}),
        ("Sales\na;b\nc;d\n", {"a": ["c"], "b": ["d"]}),
        ('k,ids\na,"1,2"\nb,3\n', {"k": ["a", "b"], "ids": ["1,2", "3"]}),
        (
            "k,hh,big\nNA,10,12345678901234567890\n",
            {"k": ["NA"], "hh": ["10"], "big": ["12345678901234567890"]},
        ),
        ('k,ok\n" a\nb",TRUE\n', {"k": [" a\nb"], "ok": [True]}),
        (",a\n0,x\n1,y\n", {"a": ["x", "y"]}),
        ("a.id,b.id\n1,2\n", {"a.id": [1], "b.id": [2]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_nothing_is_lost_by_guessing(tmp_path, text, expected):
    assert read(tmp_path, text) == expected


def test_declared_columns_find_the_header_and_stay_text(tmp_path):
    text = 'Exported,by,somebody\nOrder ID,Amount,remarks\n"1,200","1,200",x\n'
    assert read(tmp_path, text, DECLARED) == {"order_id": ["1,200"], "amount": ["1200"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n".encode("utf-16-le"), "save the file as UTF-8"),
        ("a,b\nx\0,1\n", "line 2: there is a NUL character"),
        ("1,2\n3,4\n", "line 1: '1' is a value"),
        ("a,b\n1,2\n3,4,5\n", "line 3: '5' is in a column with no name"),
        ("a,b\n1,2\n3\n", "line 3: .* 1 of 2 cells"),
        ('a,b\n1,"2\n3,4\n', "line 2: this row cannot be read"),
        ("a;b\nx;1.200\n", "line 2: '1.200' in column b may be 1.200 or 1200"),
        ("a,b\nx,1\nTotal,1\n", "line 3: the last row is a total"),
        ("a,b\nx,1\ny,#DIV/0!\n", "line 3: '#DIV/0!' stands among the numbers"),
        ("a,b\nx,2024/1/2\n", "line 2: '2024/1/2' in column b is a date in a local spelling"),
        ("a,b\nx,01/02/2024 10:30\n", "local spelling"),
        ("a,ds\nx,20240131.0\n", "line 2: '20240131.0' in column ds is a partition value"),
        ("a,pt\nx,2.02401E+09\n", "saved as a number"),
        ("a,b\nx,$1.50\n", "stands among the numbers"),
        (b"PK\x03\x04", "use .csv, .xlsx or .parquet"),
    ],
)
def test_a_refusal_names_file_and_cause(tmp_path, content, message):
    with pytest.raises(ToolkitError, match=rf"t\.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_refused(tmp_path, name):
    with pytest.raises(ToolkitError, match="no readable"):
        read(tmp_path, "a,b\n", name=name)


def test_too_many_cells_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 3)
    with pytest.raises(ToolkitError, match="over 3 cells"):
        read_sample(pd.DataFrame({"a": range(4)}), "t")


def test_a_sheet_reads_as_it_shows(tmp_path):
    rows = [
        ["Orders"],
        [],
        [None, "id", "day", "x"],
        [None, 7, dt.date(2024, 1, 2), 0.1 + 0.2],
        [None, 12],
    ]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "t.xlsx", notes=[["a"]], T=rows))
    book["T"]["B4"].number_format = "000"
    book.save(path)
    assert cells(read_sample(path, "t")) == {
        "id": ["007", "12"],
        "day": ["2024-01-02", None],
        "x": [0.3, None],
    }


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": [["x"]], "b": [["y"]]}, "name the right one 't'"),
        ({"a": [["x"], ["=1+1"]]}, "A2 has no saved value"),
        ({"a": [["x"], ["#N/A"]]}, "A2 shows #N/A"),
    ],
)
def test_a_doubtful_workbook_is_refused(tmp_path, sheets, message):
    with pytest.raises(ToolkitError, match=message):
        read_sample(workbook(tmp_path / "t.xlsx", **sheets), "t")


def test_a_named_index_is_a_column():
    assert list(read_sample(pd.DataFrame({"a": [1], "b": [2]}).set_index("a"), "t")) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "kind", "code"),
    [
        ("c\n2.02401E+15\n2.02401E+15\n", None, "rounded-number"),
        ("c\nA1\n2.02401E+15\n", "text", "rounded-number"),
        ("c\n2.02401e+15\n", "exact", "rounded-number"),
        ("c;d\n2,02401E+15;1\n", "text", "rounded-number"),
        ("order_id\n202401031234567000\n202401031234568000\n", None, "rounded-number"),
        ("c\n3 Jan 2024\n", None, "local-date"),
        ('c\n"January 3, 2024"\n', None, "local-date"),
        ("c\n3-Jan-24\n", None, "local-date"),
        ("c\n03-Jan\n", None, "local-date"),
        ("c\n1/3/24\n", None, "local-date"),
        ("c\n2024年1月3日\n", None, "local-date"),
        ("c\n2024-01-02\n3 Jan 2024\n", None, "local-date"),
        ("c\n45294\n45295\n", None, "serial-date"),
        ("c\n45294.5\n", "time", "serial-date"),
        ("paid_at\n39000.25\n", None, "serial-date"),
        ("ds\n45294\n", "text", "serial-date"),
        ("ds\n3 Jan 2024\n", "text", "respelt-partition"),
    ],
)
def test_cells_that_a_spreadsheet_damaged_are_rejected_by_name(tmp_path, text, kind, code):
    name = text.split("\n")[0].split(";")[0]
    with pytest.raises(ToolkitError) as raised:
        read(tmp_path, text, kind and {name: kind})
    assert raised.value.code == code
    assert raised.value.line >= 2
    assert f"column {name}" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("c\n2.02401E+15\n", "float", "2.02401E+15"),
        ("c\n1.5e+03\n", None, 1500.0),
        ("salary\n45294\n", None, 45294),
        ("c\n45294\n", "exact", "45294"),
        ("c\n3 Jan 2024\n", "time", "2024-01-03 00:00:00"),
        ('c\n"Jan 3, 2024 2:30 PM"\n', "time", "2024-01-03 14:30:00"),
        ("c\n2024年1月3日\n", "time", "2024-01-03"),
        ("c\n2024年1月3日 14时30分\n", "time", "2024-01-03 14:30:00"),
        ("c\n2024/1/3 12:30:05 AM\n", "time", "2024-01-03 00:30:05"),
        ("c\n2024.1.3\n", "time", "2024-01-03"),
        ("c\n2024.1.311\n", "time", "2024.1.311"),
        ("c\n−17.75\n", "exact", "-17.75"),
        ("c\n−17.75\n", None, -17.75),
        ("c\n.5\n", None, 0.5),
        ("c\n3 Jan 2024\n", "text", "3 Jan 2024"),
        ("c\nMay\n", None, "May"),
    ],
)
def test_what_has_one_meaning_is_read(tmp_path, text, kind, expected):
    name = text.split("\n")[0]
    assert read(tmp_path, text, kind and {name: kind}) == {name: [expected]}


def test_a_long_number_in_a_sheet_has_lost_its_digits(tmp_path):
    path = workbook(tmp_path / "t.xlsx", t=[["card"], [6222021234567890]])
    with pytest.raises(ToolkitError, match=r"line 2.*cut off"):
        read_sample(path, "t")


def test_a_historys_cells_stay_as_written(tmp_path):
    (path := tmp_path / "h.csv").write_text("Runs,of,March\nJob,StartTime,x\n007,45294.5,\n")
    frame = read_cells(path, "history", ["job", "start time"])
    assert cells(frame) == {"job": ["007"], "starttime": ["45294.5"], "x": [None]}


def test_of_several_sheets_the_one_with_the_declared_columns_is_read(tmp_path):
    sheets = {"Read me": [["amount is in yuan"]], "Data": [["order_id", "amount"], ["a", 2]]}
    rows = read_sample(workbook(tmp_path / "t.xlsx", **sheets), "t", DECLARED)
    assert cells(rows) == {"order_id": ["a"], "amount": ["2"]}


@pytest.mark.parametrize("declared", [None, DECLARED])
def test_full_width_digits_are_numbers(tmp_path, declared):
    amounts = read(tmp_path, "order_id,amount\na,１２．５\nb,3\n", declared)["amount"]
    assert list(map(float, amounts)) == [12.5, 3]


def test_without_ddl_a_sheet_of_notes_is_passed_over_and_an_amount_is_no_list(tmp_path):
    sheets = {"Read me": [["in yuan"]], "Data": [["tags", "amount"], ["1,2", "1,5"]]}
    rows = read_sample(workbook(tmp_path / "t.xlsx", **sheets), "t")
    assert cells(rows) == {"tags": ["1,2"], "amount": [1.5]}


def test_a_decimal_comma_in_a_sheet_tells_of_its_other_columns(tmp_path):
    path = workbook(tmp_path / "t.xlsx", t=[["n", "x"], ["1\xa0200", "1\xa0234,5"]])
    assert cells(read_sample(path, "t")) == {"n": [1200], "x": [1234.5]}
    workbook(path, t=[["n", "x"], ["1.200", "1.234,5"]])
    with pytest.raises(ToolkitError, match=r"line 2: '1\.200' in column n may be"):
        read_sample(path, "t")
