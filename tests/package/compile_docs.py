"""Compiles every ```cpp and ```c block of README.md and docs/.

A C block, or one with `int main`, is a whole file. Any other becomes the body of a function that
follows doc_prelude.hpp, with its #include lines moved above it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BLOCK = re.compile(r"^ *```(cpp|c)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^ *#include.*$", re.MULTILINE)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str

    @property
    def marker(self) -> str:
        """Makes the compiler's messages point at the page."""
        return f'#line {self.line} "{self.page}"\n'


def blocks() -> Iterator[Block]:
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        for match in BLOCK.finditer(text):
            yield Block(page, text.count("\n", 0, match.start(2)) + 1, match[1], match[2])


def joined(fragments: list[Block]) -> str:
    """All fragments in one file, since compiling the headers takes most of the time."""
    lines = [f'#include "{HERE / "doc_prelude.hpp"}"']
    lines += [line for block in fragments for line in INCLUDE.findall(block.code)]
    for number, block in enumerate(fragments):
        lines.append(f"void fragment_{number}() {{\n{block.marker}{INCLUDE.sub('', block.code)}}}")
    return "\n".join(lines) + "\n"


def compiles(source: str, language: str, compiler: list[str]) -> bool:
    name = "block.c" if language == "c" else "block.cu"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source, encoding="utf-8")
        return subprocess.run([*compiler, "-c", name], cwd=folder, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpi", action=argparse.BooleanOptionalAction, help="mpi.h is at hand")
    parser.add_argument("compiler", nargs="+", help="nvcc and its options")
    arguments = parser.parse_args()

    programs: list[Block] = []
    fragments: list[Block] = []
    for block in blocks():
        if not arguments.mpi and re.search(r"mpi\.h|MPI_|mpi::", block.code):
            print(f"{block.page}:{block.line}: skipped, as it needs MPI")
        elif block.language == "c" or "int main" in block.code:
            programs.append(block)
        else:
            fragments.append(block)

    sources = [(joined(fragments), "cpp")]
    sources += [(block.marker + block.code, block.language) for block in programs]
    failures = sum(not compiles(*source, arguments.compiler) for source in sources)
    print(f"programs: {len(programs)}, fragments: {len(fragments)}, failed files: {failures}")
    return 0 if failures == 0 and (programs or fragments) else 1


if __name__ == "__main__":
    sys.exit(main())
