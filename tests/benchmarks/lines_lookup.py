"""Prints how long a report waits for the source lines of a large program. It needs no GPU.

Usage: lines_lookup.py FOLDER_OF_THE_PROGRAMS [COPIES]. The program is that of tests/lines, linked
behind copies of busytime's own debug information. Fails if a line is missing.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build(folder: Path, programs: Path, count: int) -> Path:
    ballast, program = folder / "ballast.o", folder / "large"
    compiler = ["g++", "-std=c++17", "-g", "-I", str(ROOT / "include")]
    subprocess.run([*compiler, "-c", ROOT / "tools/engine/engine.cpp", "-o", ballast], check=True)
    copies = [ballast] * count
    libraries = [f"-L{programs}", f"-Wl,-rpath,{programs}", "-llines_runtime"]
    source = ROOT / "tests/lines/program.cpp"
    subprocess.run([*compiler, *copies, source, "-zmuldefs", *libraries, "-o", program], check=True)
    return program


def main(programs: Path, copies: int) -> int:
    fakes = programs / "engine_fakes"
    settings = {"LD_LIBRARY_PATH": fakes, "BUSYTIME_CUPTI": fakes / "libengine_fake_cupti.so"}
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder), programs, copies)
        for flags in (["--no-lines"], []):
            began = time.perf_counter()
            text = subprocess.check_output(
                [programs / "busytime-run", *flags, program],
                env=os.environ | {name: str(path) for name, path in settings.items()},
                stderr=subprocess.STDOUT,
                text=True,
            )
            seconds.append(time.perf_counter() - began)
        print(f"{program.stat().st_size / 1e6:.0f} MB: {seconds[1] - seconds[0]:.2f} s")
    return int("at program.cpp:" not in text)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 40))
