"""Checks that the headers under detail/ include one another only in the order of their layers.

Includes are followed through the public headers too, and whatever their #if conditions. A public
header therefore belongs to the highest layer that it reaches, and the data types belong to none.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of analysis/ are layers of their own, and its other headers come after them.
ANALYSIS = ["names", "history", "totals", "correlate", "attribute", "usage", "report", "findings"]
LAYERS = [
    *["base", "fields", "abi", "os", "options", "records", "formats"],
    *(f"analysis/{folder}" for folder in ANALYSIS),
    *["analysis", "capture", "engine", "mpi", "api"],  # "api" implements the public functions
]
FORBIDDEN = {"capture": {"analysis", "formats"}}
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"(.+?)"|<busytime/(.+?)>)', re.MULTILINE)

Includes = dict[Path, list[Path]]


def read_includes(root: Path) -> Includes:
    """What each header includes directly. All paths are relative to `root`."""
    found: Includes = {}
    for header in sorted(root.rglob("*.h*")):
        included = [
            (header.parent / quoted if quoted else root / bracketed).resolve()
            for quoted, bracketed in INCLUDE.findall(header.read_text(encoding="utf-8"))
        ]
        found[header.relative_to(root)] = [path.relative_to(root) for path in included]
    return found


def layer_of(header: Path) -> str | None:
    """None for a public header."""
    if header.parts[0] != "detail":
        return None
    folders = header.parent.parts[1:] or header.parts[1:]
    return "/".join(folders[:2]) if folders[0] == "analysis" else folders[0]


def may_include(layer: str, other: str) -> bool:
    if other.partition("/")[0] in FORBIDDEN.get(layer, ()):
        return False
    return other in LAYERS[: LAYERS.index(layer) + 1]


def bad_chains(header: Path, layer: str, includes: Includes) -> Iterator[list[Path]]:
    """The shortest chain of includes to each header that `layer` must not reach."""
    chains = [[header]]
    seen = {header}
    for chain in chains:
        for included in includes.get(chain[-1], []):
            other = layer_of(included)
            # A header of the same layer is checked in its own turn.
            if included in seen or other == layer:
                continue
            seen.add(included)
            if other is None or may_include(layer, other):
                chains.append([*chain, included])
            else:
                yield [*chain, included]


def faults(root: Path) -> Iterator[str]:
    includes = read_includes(root.resolve())
    if not includes:
        yield f"there are no headers in {root}"
    for header in includes:
        layer = layer_of(header)
        if layer is None:
            continue
        if layer not in LAYERS:
            yield f"{header} is in none of the layers {', '.join(LAYERS)}"
            continue
        for chain in bad_chains(header, layer, includes):
            yield f"{layer} must not include {layer_of(chain[-1])}: {' -> '.join(map(str, chain))}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    headers = Path(__file__).resolve().parents[1] / "include/busytime"
    parser.add_argument("root", type=Path, nargs="?", default=headers, help="include/busytime")
    found = list(faults(parser.parse_args().root))
    print("\n".join(found) or "The includes follow the layers.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
