"""A script's statements."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from weakref import WeakValueDictionary

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from toolkit.sql.dialects import DialectRules
from toolkit.sql.errors import Failed, Unchecked
from toolkit.sql.parse.grammar import QUOTED_OR_COMMENT, grammar, outermost, parse_tokens
from toolkit.sql.parse.repairs import STARTERS, Diagnosis, diagnose
from toolkit.sql.parse.syntax_errors import check_joins, check_tokens, check_tree

MAX_SCRIPT_CHARACTERS = 2_000_000  # MaxCompute's own limit for a statement

_FULL_WIDTH = {"，": ",", "；": ";", "（": "(", "）": ")"}
_FULL_WIDTH_MARK = re.compile(rf"{QUOTED_OR_COMMENT}|[{''.join(_FULL_WIDTH)}]", re.DOTALL)
_OPEN_QUOTE = re.compile(rf"""{QUOTED_OR_COMMENT}|(['"`])""", re.DOTALL)
_PIECE = re.compile(rf"{QUOTED_OR_COMMENT}|\s+", re.DOTALL)


@dataclass
class ParsedStatement:
    """One statement of a script."""

    tokens: list[Token]
    script: str
    rules: DialectRules
    hints: list[str] = field(default_factory=list)
    """The text of each `/*+ ... */`."""
    is_repair: bool = False
    """It stands for a statement with a syntax error, which is reported already."""
    _passed_checks: bool = field(default=False, init=False, compare=False)

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @property
    def text(self) -> str:
        return self.script[self.tokens[0].start : self.tokens[-1].end + 1]

    @property
    def words(self) -> str:
        """Its text without comments, and with a space for each line break outside quotes."""
        return _PIECE.sub(lambda piece: piece[0] if piece[0][0] in "'\"`" else " ", self.text)

    @property
    def opener(self) -> str:
        return self.tokens[0].text.lower().partition(" ")[0]

    @property
    def setting(self) -> tuple[str, str] | None:
        """The key and value of a SET line, in lower case."""
        if self.opener != "set":
            return None
        assignment = self.text[3:].strip().lower()
        key, *value = re.split(r"\s*=\s*|\s+to\s+|(?<=time zone)\s+", assignment, maxsplit=1)
        return key, "".join(value).strip("'\"")

    @property
    def variable(self) -> str | None:
        """The name that `@a := SELECT ...` gives to its query."""
        assigns = len(self.tokens) > 2 and self.tokens[1].token_type == TokenType.COLON_EQ
        return self.opener if assigns and self.opener.startswith("@") else None

    @property
    def trees(self) -> list[exp.Expr]:
        """The parsed statement; for a multi-insert, one ordinary INSERT for each branch."""
        if isinstance(self._parsed, Diagnosis):
            raise self._parsed.error
        return self._parsed

    @cached_property
    def _parsed(self) -> list[exp.Expr] | Diagnosis:
        tokens = self._query_tokens() if self.variable else self.tokens
        try:
            trees = parse_tokens(tokens, self.script, self.rules.grammar)
        except ParseError as error:
            return diagnose(tokens, self.script, self.rules, error)
        except Exception:  # too deep for the stack, or a bug in the parser
            doubt = Unchecked("unreadable-statement", "this statement cannot be parsed offline")
            return Diagnosis([], doubt)
        if trees and isinstance(trees[0], exp.Command) and self.opener in ("create", "drop"):
            found = diagnose(tokens, self.script, self.rules, self._error_in_query())
            return found if isinstance(found.error, Failed) else trees
        return trees

    def _error_in_query(self) -> ParseError | None:
        """Of a CREATE ... AS, on which the parser gives up without naming a place."""
        for index, token in outermost(self.tokens):
            starts = token.token_type in (TokenType.SELECT, TokenType.WITH)
            if starts and self.tokens[index - 1].token_type == TokenType.ALIAS:
                try:
                    parse_tokens(self.tokens[index:], self.script, self.rules.grammar)
                except ParseError as error:
                    return error
        return None

    def repaired(self) -> list["ParsedStatement"]:
        """What its author probably meant, if it has a syntax error: its tables can be compiled."""
        meant = self._parsed.statements if isinstance(self._parsed, Diagnosis) else [self.tokens]
        return [replace(self, tokens=tokens, is_repair=True) for tokens in meant]

    def _query_tokens(self) -> list[Token]:
        cached = [token.text.upper() for token in self.tokens[2:4]] == ["CACHE", "ON"]
        return self.tokens[4:] if cached else self.tokens[2:]

    def readable_trees(self) -> list[exp.Expr]:
        return [] if self.setting or isinstance(self._parsed, Diagnosis) else self._parsed

    @cached_property
    def nodes(self) -> list[exp.Expr]:
        """All those of its readable trees."""
        return [node for tree in self.readable_trees() for node in tree.walk()]

    def check_syntax(self) -> None:
        """Raise what is surely an error, and the parser lets pass, such as a comma before FROM."""
        if self.is_repair or self._passed_checks:
            return
        check_tokens(self.tokens, self.rules)
        for tree in self.readable_trees():
            check_tree(tree, self.rules)
        check_joins(self.nodes)
        self._passed_checks = True

    def syntax_error(self) -> Failed | None:
        """Its first sure syntax error."""
        if self.setting:
            return None
        try:
            self.check_syntax()
        except Failed as error:
            return error
        found = self._parsed.error if isinstance(self._parsed, Diagnosis) else None
        return found if isinstance(found, Failed) else None

    def check_alone(self) -> None:
        """Before it is skipped unparsed: a forgotten semicolon must not hide the next statement."""
        for before, token in pairwise(self.tokens):
            if token.line > before.line and token.token_type in STARTERS:
                raise Unchecked(
                    "no-semicolon",
                    "{word} with no semicolon before it cannot be checked offline",
                    word=token.text,
                    at=token,
                )
        is_command = self.tokens[0].token_type in (TokenType.COMMAND, TokenType.SHOW)
        if is_command and "\n" in self.tokens[-1].text.strip():
            raise Unchecked(
                "no-semicolon-on-line",
                "{word} with no semicolon on its line cannot be checked offline",
                word=self.tokens[0].text,
            )


class _ParsedScript(list[ParsedStatement]):
    """A list that can be held weakly."""


_in_use: WeakValueDictionary[tuple[str, str], _ParsedScript] = WeakValueDictionary()


def split(script: str, rules: DialectRules) -> list[ParsedStatement]:
    """The statements up to the end of the script, or up to its QUIT.

    While one caller holds the list, others get the same one. So nobody may change it or its trees.
    """
    if (statements := _in_use.get((script, rules.name))) is None:
        statements = _in_use[script, rules.name] = _ParsedScript(_split(script, rules))
    return statements


def _split(script: str, rules: DialectRules) -> list[ParsedStatement]:
    if len(script) > MAX_SCRIPT_CHARACTERS:
        raise Unchecked(
            "script-too-long",
            "a script of more than {limit:,} characters cannot be checked offline",
            limit=MAX_SCRIPT_CHARACTERS,
        )
    if "\ufeff" in script:  # files that were joined have one at each seam
        script = re.sub("(?<=[\n;])\ufeff", " ", script.removeprefix("\ufeff"))
    if rules.full_width_punctuation == "ascii" and any(mark in script for mark in _FULL_WIDTH):
        script = _FULL_WIDTH_MARK.sub(lambda piece: _FULL_WIDTH.get(piece[0], piece[0]), script)
    statements = [ParsedStatement([], script, rules)]
    for token in _tokenize(script, rules):
        tokens = statements[-1].tokens
        if token.token_type == TokenType.SEMICOLON:
            statements.append(ParsedStatement([], script, rules))
        elif token.token_type == TokenType.HINT:
            statements[-1].hints += token.comments
        elif rules.table_variables and tokens and _is_variable(tokens[-1], token):
            name = f"@{token.text}"
            tokens[-1] = Token(
                TokenType.VAR, name, token.line, token.col, token.start - 1, token.end
            )
        else:
            tokens.append(token)
        token.comments = []  # sqlglot takes directions from comments
    statements = [statement for statement in statements if statement.tokens]
    for count, statement in enumerate(statements, 1):
        if len(statement.tokens) == 1 and statement.opener in ("quit", "exit"):
            return statements[:count]
    return statements


def _is_variable(before: Token, token: Token) -> bool:
    is_sign = before.token_type == TokenType.PARAMETER and before.text == "@"
    return is_sign and token.start == before.end + 1 and token.text.replace("_", "a").isalnum()


def _tokenize(script: str, rules: DialectRules) -> list[Token]:
    try:
        return grammar(rules.grammar)[0].tokenize(script)
    except TokenError:
        opened = next((piece for piece in _OPEN_QUOTE.finditer(script) if piece[1]), None)
    if opened is None:
        raise Unchecked("unreadable-script", "this script cannot be parsed offline")
    start = opened.start()
    line = script.count("\n", 0, start) + 1
    column = start - script.rfind("\n", 0, start)
    raise Failed(
        "sql-syntax",
        "syntax error: the quote {mark} is never closed",
        mark=opened[1],
        at=Token(TokenType.QUOTE, opened[1], line, column, start, start),
    )
