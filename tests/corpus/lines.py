"""Runs the corpus's problems on a GPU without their ranges, and scores the findings' lines.

Fails unless 90% name a line within three of the planted one, or are called from there.
"""

import argparse
import os
import re
import sys
from pathlib import Path

from collect import Corpus
from labels import PAIRS
from score import findings_of

PROGRAMS = Path(__file__).resolve().parent / "programs"


def planted_lines() -> dict[str, list[tuple[str, int]]]:
    planted: dict[str, list[tuple[str, int]]] = {}
    for file in PROGRAMS.glob("*.*"):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            if marked := re.search(r"(?://|#) Planted: (.*)", line):
                for name in marked[1].split():
                    planted.setdefault(name, []).append((file.name, number + 1))
    return planted


def score(folder: Path) -> int:
    """Prints each finding's largest line, and returns how many are the planted ones."""
    planted, hits = planted_lines(), 0
    for name, label in PAIRS.items():
        found = [each for each in findings_of(folder, name) or [] if each["kind"] == label.kind]
        top = found[0].get("lines", [])[:1] if found else []
        named = [
            (Path(each[f"{whose}file"] or "").name, each[f"{whose}line"] or 0)
            for each in top
            for whose in ("", "caller_")
        ]
        hit = any(a == b and abs(m - n) <= 3 for a, m in named for b, n in planted[name])
        hits += hit
        said = " from ".join(f"{file}:{line}" for file, line in named if file)
        print(
            f"{name:26}{'yes' if hit else 'NO':5}{said or ('no line' if found else 'no finding')}"
        )
    return hits


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, help="holds corpus and busytime-run; else only score")
    parser.add_argument("--out", type=Path, required=True, help="for recordings and reports")
    arguments = parser.parse_args()
    if arguments.bin:
        arguments.out.mkdir(parents=True, exist_ok=True)
        os.environ["CORPUS_RANGES"] = "0"
        corpus = Corpus(arguments.bin, arguments.out)
        corpus.run_wave([corpus.traced(name) for name in PAIRS])
    hits = score(arguments.out)
    print(f"{hits} of {len(PAIRS)}: the finding names the planted line")
    return int(hits < 0.9 * len(PAIRS))


if __name__ == "__main__":
    sys.exit(main())
