"""Text logs: access logs, logfmt, and any other through a pattern."""

import re

import polars as pl

from truerate.errors import InputError, first_line
from truerate.files.lines import Skips, split_lines
from truerate.threads import spread, workers

MAX_KEYS = 5000

_QUOTED = r'(?:[^"\\]|\\.)*'
ACCESS = (
    r"^(?:(?P<host>[^ ]+) )?(?P<client>[^ ]+) [^ ]+ (?P<user>[^ ]+) \[(?P<time>[^\]]+)\]"
    rf' "(?P<request>{_QUOTED})" (?P<status>[0-9]{{3}}) (?P<bytes>[0-9]+|-)'
    rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})")?(?: (?P<extra>.*))?$'
)
_PAIR = rf'[^\s="]+=(?:"{_QUOTED}"|[^\s"]*)'
LOGFMT = rf'^\s*{_PAIR}(?:\s+(?:{_PAIR}|[^\s="]+))*\s+{_PAIR}(?:\s+[^\s="]+)*\s*$'


def share_matching(head: list[str], pattern: str) -> float:
    return float(pl.Series(head, dtype=pl.String).str.contains(pattern).sum()) / max(len(head), 1)


def read_pattern(
    text: str, pattern: str, skips: Skips, kind: str = "matched by the pattern"
) -> pl.DataFrame:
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
    size = -(-len(lines) // workers(20 * len(lines)))
    parts = [lines.slice(start, size) for start in range(0, len(lines), size)]
    groups = pl.concat(spread(lambda own: own.str.extract_groups(pattern), parts, 20 * len(lines)))
    frame = pl.DataFrame([groups.struct.field(name) for name in names])
    parsed = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series() & (lines != "")
    skips.unparsed(lines, parsed, kind, text)
    return frame.filter(parsed)


def read_access_log(text: str, with_host: bool, skips: Skips) -> pl.DataFrame:
    """The common and combined formats of nginx and Apache. Further fields go into `extra`."""
    # Without the optional host the pattern never has to back up, which is several times faster.
    pattern = ACCESS if with_host else ACCESS.replace("(?:(?P<host>[^ ]+) )?", "")
    frame = read_pattern(text, pattern, skips, "access-log lines")
    request = pl.col("request").str.splitn(" ", 3).struct
    proper = request[1].is_not_null()
    frame = frame.select(
        "time",
        pl.col(["host"] * with_host + ["client", "user"]).replace("-", None),
        pl.when(proper).then(request[0]).alias("method"),
        request[1].str.splitn("?", 2).struct[0].alias("path"),
        request[2].alias("protocol"),
        "status",
        pl.col("bytes").replace("-", "0"),
        pl.col("referrer", "agent", "extra").replace("-", None),
    )
    optional = ("host", "user", "referrer", "agent", "extra")
    return frame.drop(
        own.name for own in frame if own.name in optional and own.null_count() == len(own)
    )


def read_logfmt(text: str, skips: Skips) -> pl.DataFrame:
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
    check_keys(pairs["key"].n_unique())
    blank = pl.Series([None], dtype=pl.String).new_from_index(0, int(parsed.sum()))
    return pl.DataFrame(
        [
            blank.clone().scatter(last["row"], last["value"]).alias(str(key))
            for (key,), own in pairs.partition_by("key", as_dict=True).items()
            for last in [own.filter(own["row"].is_last_distinct())]
        ]
    )


def check_keys(keys: int) -> None:
    if keys > MAX_KEYS:
        raise InputError(f"it has over {MAX_KEYS:,} different keys; ids may have been used as keys")
