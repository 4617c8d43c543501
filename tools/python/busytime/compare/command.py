"""Compares two JSON reports of busytime, or two folders of repeated runs."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from .._native import printable
from .comparison import compare
from .gate import Request
from .markup import as_text
from .runs import InputError, read_side
from .writers import FORMATS

FIGURES = ("busy", "time", "self_busy", "median", "span", "gaps", "elapsed", "host", "energy")
PASSED, REGRESSION, ERROR = 0, 1, 2


def _percentage(text: str) -> float:
    # Without the sign, 0.05 could mean either of two things.
    if not re.fullmatch(r"(\d{1,9}(\.\d*)?|\.\d+) ?%", text):
        raise argparse.ArgumentTypeError(f"expected a percentage such as 5% or 2.5%, not {text!r}")
    return float(text[:-1]) / 100


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="busytime-compare",
        description=__doc__,
        epilog="The exit status is 0 if the gate passes or there is none, 1 for a regression, and "
        "2 for an error or for figures that are too incomplete to gate on.",
    )
    add = parser.add_argument
    add("before", type=Path, help="a .json report, or a folder with one for each run")
    add("after", type=Path, help="the same, after the change")
    add("--figure", choices=FIGURES, help="judge only this, per call (default: busy and time)")
    add(
        "--fail-over",
        type=_percentage,
        metavar="N%",
        help="fail if a scope or the run is slower by more than this, or has more operations",
    )
    add("--fail-undecided", action="store_true", help="also fail if noise could hide that")
    add("--ignore-counts", action="store_true", help="do not fail for more operations")
    add(
        "--scope",
        action="append",
        default=[],
        metavar="PATH",
        help="only this scope and those inside it, as step/solve; may be repeated",
    )
    add("--format", choices=FORMATS, default="text", help="of the output (default: text)")
    add("--full", action="store_true", help="leave no row or item out")
    add("--version", action="version", version=f"busytime-compare {__version__}")
    return parser


def _error(message: str) -> int:
    print(f"busytime-compare: {printable(message)}", file=sys.stderr)
    return ERROR


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.fail_over is None and (given.fail_undecided or given.ignore_counts):
        parser.error("--fail-undecided and --ignore-counts need --fail-over")
    request = Request(
        given.figure, given.fail_over, given.fail_undecided, given.ignore_counts, given.scope
    )
    try:
        result = compare(read_side(given.before), read_side(given.after), request)
    except InputError as error:
        return _error(str(error))
    output = FORMATS[given.format](result, given.full)
    try:
        sys.stdout.buffer.write(output.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more at exit, and a failure there would replace the status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            return _error(f"cannot write the output: {error.strerror}")
    if result.refusal:
        return _error(f"cannot apply the gate: {as_text(result.refusal)}")
    return REGRESSION if result.failed else PASSED
