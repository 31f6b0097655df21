"""How the library tells the user what it did."""

import logging


def note(message: str) -> None:
    """Reaches standard error unless the program has set up logging."""
    logging.getLogger("truerate").warning(printable(message))


def printable(text: str) -> str:
    """Control characters spelled out, so that data cannot move the cursor or recolour the screen.

    >>> print(printable("a\\x1b[31m\\nb"))
    a\\x1b[31m\\nb
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
