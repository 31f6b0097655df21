"""How each measure is named and printed."""

from collections.abc import Callable

from truerate.report.view import number, percent, rough_percent

_PERCENTS = ("rate", "accuracy", "recall", "precision", "specificity", "npv")
_NOUNS = {"log_loss": "log loss", "mix": "distance"} | {
    name: name.upper() for name in ("npv", "f1", "mcc", "auc", "mae", "rmse")
}


def noun(measure: str) -> str:
    return _NOUNS.get(measure, measure)


def in_percent(measure: str) -> bool:
    return measure in _PERCENTS


def formatter(measure: str) -> Callable[[float | None], str]:
    return percent if in_percent(measure) else number


def mix_words(shares: dict[str, float], overall: dict[str, float]) -> str:
    usual = {name: rough_percent(overall[name]) if name in overall else "rare" for name in shares}
    return ", ".join(f"{name} {rough_percent(own)} ({usual[name]})" for name, own in shares.items())
