"""Replays the recordings of a run on a GPU, and checks that the manual gives their score."""

import argparse
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from labels import HEALTHY, VARIANTS
from score import Score, score

ARCHIVE = Path(__file__).resolve().parent / "recorded.tar.xz"
MANUAL = ARCHIVE.parents[2] / "docs" / "findings.md"


def pack(run: Path) -> None:
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in ["times.json", *(f"{each}.recording" for each in (*VARIANTS, *HEALTHY))]:
            if (run / name).exists():
                archive.add(run / name, name)


def replayed_score(replay: Path) -> Score:
    with tempfile.TemporaryDirectory() as name, tarfile.open(ARCHIVE) as archive:
        folder = Path(name)
        for member in archive:
            if content := archive.extractfile(member):
                (folder / Path(member.name).name).write_bytes(content.read())
        subprocess.run([replay, *folder.glob("*.recording")], check=True)
        return score(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="the program corpus_replay")
    parser.add_argument(
        "--take", type=Path, help="replace the recordings by this output of collect.py"
    )
    parser.add_argument("--update", action="store_true", help="write the score into the manual")
    arguments = parser.parse_args()
    if arguments.take:
        pack(arguments.take)
    result = replayed_score(arguments.replay)
    print(result)
    block = f"```text\n{result}\n```"
    manual = MANUAL.read_text(encoding="utf-8")
    if arguments.update:
        manual = re.sub(r"```text\n.*?```", lambda _: block, manual, count=1, flags=re.DOTALL)
        MANUAL.write_text(manual, encoding="utf-8")
    if block not in manual:
        print("\nThis is not the score in docs/findings.md. If it is right, run with --update.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
