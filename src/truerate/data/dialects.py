"""Translates the conditions that truerate writes from DuckDB's SQL to other dialects."""

from typing import Any, Literal

from truerate.errors import InputError

Dialect = Literal["duckdb", "spark", "postgres"]

_FUNCTIONS = {
    "spark": {
        # Spark's dayname gives "Mon", and its day names are English whatever the locale.
        "dayname": "date_format(:a, 'EEEE')",
        "hour": "hour(:a)",
        "epoch": "CAST(:a AS DECIMAL(38, 6))",
        # By way of the microseconds since 1970, so that the session's zone plays no part.
        "timezone": "convert_timezone('UTC', :a, CAST('1970-01-01' AS TIMESTAMP_NTZ)"
        " + unix_micros(:b) * make_dt_interval(0, 0, 0, 0.000001))",
    },
    "postgres": {
        "dayname": "to_char(:a, 'FMDay')",
        "hour": "date_part('hour', :a)",
        "epoch": "date_part('epoch', :a)",
        "timezone": "timezone(:a, :b)",
    },
}
"""What sqlglot leaves untranslated, or gives another meaning. `:a` and `:b` are the arguments."""


def translated(condition: str, dialect: str) -> str:
    """
    >>> translated('''"path" = '/Login' COLLATE C AND hour("at") >= 22''', "spark")
    "`path` = '/Login' AND HOUR(`at`) >= 22"
    """
    if dialect not in _FUNCTIONS:
        raise InputError(f'dialect must be "duckdb", "spark" or "postgres"; got {dialect!r}')
    import sqlglot

    try:
        tree = sqlglot.parse_one(condition, read="duckdb")
        for node in reversed(list(tree.walk())):
            if (new := _translated_node(node, dialect)) is not node:
                node.replace(new)
        text: str = tree.sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.errors.SqlglotError as error:
        raise InputError(f'"{condition}" has no translation to {dialect}; use mask') from error
    if dialect == "spark" and "${" in text:
        raise InputError(f'Spark would take the "${{" in "{condition}" for a variable; use mask')
    return text


def _translated_node(node: Any, dialect: str) -> Any:
    from sqlglot import exp, parse_one

    if isinstance(node, exp.Collate):
        return node.this
    if isinstance(node, exp.Anonymous):
        name, arguments = node.name.lower(), node.expressions
    else:
        names = {exp.Dayname: "dayname", exp.Hour: "hour", exp.TimeToUnix: "epoch"}
        name, arguments = names.get(type(node), ""), [node.this]
    if name not in _FUNCTIONS[dialect]:
        return node
    if (name, dialect) == ("timezone", "postgres") and arguments[0].name[0] in "+-":
        # PostgreSQL counts an offset that is given as text westwards.
        arguments = [exp.cast(arguments[0], "INTERVAL"), arguments[1]]
    template = parse_one(_FUNCTIONS[dialect][name], read=dialect)
    return exp.replace_placeholders(template, **dict(zip("ab", arguments, strict=False)))
