"""The same number as a float32 and as a float64: 0.1 in one is not 0.1 in the other."""

import numpy as np

from truerate.arrays import Bools, Floats


def fits_float32(numbers: Floats) -> Bools:
    """Whether each number is exact in single precision."""
    with np.errstate(over="ignore"):
        return np.asarray(numbers.astype(np.float32) == numbers)


def narrowed(numbers: Floats) -> Floats:
    """Fractions rounded to single precision. Whole numbers may be ids, and keep every digit."""
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32)
    return np.where(numbers == np.floor(numbers), numbers, single)


def as_written(numbers: Floats) -> Floats:
    """If all are exact in single precision, the shortest decimals that round to them.

    >>> as_written(np.array([0.1, 0.7], np.float32).astype(np.float64)).tolist()
    [0.1, 0.7]
    """
    if not fits_float32(numbers).all():
        return numbers
    decimals = numbers.astype(np.float32).astype(str).astype(np.float64)
    return np.where(numbers == np.floor(numbers), numbers, decimals)
