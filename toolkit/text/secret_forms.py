"""The forms in which code holds a secret, as patterns for `toolkit.text.secrets`.

In each pattern the secret is the group `quoted` or the group `bare`. Every repetition is bounded,
so that the time taken grows only with the length of the text.
"""

import re
from functools import cache
from typing import NamedTuple

_STRONG = (
    r"pass(?:word|wd|phrase)|pwd|密码|口令|密钥|秘钥"
    r"|(?:db|mysql|pg|ftp|redis|hive|ssh|smtp|mail|root|admin|user)[._-]?(?:pass|pw)"
    r"|secret[._-]?(?:access[._-]?)?key|(?:key|app|client|access|api)[._-]?secret"
    r"|(?:access|private|api|account)[._-]?key(?:[._-]?id)?|authorization"
    r"|(?:access|auth|security|session|api|sts|refresh)[._-]?token"
)
_WEAK = (
    r"secret|credentials?|token|app[._-]?key|access[._-]?id"
    r"|(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))(?:pass|pw|psw|ak|sk)"
)
NAME = re.compile(
    rf"(?:(?P<strong>{_STRONG})|{_WEAK})(?:[_-]?(?:\d{{1,2}}|prod|dev|test|str))?(?![a-z\d_])",
    re.IGNORECASE,
)
"""How a secret's name ends."""
NAME_HINT = re.compile(
    r"pass|pw|psw|secret|token|credential|authorization|(?:access|private|api|account|app)[._-]?(?:key|id)"
    r"|密|口令|秘钥|[as]k(?![a-z])(?!_(?!\d|prod|dev|test|str))|[as]k(?:prod|dev|test|str)"
)
"""A quick test: a text in lower case without this holds no `NAME`."""
FLAG_NAME = re.compile(r"(?<![a-z])(?:is|has|use|need|no)_\w{0,30}\Z", re.IGNORECASE)
"""A name such as `is_secret`, which says something about a secret and holds none."""

LONG_WORD = re.compile(r"(?<![\w/+])[A-Za-z\d]{24,200}+(?![\w/+])")
KEY_LENGTHS = (30, 40)
"""Of the secret half of an access key, at Alibaba Cloud and at Huawei Cloud."""

_QUOTED = (
    r"""(?:[bur](?=["']))?(?P<quote>'''|\"\"\"|\\{0,7}["'])"""
    r"""(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])|(?<!['"])''(?=\w)){1,4000}+)(?=(?P=quote))"""
)
_SHELL_WORD = r"""(?P<bare>[^\s"'\\;&|<>()`-][^\s"'\\;&|<>()`]{0,400}+)"""
_ARGUMENT = rf"(?:{_QUOTED}|{_SHELL_WORD})"
_BARE = r"""(?P<bare>(?:(?![\s"'\\;&,()\[\]<>`])[!-~]){1,400}+)(?![(\[\w])"""
_NEXT_WORD = r"(?:[ \t]|\\\n){1,80}"
_SIGN = r"""\\{0,7}["'`]?\]?(?:: ?str)?\s{0,40}(?:=>|:=|[=:：])(?!=)\s{0,40}"""


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """One of the patterns below. Most are never needed, and together they are slow to compile."""
    return re.compile(pattern, re.IGNORECASE)


class NamedForm(NamedTuple):
    """What stands before and after a secret's name."""

    lead: str
    tail: str
    is_certain: bool
    """Whether even a plain word in this place is a literal, and not a variable or a column."""


def _named(lead: str, tail: str, *, is_certain: bool = True) -> NamedForm:
    ending = rf"(?:{lead})[\w.-]{{0,80}}\Z" if lead else ""
    return NamedForm(ending, tail, is_certain)


AFTER_NAME = (
    # password = 'x'    "password": "x"    conf['password'] = 'x'
    _named("", _SIGN + _QUOTED),
    # --password x    --password=x    "--password", "x"
    _named(r"""(?<![^\s"'])--(?=\w)|(?<![^\s"'])--\Z""", rf"(?:=|{_NEXT_WORD}){_ARGUMENT}"),
    _named(r"""["']--""", rf"""["'], ?{_QUOTED}"""),
    # ?user=u&password=x    -Dfs.secret.key=x    set fs.oss.accessKeySecret = x
    _named(r"\S[?&]|\w;|\s(?-i:-D)", rf"={_BARE}"),
    _named(r"\b(?:odps|fs|spark|hive|hadoop|mapreduce)\.|\bhive(?:var|conf):", rf" *= *{_BARE}"),
    # export DB_PASSWORD=x    PGPASSWORD=x psql
    _named(r"\bexport +", rf"={_SHELL_WORD}(?![(\[])"),
    _named(r"(?:^|\n)[ \t]*", rf"(?-i:(?<=[A-Z]))={_BARE}(?![,)])"),
    # .option("password", "x")    os.getenv("DB_PASSWORD", "x")    setPassword("x")
    _named(
        r"""(?:option|set|setProperty|setdefault|config|put|get|getenv)\(\s*["']""",
        rf"""["']\s*,\s*{_QUOTED}""",
    ),
    _named(r"\.(?:set|with)", rf"\(\s*{_QUOTED}"),
    # OPTIONS (password "x")    WITH PASSWORD 'x'
    _named(r"""[(,]\s*["'`]?|\b(?:with|encrypted|login)\s+""", rf"""["'`]? +{_QUOTED}"""),
    # {"name": "password", "value": "x"}    <password>x</password>
    _named("", rf"""\\*", ?\s*\\*"value\\*": ?{_QUOTED}"""),
    _named("<", r">(?P<bare>[^<\n]{1,400})(?=</)"),
    _named("<name>", r"</name>\s{0,40}<value>(?P<bare>[^<\n]{1,400})"),
    # Authorization: Bearer x
    _named("", rf": *(?:bearer|basic) +{_BARE}"),
    # -- 密码：x    -- 密码是 x
    _named("", rf"(?<=[码令钥])(?:[:：=是为] ?| )[:：]? ?{_BARE}(?<=[!-~]{{4}})"),
    # password=x    password: x
    _named("", rf"[ \t]{{0,40}}[=:：](?!=)[ \t]{{0,40}}{_BARE}", is_certain=False),
)

