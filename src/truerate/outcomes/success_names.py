"""Tells from a column's name whether its "yes" is a success."""

import re

from truerate.data.yes_no import FAIL

_SUCCESS = re.compile(
    "(is|was|has|did|all|num|qa|qc|test)?"
    "(pass(ed|es|ing)?|ok(ay|s)?|success(es|ful|fully)?|succeed(ed|s)?|surviv(ed?|es|al|ors?)"
    "|alive|valid|validated|verified|good|healthy|correct|accepted|acceptable|approved|completed?"
    "|delivered|resolved|solved|compliant|conform(s|ing)?|available|reachable|ontime|inspec"
    "|works|worked|won|wins?)"
)
_FAILURE = re.compile(
    "|".join(FAIL) + "|fail(s|ing|ures)|err(ors)?|defects|fault[sy]?|reject(s|ed)?|scrap(ped)?"
    "|crash(ed)?|timeout|died|dead|death|away|denied|declined|refused|expired|lost|miss(ed|ing)"
    "|late|complaint|fraud|violation|rework"
)
_NEGATION = {"not", "no", "non", "un", "never", "without", "false", "didnt", "isnt", "t"}
_COMPOUNDS = {
    "on time": "ontime",
    "in spec": "inspec",
    "by pass": "bypass",
    "pass through": "passthrough",
    "pass word": "password",
    "no of": "number",
}


def says_success(name: str) -> bool:
    """Whether a word of the name means success, or the name denies a failure.

    >>> [says_success(name) for name in ("QC_Pass", "isValid", "no_error", "not_ok", "bypass")]
    [True, True, True, False, False]
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    text = " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))
    for apart, joined in _COMPOUNDS.items():
        text = re.sub(rf"\b{apart}\b", joined, text)
    words = text.split()
    if failures := [at for at, word in enumerate(words) if _FAILURE.fullmatch(word)]:
        before, after = words[: failures[0]][-1:], words[failures[0] + 1 :]
        return before in (["no"], ["not"], ["never"], ["without"]) or after == ["free"]
    return any(map(_SUCCESS.fullmatch, words)) and not _NEGATION.intersection(words)
