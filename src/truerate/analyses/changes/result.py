"""The result of `find_changes`."""

import math
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import polars as pl

from truerate.measures.wording import Wording
from truerate.report.page import Curves, Detail, Page, Series
from truerate.report.view import Section, View, counted, number, p_value, rough_percent
from truerate.results.base import Record, Result, row_notes, skipped_notes
from truerate.results.definition import definition_words
from truerate.results.selection import Selection

_GLOSSARY = (
    (
        "Within like rows",
        "The part of the move that comes from like rows doing worse, or better, than before.",
    ),
    ("Mix", "The part that comes from more rows, or fewer, of a kind that always did badly."),
    (
        "Excess",
        "The failures, or the total, beyond what the segment's rows would have given earlier.",
    ),
    ("p", "The chance that wobble alone would show any change this strong."),
)
_KEYS = (
    "description",
    "sql",
    "start",
    "end",
    "rows",
    "before",
    "after",
    "excess",
    "new",
    "p_value",
)
_MOST_CHARTS = 5
_NEGLIGIBLE = 0.001
"""Of the overall value: a smaller part of a move is below the digits that are shown."""


@dataclass(frozen=True)
class Course:
    """A value over time, for a chart."""

    moments: list[Any]
    values: list[float]
    others: list[float]
    """Of all the other rows."""


@dataclass(frozen=True, kw_only=True)
class ChangedSegment(Record, Selection):
    """A part of the table whose own rate or mean changed."""

    description: str
    sql: str
    """A WHERE condition in DuckDB's dialect, without the time."""
    start: Any
    end: Any
    """The first moment at which it was over; None if it goes on."""
    rows: int
    """From `start` to `end`."""
    before: float
    """Its earlier value or, if it is `new`, that of like rows."""
    after: float
    excess: float
    """The failures, or the total, beyond what its rows would have given earlier, not counting the
    segments above it. Negative for an improvement."""
    new: bool
    """Whether it had almost no rows before, as with a new release or host."""
    p_value: float
    _course: Course


