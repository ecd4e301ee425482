"""What is an error in every dialect, whether or not sqlglot's lenient parser lets it pass."""

import difflib
import re
from itertools import pairwise, takewhile

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from toolkit.sql.dialects import DialectRules
from toolkit.sql.errors import Failed
from toolkit.sql.parse.grammar import outermost

_COMMON_OPENERS = ["select", "insert", "create", "drop", "alter", "with", "truncate", "set", "use"]
_OPENERS = re.compile(
    "abort|add|alias|alter|analy[sz]e|begin|cache|call|check|checkpoint|clear|clone|close|cluster"
    "|comment|commit|copy|cost|count|create|deallocate|declare|delete|delimiter|desc|describe|dfs"
    "|discard|do|drop|else|end|exec|execute|exit|explain|export|fetch|flush|for|from|function|grant"
    "|if|import|insert|install|jar|kill|list|load|lock|loop|map|merge|msck|optimize|pai|prepare"
    "|purge|quit|read|reduce|refresh|reindex|release|reload|remove|rename|repair|replace|reset"
    "|restore|revoke|rollback|savepoint|select|set|setproject|show|source|start|table|truncate"
    "|tunnel|uncache|unload|unlock|unset|update|upsert|use|vacuum|values|while|whoami|with"
)
_FULL_WIDTH = re.compile("[，；（）‘’“”]")
_CLAUSES = {
    TokenType.FROM,
    TokenType.WHERE,
    TokenType.GROUP_BY,
    TokenType.HAVING,
    TokenType.ORDER_BY,
}
_NEED_OPERAND = _CLAUSES | {
    TokenType.COMMA,
    TokenType.AND,
    TokenType.OR,
    TokenType.EQ,
    TokenType.NEQ,
    TokenType.LTE,
    TokenType.GTE,
    TokenType.PLUS,
    TokenType.DASH,
    TokenType.SLASH,
    TokenType.ON,
    TokenType.WHEN,
    TokenType.THEN,
    TokenType.PARTITION_BY,
}
_NO_OPERAND = _CLAUSES | {
    TokenType.COMMA,
    TokenType.AND,
    TokenType.OR,
    TokenType.R_PAREN,
    TokenType.THEN,
    TokenType.WHEN,
    TokenType.EQ,
}
_NO_ENDING = _NEED_OPERAND | {TokenType.SELECT, TokenType.GT, TokenType.LT, TokenType.ALIAS}
_MAY_MEET = {
    (TokenType.ON, TokenType.R_PAREN),  # an option's value
    (TokenType.ON, TokenType.COMMA),
}
_NEVER_MEET = {
    (TokenType.L_PAREN, TokenType.COMMA),
    (TokenType.LT, TokenType.COMMA),
    (TokenType.COMMA, TokenType.GT),
    (TokenType.COMMA, TokenType.UNION),
    (TokenType.COMMA, TokenType.PARTITION_BY),
    (TokenType.NUMBER, TokenType.NUMBER),
    (TokenType.L_PAREN, TokenType.EQ),
    (TokenType.DOT, TokenType.EQ),
    (TokenType.NOT, TokenType.IS),
    (TokenType.ALIAS, TokenType.R_PAREN),
    (TokenType.COMMA, TokenType.ALIAS),
    (TokenType.WITH, TokenType.ALIAS),
    (TokenType.ALL, TokenType.UNION),
    (TokenType.DISTINCT, TokenType.COMMA),
    (TokenType.DOT, TokenType.COMMA),
    (TokenType.DOT, TokenType.DOT),
}
_CLOSED_BY = {
    TokenType.CASE: TokenType.END,
    TokenType.WHEN: TokenType.THEN,
    TokenType.BETWEEN: TokenType.AND,
}
_TOO_LATE_FOR = {
    TokenType.END: {TokenType.WHERE, TokenType.GROUP_BY},
    TokenType.THEN: {TokenType.WHEN, TokenType.ELSE},
    TokenType.AND: {TokenType.OR, TokenType.THEN},
}


def check_tokens(tokens: list[Token], rules: DialectRules) -> None:
    if rules.full_width_punctuation != "name":
        _check_punctuation(tokens)
    _check_opener(tokens[0])
    _check_brackets(tokens)
    for left, right in pairwise(tokens):
        kinds = left.token_type, right.token_type
        no_columns = kinds[0] == TokenType.SELECT and not rules.empty_select_list
        lacks_operand = (kinds[0] in _NEED_OPERAND or no_columns) and kinds[1] in _NO_OPERAND
        lacks_alias = kinds == (TokenType.ALIAS, TokenType.COMMA) and not rules.as_is_a_name
        if (lacks_operand and kinds not in _MAY_MEET) or kinds in _NEVER_MEET or lacks_alias:
            raise Failed(
                "sql-syntax",
                "syntax error: something is missing between {left!r} and {right!r}",
                left=left.text,
                right=right.text,
                at=left,
            )
    if not rules.runs_as_written:
        _check_pairs(tokens)
        _check_stray_words(tokens)
    last = tokens[-1]
    is_alter = tokens[0].token_type == TokenType.ALTER
    if last.token_type in _NO_ENDING and not (is_alter and last.token_type == TokenType.ON):
        raise Failed(
            "sql-syntax",
            "syntax error: the statement ends after {word!r}",
            word=last.text,
            at=last,
        )


