"""What a column's name suggests that it holds."""

import re

TIME_NAME = re.compile(r"time|date|epoch|(^|[\W_])(ts|at|ns)$", re.IGNORECASE)
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|rownames?|serial))$|[a-z]I[dD]$")


def name_words(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> name_words("createdAt"), name_words("UPDATE_COUNT")
    (['created', 'at'], ['update', 'count'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
