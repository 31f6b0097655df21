"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Amounts = NDArray[Any]
"""Numbers of any type, with True for 1."""


def read_only(values: Floats) -> Floats:
    """Whether it was or not, so that a kernel that takes it is compiled once."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
