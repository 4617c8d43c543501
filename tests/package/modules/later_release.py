"""Copies the headers as a later release might have them: with another version namespace, and with
members appended to the engine's table and to the structs that cross between modules.

Usage: later_release.py <include folder> <new include folder>
"""

import re
import shutil
import sys
from pathlib import Path

GROWN_STRUCTS = {
    "options": "options.hpp",
    "status": "status.hpp",
    "figures": "measurement.hpp",
    "scope_row": "report/report.hpp",
    "report": "report/report.hpp",
}


def rewrite(header: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, header.read_text(encoding="utf-8"), flags=re.DOTALL)
    if count == 0:
        sys.exit(f"{header} has nothing like {pattern}")
    header.write_text(text, encoding="utf-8")


def append_member(header: Path, struct: str, member: str) -> None:
    rewrite(header, rf"(\nstruct {struct} [:{{].*?)\n}};", rf"\1\n  {member};\n}};")


def main(source: str, target: str) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    headers = Path(target, "busytime")
    for header in ("version.hpp", "detail/engine/entry.hpp"):
        rewrite(headers / header, r"v\d+_\d+", "v99_0")
    append_member(headers / "detail/abi/table.hpp", "table", "void (*added_later)() = nullptr")
    for struct, header in GROWN_STRUCTS.items():
        append_member(headers / header, struct, 'std::string added_later = "a later field"')
        fields = rf"(fields\(wire& w, {struct}& v\) \{{.*?)\);"
        rewrite(headers / "detail/abi/wire.hpp", fields, r"\1, v.added_later);")


if __name__ == "__main__":
    main(*sys.argv[1:])
