"""The extractors, which derive further features from a column's values. See `base.Extractor`."""

from truerate.features.extractors.base import Extractor
from truerate.features.extractors.clock import Clock
from truerate.features.extractors.spellings import Spellings

EXTRACTORS: dict[str, Extractor] = {
    "clock": Clock(),
    "spellings": Spellings(),
}