def check_tree(tree: exp.Expr, rules: DialectRules) -> None:
    if rules.runs_as_written:
        return
    if isinstance(tree, exp.Insert) and not any(
        map(tree.args.get, ("expression", "default", "source"))
    ):
        raise Failed("sql-syntax", "syntax error: the INSERT has no query", at=tree)
    if isinstance(tree, exp.Create) and isinstance(tree.this, exp.Schema) and not tree.expression:
        for item in tree.this.expressions:
            if isinstance(item, exp.Identifier) and tree.kind == "TABLE":
                raise Failed(
                    "sql-syntax",
                    "syntax error: the column {column} has no type",
                    column=item.name,
                    at=item,
                )


def check_joins(nodes: list[exp.Expr]) -> None:
    for node in nodes:
        if type(node) is exp.Join and node.kind == "OUTER" and not node.side:
            raise Failed(
                "sql-syntax", "syntax error: OUTER JOIN needs LEFT, RIGHT or FULL", at=node
            )


def _check_pairs(tokens: list[Token]) -> None:
    """Each CASE has its END, each WHEN its THEN, and each BETWEEN its AND, in the same brackets."""
    waiting: list[Token] = []
    for before, token in pairwise(tokens):
        kind = token.token_type
        if before.token_type == TokenType.DOT:  # a column of that name
            continue
        wanted = _CLOSED_BY.get(waiting[-1].token_type) if waiting else None
        if kind == wanted:
            waiting.pop()
        elif wanted and (kind == TokenType.R_PAREN or kind in _TOO_LATE_FOR[wanted]):
            break
        elif kind in _CLOSED_BY or kind == TokenType.L_PAREN:
            waiting.append(token)
        elif kind == TokenType.R_PAREN and waiting:
            waiting.pop()
    if waiting and waiting[-1].token_type in _CLOSED_BY:
        raise Failed(
            "sql-syntax",
            "syntax error: this {word} has no {closer}",
            word=waiting[-1].text.upper(),
            closer=_CLOSED_BY[waiting[-1].token_type].name,
            at=waiting[-1],
        )


def _check_stray_words(tokens: list[Token]) -> None:
    if tokens[0].token_type == TokenType.CREATE:
        clauses = takewhile(lambda pair: pair[1].token_type != TokenType.ALIAS, outermost(tokens))
        for (_, token), (_, after) in pairwise(clauses):
            is_clause = after.text.upper() in ("(", "LIFECYCLE", "STORED", "LOCATION")
            if token.token_type == TokenType.COMMA and is_clause:
                raise Failed(
                    "sql-syntax",
                    "syntax error: the ',' before {word!r} is one too many",
                    word=after.text,
                    at=token,
                )
    elif tokens[0].token_type in (TokenType.SELECT, TokenType.INSERT, TokenType.WITH):
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            is_name = before.token_type in (TokenType.VAR, TokenType.IDENTIFIER)
            if is_name and (token.token_type, after.token_type) == (TokenType.NOT, TokenType.NULL):
                raise Failed("sql-syntax", "syntax error: is IS missing before NOT?", at=token)


def _check_opener(first: Token) -> None:
    word = first.text.lower().partition(" ")[0]
    if first.token_type == TokenType.IDENTIFIER and word.startswith("`"):
        raise Failed("sql-syntax", "syntax error: remove the lines of ``` around the SQL", at=first)
    if not word.isalnum() or _OPENERS.fullmatch(word):
        return
    if close := difflib.get_close_matches(word, _COMMON_OPENERS, n=1, cutoff=0.75):
        raise Failed(
            "sql-syntax",
            "syntax error: no statement begins with {word!r}; did you mean {keyword}?",
            word=first.text,
            keyword=close[0].upper(),
            at=first,
        )
    raise Failed(
        "sql-syntax", "syntax error: no statement begins with {word!r}", word=first.text, at=first
    )


def _check_punctuation(tokens: list[Token]) -> None:
    for token in tokens:
        if token.token_type == TokenType.VAR and (mark := _FULL_WIDTH.search(token.text)):
            raise Failed(
                "sql-syntax",
                "syntax error: {mark} is full-width punctuation",
                mark=mark[0],
                at=token,
            )


def _check_brackets(tokens: list[Token]) -> None:
    opened = []
    for token in tokens:
        if token.token_type == TokenType.L_PAREN:
            opened.append(token)
        elif token.token_type == TokenType.R_PAREN:
            if not opened:
                raise Failed("sql-syntax", "syntax error: this ')' closes nothing", at=token)
            opened.pop()
    if opened:
        raise Failed("sql-syntax", "syntax error: this '(' is never closed", at=opened[-1])
