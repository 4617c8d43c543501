"""Keeps the names of scopes, kernels and files text, in a terminal and in Markdown."""

import re
from collections.abc import Sequence

from .._native import printable

# A sentence marks its names with two control characters, which `printable` leaves in no name.
MARKED = re.compile("\x02([^\x03]*)\x03")


def name(text: str, longest: int = 120) -> str:
    """A user's text, for use in a sentence."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}...{text[-longest // 2 :]}"
    return f"\x02{printable(text)}\x03"


def path_name(path: Sequence[str]) -> str:
    return name("/".join(path)) if path else "the whole run"


def as_text(sentence: str) -> str:
    return MARKED.sub(r"\1", sentence)


def _code_span(match: re.Match[str]) -> str:
    text = match[1] or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return fence + padding + text + padding + fence


def as_markdown(sentence: str) -> str:
    """Only in a code span does a name become no link, mention or emoji."""
    return MARKED.sub(_code_span, sentence)