@dataclass(frozen=True)
class MixSegment(Record, Selection):
    """A part whose share of the rows changed, and moved the overall value with it."""

    description: str
    sql: str
    share_before: float
    share_after: float
    value: float
    """Its earlier rate or mean."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Changes(Result):
    """What changed. The fields that it shares are as in `Segments`."""

    measure: str
    definition: dict[str, str]
    time: str | None
    """The column that ordered the rows."""
    rows: int
    start: Any = None
    """When the change began, or the `since` that was given. None if no change was found, or there
    is no time."""
    end: Any = None
    """The first moment at which it was over; None if it goes on."""
    before: float
    after: float
    """With `before`: the whole table's value in the periods compared with, and from `start` to
    `end`."""
    mix_effect: float = 0.0
    rate_effect: float = 0.0
    """With `mix_effect`, it adds up to after − before."""
    everywhere: float | None = None
    """The ratio by which the rows outside the segments moved, if they did."""
    mix_changed: bool = False
    """Whether `mix_effect` is beyond wobble."""
    segments: list[ChangedSegment] = field(default_factory=list)
    """Those that got worse come first."""
    mix_segments: list[MixSegment] = field(default_factory=list)
    skipped: dict[str, str]
    left_out: int
    null_conditions: int
    _wording: Wording
    _allow_mix: bool
    _worse_everywhere: bool = False
    _course: Course | None = None

    @property
    def changed(self) -> bool:
        """Whether anything changed, for the worse or the better."""
        return bool(self.segments or self.everywhere is not None or self.mix_changed)

    @property
    def alarming(self) -> bool:
        """Whether anything got worse."""
        through_mix = (
            self.mix_changed
            and self.mix_effect > 0
            and self.after > self.before
            and not self._allow_mix
        )
        return (
            through_mix
            or self._worse_everywhere
            or any(segment.excess > 0 for segment in self.segments)
        )

    def _keys(self) -> list[str]:
        return ["changed", "alarming", *super()._keys()]

    def to_polars(self) -> pl.DataFrame:
        """The segments, after a row "all rows" with the whole table's figures."""
        whole = {
            "description": "all rows",
            "sql": "true",
            "start": self.start,
            "end": self.end,
            "before": self.before,
            "after": self.after,
        }
        rows = [
            dict.fromkeys(_KEYS) | whole,
            *({key: segment[key] for key in _KEYS} for segment in self.segments),
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def view(self) -> View:
        show, sections = self._wording.show, []
        if self.segments:
            rows = [
                [
                    segment.description + (" (new)" if segment.new else ""),
                    *(
                        [_moment(segment.start), _moment(segment.end) or "goes on"]
                        if self.time
                        else []
                    ),
                    f"{segment.rows:,}",
                    show(segment.before),
                    show(segment.after),
                    f"{segment.excess:+,.0f}"
                    if abs(segment.excess) >= 10
                    else f"{segment.excess:+.2g}",
                    p_value(segment.p_value),
                ]
                for segment in self.segments
            ]
            header = [
                "segment",
                *(["from", "until"] if self.time else []),
                "rows",
                "before",
                "after",
                "excess",
                "p",
            ]
            sections.append(Section("", header, rows, numbered=True))
        context = f"{definition_words(self.definition)}{counted(self.rows, 'row')}"
        context += f" over {self.time}." if self.time else "."
        if self.changed:
            context += (
                f" Overall, {show(self.before)} became {show(self.after)}:"
                f" {self._signed(self.rate_effect)} within like rows, and"
                f" {self._signed(self.mix_effect)} from the mix."
            )
        notes = skipped_notes(self.skipped) + row_notes(self.left_out, self.null_conditions)
        return View(" ".join(self._sentences()), context, sections, notes)

    def page(self) -> Page:
        charts = [
            self._chart(f"#{place} against the rest", segment._course, segment.description)
            for place, segment in enumerate(self.segments[:_MOST_CHARTS], 1)
        ]
        charts += [self._chart("The whole table", self._course, "")] if self._course else []
        details = [Detail(segment.description, [], segment.sql) for segment in self.segments]
        return Page("Changes", charts[0] if charts else None, charts, details, _GLOSSARY)

    @property
    def _noun(self) -> str:
        return self._wording.subject if self._wording.noun == "mean" else "the rate"

    @property
    def _shares_interval(self) -> bool:
        """Whether the first segment's interval is also the whole table's."""
        return any(
            (first.start, first.end) == (self.start, self.end) for first in self.segments[:1]
        )

    def _signed(self, amount: float) -> str:
        if abs(amount) < _NEGLIGIBLE * max(abs(self.before), abs(self.after)):
            return "nothing"
        size = (
            number(abs(amount) * 100) + " points"
            if self._wording.in_percent
            else number(abs(amount))
        )
        return ("+" if amount > 0 else "-") + size

    def _sentences(self) -> list[str]:
        show, sentences = self._wording.show, []
        if not self.changed:
            moved = (
                ""
                if self.before == self.after
                else f", and {show(self.after)} is within its wobble"
            )
            verb = "was" if moved else "is"
            return [f"Nothing changed: {self._noun} {verb} {show(self.before)}{moved}."]
        if self.segments:
            first, others = self.segments[0], len(self.segments) - 1
            verb = "rose" if first.after > first.before else "fell"
            like = " in like rows" if first.new else ""
            more = f" ({counted(others, 'more segment')} changed)" if others else ""
            sentences.append(
                f"{self._when(first.start, first.end)}{self._noun} {verb} from"
                f" {show(first.before)}{like} to {show(first.after)} where"
                f" {first.description}{more}."
            )
        opening = "" if self._shares_interval else self._when(self.start, self.end)
        if self.everywhere is not None:
            verb, place = (
                "rose" if self._worse_everywhere else "fell",
                "everywhere else" if self.segments else "everywhere",
            )
            factor = (
                f", to {number(self.everywhere)} times its earlier level"
                if 0 < self.everywhere < math.inf
                else ""
            )
            sentences.append(f"{opening}{self._noun} {verb} {place}{factor}.")
            opening = ""
        if self.mix_changed:
            verb = "raised" if self.mix_effect > 0 else "lowered"
            parts = "".join(
                f": {part.description}, always at {show(part.value)}, went from"
                f" {rough_percent(part.share_before)} to {rough_percent(part.share_after)} of the"
                " rows"
                for part in self.mix_segments
            )
            sentences.append(f"{opening}a shift of the mix {verb} {self._noun}{parts}.")
        return [sentence[0].upper() + sentence[1:] for sentence in sentences]

    def _when(self, start: Any, end: Any) -> str:
        if start is None:
            return ""
        first = _moment(start) if isinstance(start, date) else f"{self.time} {start}"
        if end is None:
            return f"since {first}, "
        same_day = isinstance(start, datetime) and start.date() == end.date()
        return f"from {first} until {_moment(end)[11:] if same_day else _moment(end)}, "

    def _chart(self, title: str, course: Course, name: str) -> Curves:
        x = list(range(len(course.moments)))
        series = [Series("line", x, course.values, name or "all rows", 1 if name else 0)]
        series += [Series("line", x, course.others, "the rest")] if name else []
        ticks = _ticks(course.moments) if self.time else ["reference", "data"]
        return Curves(
            title,
            self.time or "",
            self._wording.noun,
            series,
            "y" if self._wording.in_percent else "",
            ticks=ticks,
        )


def _moment(moment: Any) -> str:
    if isinstance(moment, datetime):
        return f"{moment:%Y-%m-%d %H:%M}" + (f":{moment:%S}" if moment.second else "")
    return "" if moment is None else str(moment)


def _ticks(moments: list[Any]) -> list[str]:
    if not isinstance(moments[0], date):
        return [f"{moment:.12g}" for moment in moments]
    days = (max(moments) - min(moments)).days
    pattern = (
        "%Y-%m-%d"
        if days > 200
        else "%b %d"
        if days > 3 or not isinstance(moments[0], datetime)
        else "%d %H:%M"
        if days
        else "%H:%M"
    )
    return [moment.strftime(pattern) for moment in moments]
