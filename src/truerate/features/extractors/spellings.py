"""Text without regard to letter case and outer spaces, for columns in which that joins values.

The column itself is still searched, so one spelling that fails beside a healthy one is found.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.data.distinct import Distinct, distinct
from truerate.data.table import folded, is_text
from truerate.features import phrases
from truerate.features.extractors.base import Extracted
from truerate.features.feature import Categories, CommonCategories, Feature
from truerate.features.phrases import Phrase
from truerate.features.readings import Values


@dataclass(frozen=True, eq=False)
class AnySpelling(Categories):
    """One code for all the spellings of a value. Its value is the most common of them."""

    spellings: pl.Series
    spelling_codes: Ints
    """For each of `spellings`, its code."""

    def _value(self, code: int) -> Phrase:
        if (spellings := np.count_nonzero(self.spelling_codes == code)) == 1:
            return super()._value(code)
        label = phrases.label(self.values[code].strip())
        return Phrase(f"{label.words} ({spellings} spellings)", label.sql)

    def _among(self, codes: list[int]) -> Phrase:
        """The SQL lists the spellings, since databases differ in how they lower and trim."""
        negated = self._negated(codes)
        listed = self.spellings.filter(np.isin(self.spelling_codes, codes, invert=negated))
        exact = phrases.among(self.subject, [phrases.label(value) for value in listed], negated)
        return Phrase(super()._among(codes).words, exact.sql)


class Spellings:
    def summarise(self, values: Values, weights: Floats | None) -> int | None:
        """Only that the column is text: its own feature holds its values."""
        return 1 if isinstance(values, Distinct) and is_text(values.values.dtypes[0]) else None

    def extract(self, column: str, base: Feature | None, summary: int) -> Extracted | None:
        if not isinstance(base, Categories) or isinstance(base, CommonCategories) or not base.twins:
            return None
        found = distinct(folded(base.values).to_frame())
        codes, size = found.position, found.values.height
        if size < 2:
            return None
        by_rows = np.argsort(-base.rows, kind="stable")
        most_common = by_rows[np.unique(codes[by_rows], return_index=True)[1]]
        feature = AnySpelling(
            column,
            base.subject,
            base.values.gather(most_common),
            np.bincount(codes, base.rows).astype(np.float64),
            base.has_missing,
            "none",
            base.values,
            codes,
        )
        known = base.values.extend_constant(None, 1).to_frame()
        lookup = np.r_[codes, size, size + 1].astype(np.min_scalar_type(size + 1))

        def batch_codes(values: Values) -> list[Ints]:
            assert isinstance(values, Distinct)
            return [lookup.take(values.among(known))]

        return Extracted([feature], batch_codes)
