"""Sorts segments of a classifier's flags into those that really fail and those where it errs."""

from dataclasses import dataclass, replace

from scipy import special

from truerate.analyses.segments.result import Segments
from truerate.analyses.shares.corrected_rate import corrected_wording
from truerate.analyses.shares.flags import Checked
from truerate.data import sql
from truerate.search.listing import keeping_largest
from truerate.search.segment import Segment
from truerate.stats.smoothing import shrink


@dataclass(frozen=True)
class Referee:
    """Corrects each segment of flags by the labelled rows that lie in it."""

    checked: Checked
    overall: float
    """The corrected rate of the whole table."""
    baseline: float | None
    lowest: bool

    def adds(self, child: Segment, parent: Segment) -> bool:
        """Where a fault crosses a real segment the flags add up, though the failures do not."""
        inner, outer = (self._judge(segment, 0.0)[0] for segment in (child, parent))
        return inner.high < outer.low if self.lowest else inner.low > outer.high

    def correct(self, flags: Segments, sort: str, top: int) -> Segments:
        """The result of a search on flags, with every rate corrected."""

        def verdicts(segments: list[Segment]) -> list[tuple[Segment, bool]]:
            judged = [self._judge(segment, flags.strength) for segment in segments]
            return sorted(judged, key=lambda verdict: verdict[0][sort], reverse=not self.lowest)

        judged = verdicts(flags.segments)
        real: list[Segment] = [segment for segment, fault in judged if not fault]
        shown = [
            real[place]
            for place in keeping_largest([abs(segment.excess or 0) for segment in real], top)
        ]
        return replace(
            flags,
            failures=round(self.overall * flags.rows),
            overall=self.overall,
            baseline=self.baseline,
            segments=shown,
            giveaways=[segment for segment, _ in verdicts(flags.giveaways)],
            classifier_faults=[segment for segment, fault in judged if fault],
            found=flags.found - len(judged) + len(real),
            more=flags.more or len(shown) < len(real),
            overall_without_giveaways=None,
            covered_rows=None,
            covered_failures=None,
            counted=flags.overall,
            tpr=float(self.checked.overall.tpr),
            fpr=float(self.checked.overall.fpr),
            left_out=flags.left_out + self.checked.left_out,
            _explanations=[],
            _wording=corrected_wording(self.checked, flags.overall),
            _labels=[segment.description for segment in shown],
        )

    def _judge(self, found: Segment, strength: float) -> tuple[Segment, bool]:
        """The corrected segment, and whether the classifier's errors there can explain it."""
        prior, lowest = self.overall if self.baseline is None else self.baseline, self.lowest
        inside = sql.holds(self.checked.table, found.sql, "labelled")
        rates, pushed = self.checked.inside(inside, lowest)
        value = float(rates.true(found.value))
        low, high = rates.bounds(found.value, found.rows)
        stands_out = high < prior if lowest else low > prior
        # The favoured end allows for selection, by taking as few rows as give the flags' own bound.
        reach = abs((found.high if lowest else found.low) - found.value)
        variance = max(found.value * (1 - found.value), 1 / found.rows)
        fewer = min(found.rows, variance * (special.ndtri(0.975) / reach) ** 2)
        selected = rates.bounds(found.value, fewer)
        low, high = (low, selected[1]) if lowest else (selected[0], high)
        segment = replace(
            found,
            value=value,
            low=min(float(low), value),
            high=max(float(high), value),
            smoothed=float(shrink(value * found.rows, found.rows, prior, strength)),
            failures=round(value * found.rows),
            excess=(value - prior) * found.rows,
            counted=found.value,
            tpr=rates.tpr,
            fpr=rates.fpr,
            labelled_rows=int(inside.sum()),
        )
        explained = value >= prior if lowest else value <= prior
        return segment, bool(explained or (pushed and not stands_out))
