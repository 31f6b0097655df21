"""The spellings of a missing value, in lower case. They match in any letter case."""

MISSING_WORDS = ("na", "n/a", "nan", "null")
"""Missing in a yes/no or label column from any source, where "-" or "none" may be an answer."""

MISSING_IN_FILES = (*MISSING_WORDS, "#n/a", "none", "nil", "-", "--", "–", "—", "?", ".", "\\n")
"""Missing in a file's column of numbers, dates or booleans. In a text column they stay values."""

ERROR_CELL = r"(?i)^(#[\p{L}¡¿][\p{L}/0_]*[!?]|#(n/?[avdb]|getting_data|error|#+)|err:\d+)$"
"""Matches what a spreadsheet writes in place of a value, such as #DIV/0!."""
BOUND_CELL = r"^([<>]=?|[≤≥]) ?-?[.,]?\d[\d.,]*( ?(%|[mµun]?s))?$"
"""Matches a measurement beyond an instrument's range, such as <15."""