_COMMAND_FLAGS = {
    "mysql": r"-p",
    "mariadb": r"-p",
    **dict.fromkeys(("odpscmd", "beeline", "sshpass", "mongo", "doris"), r"-p[ =]?"),
    **dict.fromkeys(("gsql", "gs_dump"), r"-W ?"),
    **dict.fromkeys(("sqlcmd", "bcp", "isql"), r"-P ?"),
    **dict.fromkeys(("ossutil", "obsutil"), r"-k[ =]?"),
    "redis-cli": r"-a ?",
    **dict.fromkeys(("curl", "lftp"), r"""(?:-u ?|--user[ =])["']?[^\s:,]{1,100}[:,]"""),
}
"""Commands, and the flag with which each takes its secret."""
_REST_OF_COMMAND = r"""(?:\\\n|"[^"\n]{0,300}"|'[^'\n]{0,300}'|[^\n;&|"']){0,600}?"""

_CALL_PLACES = {
    **dict.fromkeys(("odps", "acsclient", "datahub", "aliyunaccount", "credentials"), (0, 1)),
    **dict.fromkeys(("auth", "auth=", "login"), (1,)),
    **dict.fromkeys(("logclient", "otsclient"), (1, 2)),
    **dict.fromkeys(("stsauth", "stsaccount"), (0, 1, 2)),
    **dict.fromkeys(("db.connect", "sql.connect", "getconnection", "ftp"), (2,)),
    "oracle.connect": (1,),
}
"""Calls, by how their names end, and the places of the arguments that are secrets."""
_GAP = r"(?:\s|#[^\n]{0,200}\n){0,200}+"
_ANY_ARGUMENT = r"""(?:'[^'\n]{0,400}'|"[^"\n]{0,400}"|\([^()]{0,200}\)|[^,()'"#=]){1,200}+"""


def _command(name: str, flag: str) -> str:
    return rf"""{name}\w{{0,10}}\}}?(?=\s){_REST_OF_COMMAND}(?<=\s)(?-i:{flag}){_ARGUMENT}"""


def _call(name: str, place: int) -> str:
    skipped = rf"(?:{_GAP}{_ANY_ARGUMENT},){{{place}}}"
    return rf"{re.escape(name)} ?\({skipped}{_GAP}{_QUOTED}"


SHAPES: list[tuple[tuple[str, ...], str]] = [
    (("://",), r"""://[^\s/:@"']{0,100}:(?P<bare>[^\s/"']{1,200})(?=@)"""),
    (("jdbc:oracle",), r"""jdbc:oracle:\w+:[\w#$]+/"?(?P<bare>[^\s"']{1,200})"?(?=@)"""),
    (
        ("sqlplus", "sqlldr", "expdp", "impdp", "oracle"),
        r"""(?:(?:sqlplus|sqlldr|expdp|impdp) +(?:-\w+ +)?(?:userid=)?["']?|connect\(["'])"""
        r"""\w+/(?P<bare>[^\s"'@]{1,200})""",
    ),
    (("identified",), rf"\bidentified\s+(?:with\s+\w+\s+)?by\s+{_QUOTED}"),
    (("-u",), rf"""(?<!\S)-u ?[^\s-]\S{{0,80}}{_NEXT_WORD}(?-i:-p)(?![\d:]+\s){_ARGUMENT}"""),
    (("mysql",), r"""["']mysql\w*["'],[^\]]{0,300}?["'](?-i:-p)(?P<bare>[^\s"']{1,200})"""),
    (("bearer",), r"\bbearer +(?P<bare>[\w.~+/=-]{16,2000})"),
    (("hook",), r"(?:/webhook/send\?key=|/bot/v2/hook/)(?P<bare>[\w-]{1,200})"),
    (("ltai", "akia"), r"\b(?P<bare>(?-i:LTAI[0-9A-Za-z]{12,40}|AKIA[0-9A-Z]{16}))\b"),
    (("ltai",), rf"""\bLTAI\w{{12,40}}["']\s*,\s*{_QUOTED}"""),
    (("private key",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<bare>[^-]{1,10000})"),
    *(((name,), _command(name, flag)) for name, flag in _COMMAND_FLAGS.items()),
    *(((name,), _call(name, place)) for name, places in _CALL_PLACES.items() for place in places),
]
"""Secrets that are known by their place or their own look, each after the words in lower case
of which a text must hold one."""
SHAPE_HINT = re.compile("|".join(re.escape(hint) for hints, _ in SHAPES for hint in hints))
"""A quick test: a text in lower case without this has none of the `SHAPES`."""
