"""Reads text logs: web servers' access logs, logfmt, and any other through the user's pattern."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from truerate.data.files.lines import Skips, chunks, split_lines
from truerate.data.files.reading import Content, Reading
from truerate.data.source import MAX_COLUMNS
from truerate.errors import InputError, first_line
from truerate.threads import spread, workers

_CELLS_A_CHARACTER = 4
"""The most table cells for each character of text, so that rare keys cannot fill the memory."""
_CELLS_ALWAYS_ALLOWED = 20_000_000
"""A table of up to this many cells fits in memory, however sparse it is."""

_QUOTED = r'(?:[^"\\]|\\.)*'
_TIME = r" \[(?P<time>[^\[\]]+)\]"
_RESPONSE = (
    r" (?P<status>[0-9]{1,3}|-) (?P<bytes>[0-9]+|-)"
    rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})")?(?: (?P<extra>.*))?$'
)
# A virtual host may come first, and the proxies that forwarded a request after its client.
_ORIGIN = r'^(?:(?P<host>[^ ,]+) )??"?(?P<client>[^ ,"]+)(?: ?, ?[^ ,]+)*"?'
_ANY_REQUEST = rf'{_TIME} "(?P<request>.*?)"{_RESPONSE}'
_ACCESS_PATTERNS = (
    # The plain form never has to back up, which is several times faster.
    rf'^(?P<client>[^ ,"]+) [^ ]+ (?P<user>[^ ]+){_TIME} "(?P<request>{_QUOTED})"{_RESPONSE}',
    # After an identity of "-", which is all but universal, the user's name may hold spaces.
    rf"{_ORIGIN} - (?P<user>-|(?:[^-]|-[^ ]).*?){_ANY_REQUEST}",
    rf"{_ORIGIN} [^ ]+ (?P<user>[^ ]+){_ANY_REQUEST}",
)
"""The forms of an access log's line. The first that matches counts."""
_ACCESS = "|".join(re.sub(r"\?P<\w+>", "?:", pattern) for pattern in _ACCESS_PATTERNS)
_PAIR = rf'[^\s="]+=(?:"{_QUOTED}"|[^\s"]*)'
LOGFMT = rf'^\s*{_PAIR}(?:\s+(?:{_PAIR}|[^\s="]+))*\s+{_PAIR}(?:\s+[^\s="]+)*\s*$'
_MIN_ACCESS_SHARE, _MIN_LOGFMT_SHARE = 0.2, 0.4
"""The share of the first lines that must match. It is low, as logs mix in other lines."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame] | None:
    """The rows in chunks; None if no pattern was given and the text is no known kind of log."""
    texts = (text for text, _ in chunks(content.blocks()))
    if (pattern := reading.options.pattern) is not None:
        return (read_pattern(text, pattern, reading.skips) for text in texts)
    if share_matching(content.head, _ACCESS) > _MIN_ACCESS_SHARE:
        return (read_access_log(text, reading.skips) for text in texts)
    if share_matching(content.head, LOGFMT) > _MIN_LOGFMT_SHARE:
        return (read_logfmt(text, reading.skips) for text in texts)
    return None


def share_matching(head: list[str], pattern: str) -> float:
    """The share of these lines in which the regular expression is found."""
    return float(pl.Series(head, dtype=pl.String).str.contains(pattern).sum()) / max(len(head), 1)


def read_pattern(text: str, pattern: str, skips: Skips) -> pl.DataFrame:
    """One row for each matching line, with a column for each named group of the pattern."""
    try:
        names = list(re.compile(pattern).groupindex)
        pl.Series([""]).str.contains(pattern)
    except (re.error, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"the pattern cannot be used ({first_line(error)}); look-around and back-references are"
            " not supported"
        ) from error
    if not names:
        raise InputError(r"the pattern names no column; name each group, as in (?P<status>\d+)")
    lines = split_lines(text)
    frame = _groups(lines, pattern, names)
    parsed = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series() & (lines != "")
    skips.unparsed(lines, parsed, "matched by the pattern", text)
    return frame.filter(parsed)


def _groups(lines: pl.Series, pattern: str, names: Iterable[str]) -> pl.DataFrame:
    """Extracts the pattern's named groups from each line, on several threads."""
    size = -(-len(lines) // workers(20 * len(lines))) or 1
    parts = [lines.slice(start, size) for start in range(0, len(lines) or 1, size)]
    groups = pl.concat(
        spread(lambda part: part.str.extract_groups(pattern), parts, 20 * len(lines))
    )
    return pl.DataFrame([groups.struct.field(name) for name in names])


def read_access_log(text: str, skips: Skips) -> pl.DataFrame:
    """The common and combined formats of nginx and Apache. Further fields go into `extra`."""
    lines = split_lines(text)
    plain, *rarer = _ACCESS_PATTERNS
    frame = _groups(lines, plain, re.compile(plain).groupindex)
    frame = frame.with_columns(host=pl.lit(None, pl.String))
    for pattern in rarer:
        if len(others := frame["time"].is_null().arg_true()):
            found = _groups(lines.gather(others), pattern, frame.columns)
            frame = pl.DataFrame([column.scatter(others, found[column.name]) for column in frame])
    skips.unparsed(lines, frame["time"].is_not_null(), "access-log lines", text)
    frame = frame.drop_nulls("time")
    method, target = (pl.col("request").str.splitn(" ", 2).struct[at] for at in range(2))
    # A malformed request, such as a TLS handshake on a plain port, has no method or path.
    is_request = method.str.contains(r"^[A-Za-z][A-Za-z_-]*$")
    frame = frame.with_columns(target=pl.when(is_request).then(target))
    target = pl.col("target")
    protocol: Any = pl.when(target.str.tail(9).str.starts_with(" HTTP/")).then(target.str.tail(8))
    protocol = protocol.when(target.str.tail(7).str.starts_with(" HTTP/")).then(target.str.tail(6))
    path = target.str.strip_suffix((" " + protocol).fill_null(""))
    frame = frame.select(
        "time",
        pl.col("host", "client", "user").replace(["-", '""'], None),
        pl.when(target.is_not_null()).then(method).alias("method"),
        path.str.splitn("?", 2).struct[0].alias("path"),
        protocol.alias("protocol"),
        # With its leading zeros, a status of 000 would make the column one of codes.
        pl.col("status").cast(pl.Int64, strict=False).cast(pl.String),
        pl.col("bytes").replace("-", "0"),
        pl.col("referrer", "agent", "extra").replace("-", None),
    )
    optional = ("host", "user", "referrer", "agent", "extra")
    return frame.drop(
        column.name
        for column in frame
        if column.name in optional and column.null_count() == len(column)
    )


def read_logfmt(text: str, skips: Skips) -> pl.DataFrame:
    """One row for each line of key=value pairs. If a line repeats a key, the last value counts."""
    lines = split_lines(text)
    parsed = lines.str.contains(rf'^\s*(?:{_PAIR}|[^\s="]+)(?:\s+(?:{_PAIR}|[^\s="]+))*\s*$')
    parsed &= lines.str.contains(r'^\s*[^\s="]+=')
    skips.unparsed(lines, parsed, "logfmt", text)
    pair, value = pl.col("line").str.splitn("=", 2).struct, pl.col("value")
    unquoted = value.str.slice(1, value.str.len_chars() - 2).str.replace_all(r'\\(["\\])', "${1}")
    pairs = (
        lines.filter(parsed)
        .str.extract_all(rf'{_PAIR}|[^\s="]+')
        .to_frame()
        .with_row_index("row")
        .explode("line")
        # A key by itself is a flag that is set.
        .select("row", key=pair[0], value=pair[1].fill_null("true"))
        .with_columns(value=pl.when(value.str.starts_with('"')).then(unquoted).otherwise(value))
    )
    check_keys(pairs["key"].n_unique(), len(lines), len(text))
    blank = pl.Series([None], dtype=pl.String).new_from_index(0, int(parsed.sum()))
    return pl.DataFrame(
        [
            blank.clone().scatter(last["row"], last["value"]).alias(str(key))
            for (key,), of_key in pairs.partition_by("key", as_dict=True).items()
            for last in [of_key.filter(of_key["row"].is_last_distinct())]
        ]
    )


def check_keys(keys: int, rows: int = 0, characters: int = 0) -> None:
    """Raises if a column for each key would make a table too wide, or far larger than its text."""
    if keys > MAX_COLUMNS or keys * rows > max(
        _CELLS_A_CHARACTER * characters, _CELLS_ALWAYS_ALLOWED
    ):
        raise InputError(
            f"it has over {keys - 1:,} different keys, and the limit is {MAX_COLUMNS:,} or"
            f" {_CELLS_A_CHARACTER} for each character of an average line; ids may have been"
            " used as keys"
        )
