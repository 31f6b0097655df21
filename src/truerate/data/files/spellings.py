"""The ways in which files spell booleans, numbers, dates and times, as patterns and formats."""

from dataclasses import dataclass

BOOLEANS = (("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"))
"""Pairs of (true, false), in lower case."""

CODE = r"^[+-]?0\d|^\+\d{9}|^\d+E\d+$"
"""Matches text that parses as a number, but is a postcode, a phone number or a lot number."""
ADDRESS = r"^(\d{1,3}\.){3}\d{1,3}$"
"""Matches an IPv4 address, whose dots could be taken for thousands separators."""
CODE_NAME = r"(?i)(^|[\W_])(version|release|phone|ip)$"
"""Matches the names of columns that stay text even if they look like numbers."""

CURRENCY = r"[$€£¥₹]"
_SPACES = "[ \u00a0\u202f'’]"


@dataclass(frozen=True)
class NumberFormat:
    decimal: str
    """The name of its decimal mark."""
    pattern: str
    """Matches a number without its sign, currency and percent sign."""
    thousands: str
    """Matches its thousands separator."""


NUMBERS = (
    NumberFormat(
        "point",
        rf"(\d+|[1-9]\d{{0,2}}((,\d{{2,3}})*,\d{{3}}|({_SPACES}\d{{3}})+))?(\.\d*)?([eE][+-]?\d+)?",
        rf",|{_SPACES}",
    ),
    NumberFormat(
        "comma",
        rf"(\d+|[1-9]\d{{0,2}}((\.\d{{3}})+|({_SPACES}\d{{3}})+))?(,\d+)?([eE][+-]?\d+)?",
        rf"\.|{_SPACES}",
    ),
)


@dataclass(frozen=True)
class DateFormat:
    """A regular expression that recognises a date, and the strptime format that parses it."""

    pattern: str
    format: str
    order: str | None = None
    """Which part comes first, where the same text can be read in several ways."""
    on_request: bool = False
    """Whether it is tried only if the user names its order."""


_DAY, _YEAR, _MONTH = r"\d{1,2}", r"\d{4}", "[A-Za-z]{3,9}"
_YEARS = ((_YEAR, "%Y"), (r"\d\d", "%y"))
_ORDERS = (("day-first", "%d", "%m"), ("month-first", "%m", "%d"))
SHORT_DOTTED = r"\d\d\.\d\d\.\d\d"
"""Matches 01.02.03, which may be a date, a version or a code."""

DATES = (
    *(DateFormat(f"{_YEAR}[{s}]{_DAY}[{s}]{_DAY}", f"%Y{s}%m{s}%d") for s in "-/."),
    *(
        DateFormat(f"{_DAY}[{s}]{_DAY}[{s}]{year}", f"{first}{s}{second}{s}{code}", order)
        for s in "/-"
        for year, code in _YEARS
        for order, first, second in _ORDERS
    ),
    # With dots and a short year, each part must have two digits: 1.2.10 is a version.
    *(
        DateFormat(pattern, f"{first}.{second}.{code}", order)
        for pattern, code in ((rf"{_DAY}\.{_DAY}\.{_YEAR}", "%Y"), (SHORT_DOTTED, "%y"))
        for order, first, second in _ORDERS
    ),
    DateFormat(rf"\d\d-{_DAY}-{_DAY}", "%y-%m-%d", "year-first"),
    DateFormat(rf"\d\d/{_DAY}/{_DAY}", "%y/%m/%d", "year-first", on_request=True),
    DateFormat(SHORT_DOTTED, "%y.%m.%d", "year-first", on_request=True),
    *(
        DateFormat(rf"\d\d[{s}]{_MONTH}[{s}]{_DAY}", f"%y{s}%B{s}%d", "year-first", True)
        for s in " -/"
    ),
    *(
        DateFormat(f"{_DAY}[{s}]{_MONTH}[{s}]{year}", f"%d{s}%B{s}{code}")
        for s in " -/"
        for year, code in _YEARS
    ),
    *(DateFormat(f"{_MONTH} {_DAY}{s} {_YEAR}", f"%B %d{s} %Y") for s in (",", "")),
)

SERIAL_DAYS = (36_526, 54_789)
"""The years 2000 to 2049 as a spreadsheet numbers their days."""

WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AaPp][Mm])?"
BEFORE_CLOCK = r"(?:[Tt]|:|,? +)"
ZONE = r"[Zz]|UTC|GMT|[+-]\d\d(?::?\d\d)?"
AFTER_ZONE = r"(?: (?:[A-Z][A-Za-z]{2,4}|[+-]\d{2,4}))?(?: m=[+-][\d.]+)?"
"""Go follows the offset with the zone's name, and with a reading of its monotonic clock."""
CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
