"""How the library tells the user what it did."""

import logging


def note(message: str) -> None:
    """Reaches standard error unless the program has set up logging."""
    logging.getLogger("truerate").warning(message)
