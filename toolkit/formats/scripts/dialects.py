"""Which warehouse a folder's scripts are for, from the words that only that warehouse uses."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from toolkit.platforms.parameters.substitution import without_sql_comments

OTHER_PROGRAM = "clickhouse"
"""Recognised only so that its files are left out."""

_SIGNS = {
    dialect: re.compile(pattern, re.IGNORECASE)
    for dialect, pattern in {
        OTHER_PROGRAM: r"\bengine\s*=\s*(?:\w*mergetree|distributed|memory\b|tinylog)",
        "mysql": r"\bengine\s*=\s*(?:innodb|myisam)|\bauto_increment\b|\bdefault\s+charset\b"
        r"|\bon\s+duplicate\s+key\b|\bset\s+(?:names\s|foreign_key_checks)",
        "postgres": r"\bset_table_property\b|\bon\s+conflict\b|\b(?:big)?serial\s+primary\b"
        r"|\bcreate\s+foreign\s+table\b|\bimport\s+foreign\s+schema\b|\bcomment\s+on\s+column\b",
        "maxcompute": r"\blifecycle\s+\d|\bmax_pt\s*\(|\bset\s+odps\.|\bgetdate\s*\("
        r"|\bstored\s+as\s+aliorc\b|\bwm_concat\s*\(|\bdatetrunc\s*\("
        r"|\bdateadd\s*\([^;]{0,200}?'(?:dd|mm|hh|yyyy)'",
        "spark": r"\bset\s+spark\.(?!executor|driver|yarn)"
        r"|\busing\s+(?:parquet|orc|delta|hudi|iceberg)\b"
        r"|/\*\+\s*(?:repartition|coalesce|broadcast)\b|\bcache\s+(?:lazy\s+)?table\b"
        r"|\btemporary\s+view\b",
        "hive": r"\bset\s+(?:hive|mapred|mapreduce|tez)\.|\$\{hive(?:conf|var):|\brow\s+format\b"
        r"|\bstored\s+as\s+(?!aliorc)|\bcreate\s+external\s+table\b|\bmsck\b|\bload\s+data\b",
    }.items()
}
"""In order: a script with the signs of several is the first one's.

Spark takes all that Hive does.
"""
_HEADERS = {"odps": "maxcompute", "hive": "hive", "spark": "spark"}
_HEADER = re.compile(r"\s*--\s*(?:emr\s+|cdh\s+)?(odps|hive|spark)\s+sql", re.IGNORECASE)
_POSTGRES = r"(?:holo(?:gres)?|postgres(?:ql)?|gaussdb|greenplum)"
_POSTGRES_FOLDER = re.compile(rf"(?:\d+[ _.-]*)?{_POSTGRES}(?:[ _-]?(?:sql|scripts))?", re.I)
_POSTGRES_TITLE = re.compile(rf"[\s/*=-]*{_POSTGRES}\s+(?:sql|table|script|ddl)\b", re.I)
_POSTGRES_HABITS = re.compile(
    r"::(?:text|int\w*|bigint|numeric|date|timestamp\w*|varchar|float\d?)\b(?!['\"])"
    r"|\(\s*(?:orientation|distribution_key)\s*=\s*'?\w+'?\s*[,)]",
    re.IGNORECASE,
)
_NEVER_POSTGRES = re.compile(
    r"\binsert\s+overwrite\s+table\b|\bpartitioned\s+by\b|\bpartition\s*\(|\blateral\s+view\b|`",
    re.IGNORECASE,
)
_WAREHOUSES = ("maxcompute", "spark", "hive")
_MIN_SPARK_SHARE = 0.1
"""Of the scripts with a sign of Hive or Spark, from which those with Hive's are Spark's too."""


def dialects_of(
    texts: Mapping[PurePosixPath, str], given: str | None, default: str
) -> tuple[str, dict[PurePosixPath, str]]:
    """The dialect of the folder, unless it is `given`, and that of each script.

    A script has a dialect of its own only where it shows one that the folder's would reject.
    """
    signs = {path: _sign_in(path, text) for path, text in texts.items()}
    headers = (_HEADER.match(text) for text in texts.values())
    votes = Counter(filter(None, signs.values()))
    folder = _winner(votes, len(texts)) or _winner(
        Counter(_HEADERS[header[1].lower()] for header in headers if header), len(texts)
    )
    folder = given or folder or default
    return folder, {path: _own_dialect(sign, folder) for path, sign in signs.items()}


def _sign_in(path: PurePosixPath, text: str) -> str | None:
    code = without_sql_comments(text)
    found = next((dialect for dialect, sign in _SIGNS.items() if sign.search(code)), None)
    return found or ("postgres" if _suggests_postgres(path, text, code) else None)


def _suggests_postgres(path: PurePosixPath, text: str, code: str) -> bool:
    """Hologres and GaussDB scripts are often plain SQL, which only a title or a folder marks."""
    if _NEVER_POSTGRES.search(code):
        return False
    is_filed_so = any(_POSTGRES_FOLDER.fullmatch(name) for name in path.parent.parts)
    return is_filed_so or bool(_POSTGRES_TITLE.match(text) or _POSTGRES_HABITS.search(code))


def _winner(votes: Counter[str], scripts: int) -> str | None:
    hadoop = votes["hive"] + votes["spark"]
    if votes["maxcompute"] and votes["maxcompute"] >= hadoop:
        return "maxcompute"
    if hadoop:
        return "spark" if votes["spark"] >= _MIN_SPARK_SHARE * hadoop else "hive"
    # A few files of these are usually the DDL of a source system.
    return next((name for name in ("postgres", "mysql") if 2 * votes[name] >= scripts), None)


def _own_dialect(sign: str | None, folder: str) -> str:
    if sign is None or (sign == "hive" and folder in _WAREHOUSES):
        return folder
    return sign


def is_for_another_program(dialect: str, folder: str) -> bool:
    """The dumps and DDL of source systems and report databases often lie among the scripts."""
    return dialect == OTHER_PROGRAM or (dialect == "mysql" and folder != "mysql")
