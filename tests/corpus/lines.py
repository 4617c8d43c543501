"""Runs the corpus's problems on a GPU without their ranges, and scores the findings' lines.

Fails unless 90% name a line within three of the planted one, or are called from there.
"""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Any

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


def places_of(line: dict[str, Any]) -> list[tuple[str, int]]:
    pairs = ((line["file"], line["line"]), (line["caller_file"], line["caller_line"]))
    return [(Path(file).name, number or 0) for file, number in pairs if file]


def score(folder: Path) -> list[int]:
    """Prints the lines that the text shows. Returns the planted one's rank wherever it is there."""
    planted, ranks = planted_lines(), []
    for name, label in PAIRS.items():
        found = [each for each in findings_of(folder, name) or [] if each["kind"] == label.kind]
        shown = [
            places_of(line)
            for finding in found[:1]
            for index, line in enumerate(finding.get("lines", [])[:3])
            if index == 0 or line["ns"] >= finding["at_stake_ns"] / 5
        ]
        hits = [
            rank
            for rank, places in enumerate(shown, 1)
            if any(a == b and abs(m - n) <= 3 for a, m in places for b, n in planted[name])
        ]
        ranks += hits[:1]
        said = "; ".join(" from ".join(f"{file}:{n}" for file, n in places) for places in shown)
        print(f"{name:26}{hits[0] if hits else '-':<3}{said if found else 'no such finding'}")
    return ranks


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
    ranks = score(arguments.out)
    print(f"{len(ranks)} of {len(PAIRS)} name the planted line, {ranks.count(1)} as their first")
    return int(len(ranks) < 0.9 * len(PAIRS))


if __name__ == "__main__":
    sys.exit(main())
