"""What a column's name suggests that it holds."""

import re

TIME_NAME = re.compile(r"time|date|epoch|(^|[\W_])(ts|at|ns)$", re.IGNORECASE)
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|rownames?|serial))$|[a-z]I[dD]$")

_DURATION_NAME = re.compile(
    r"duration|elapsed|latency|timeout|delay|\b(took|ttl|rtt|wait|interval|spent|taken|lap)\b"
    r"|\b(response|resp|run|up|down|life|lead|cycle|cpu|wall|user|sys|system|total|idle|busy|load"
    r"|exec|execution|processing|service|handle|handling|hold|queue|query|render|build|travel"
    r"|waiting|compute|gc|avg|mean) ?time\b"
)
_MOMENT_NAME = re.compile(
    r"(time|stamp|(?<!up)(?<!candi)date|\b(ts|t|dt|at|on|day|when|epoch|unix|created|updated"
    r"|modified|start|started|end|ended|finished|expires|expiry|seen|born|dob|datum|fecha))$"
    r"|^(date|time|timestamp|ts) (of|created|updated|modified|local|start|end)\b"
)
_TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), "ms"),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), "us"),
    **dict.fromkeys(("ns", "nano", "nanos", "nanoseconds"), "ns"),
}
_VERSION_NAME = re.compile(
    r"\b(version|ver|release|revision|firmware|fw|sdk)( (name|number|no))?$"
    r"|^(os|kernel|python|api)$"
)


def name_words(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> name_words("createdAt"), name_words("UPDATE_COUNT")
    (['created', 'at'], ['update', 'count'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_a_duration(name: str) -> bool:
    """Whether the name is that of a length of time, as `response_time` is."""
    return bool(_DURATION_NAME.search(" ".join(name_words(name))))


def names_a_moment(name: str) -> bool:
    """Whether the name is that of a point in time.

    >>> [names_a_moment(name) for name in ("createdAt", "ts_ms", "response_time", "date_id")]
    [True, True, False, False]
    """
    words = [word for word in name_words(name) if word not in _TIME_UNITS and word != "utc"]
    return bool(_MOMENT_NAME.search(" ".join(words))) and not names_a_duration(name)


def named_time_unit(name: str) -> str | None:
    """The unit that ends the name: "s", "ms", "us", "ns" or None."""
    return _TIME_UNITS.get("".join(name_words(name)[-1:]))


def names_a_version(name: str) -> bool:
    """Whether the name is that of a version, as `sdk` and `appVersion` are."""
    return bool(_VERSION_NAME.search(" ".join(name_words(name))))
