"""What a column's name suggests that it holds."""

import re

TIME_NAME = re.compile(r"time|date|epoch|(^|[\W_])(ts|at|ns)$", re.IGNORECASE)
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|rownames?|serial))$|[a-z]I[dD]$")
