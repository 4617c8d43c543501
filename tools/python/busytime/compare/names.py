"""Keeps the names of scopes, kernels and files text, in a terminal and in Markdown."""

import re
import unicodedata
from collections.abc import Sequence

# A sentence marks its names with two control characters, which `printable` leaves in no name.
MARKED = re.compile("\x02([^\x03]*)\x03")
BIDIRECTIONAL = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def printable(text: str) -> str:
    """Spells out the characters that could move the cursor, break a line or reorder one."""
    return "".join(
        ascii(letter)[1:-1]
        if letter in BIDIRECTIONAL or unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp")
        else letter
        for letter in text
    )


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


def width(text: str) -> int:
    """In the columns of a terminal."""
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )
