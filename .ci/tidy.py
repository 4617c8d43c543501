"""Runs clang-tidy on every C, C++ and CUDA file, with the options that a build gives it."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WITH_A_VALUE = ("-isystem", "-include")
WITHOUT_ENGINE = "-DBUSYTIME_COMPILED"


def preprocessor_options(command: str) -> list[str]:
    """The options of a g++ or nvcc command that clang needs, and understands."""
    options: list[str] = []
    words = iter(shlex.split(command.replace("-isystem=", "-isystem ")))
    for word in words:
        if word in WITH_A_VALUE:
            options += [word, next(words)]
        elif word.startswith(("-I", "-D", "-std=")):
            options.append(word)
        elif word.endswith("-fopenmp"):
            options.append("-fopenmp")
    return options


def toolkit_of(nvcc: str) -> Path:
    """By nvcc's own account, since the command may be a script that lies elsewhere."""
    run = subprocess.run([nvcc, "--dryrun", "any.cu"], capture_output=True, text=True, check=True)
    return Path(re.findall(r"^#\$ TOP=(.+)", run.stderr, re.MULTILINE)[0]).resolve()


def cuda_options(toolkit: Path, stand_ins: Path) -> list[str]:
    """clang 14 predates this toolkit, and includes texture headers that it no longer has."""
    # What is needed from the device runtime's header, which is left out below.
    (stand_ins / "texture_fetch_functions.h").write_text(
        'extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);\n'
        "__device__ int cudaGraphLaunch(struct CUgraphExec_st*, struct CUstream_st*);\n"
        "#define cudaStreamGraphFireAndForget cudaStream_t{}\n"
    )
    return [
        *("-x", "cuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}"),
        *("-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__", f"-I{stand_ins}"),
        *("-isystem", f"{toolkit}/include/cccl", "-Wno-unknown-cuda-version"),
        *("-Xclang", "-fcuda-allow-variadic-functions"),
        # Or clang sees device overloads of cudaFree and the like, which nvcc's host pass does not.
        "-D__CUDA_DEVICE_RUNTIME_API_H__",
    ]


def tracked_sources() -> list[Path]:
    patterns = ["*.c", "*.cpp", "*.cu"]
    names = subprocess.check_output(["git", "ls-files", *patterns], cwd=ROOT, text=True)
    return [ROOT / name for name in names.splitlines()]


def unity_files(compiled: Iterable[Path]) -> dict[Path, Path]:
    """For each source of a unity build, the file that includes it, which is quicker to lint."""
    return {
        Path(source): file
        for file in compiled
        if file.parent.name == "Unity"
        for source in re.findall(r'#include "(.*)"', file.read_text(encoding="utf-8"))
    }


def standard_of(file: Path) -> str:
    return "-std=c99" if file.suffix == ".c" else "-std=c++17"


def is_clean(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"{shlex.join(command)}\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder, configured for Ninja")
    parser.add_argument("files", type=Path, nargs="*", help="only these files")
    arguments = parser.parse_args()

    entries = json.loads((arguments.build / "compile_commands.json").read_text(encoding="utf-8"))
    # Of several commands for one file, the first counts that leaves the engine to its own source.
    entries.sort(key=lambda entry: WITHOUT_ENGINE not in entry["command"])
    commands = {Path(entry["file"]): entry["command"] for entry in reversed(entries)}
    nvcc = next(word for line in commands.values() for word in line.split() if word[-5:] == "/nvcc")
    toolkit = toolkit_of(nvcc)
    # For the files that tests or pip compile.
    fallback = f"{WITHOUT_ENGINE} -I{ROOT}/include -I{ROOT}/tests -isystem {toolkit}/include"
    fallback += f" -isystem {sysconfig.get_path('include')}"

    sources = [file.resolve() for file in arguments.files] or tracked_sources()
    unity = unity_files(commands)
    files = sorted({unity.get(source, source) for source in sources})
    with tempfile.TemporaryDirectory() as stand_ins, ThreadPoolExecutor(os.cpu_count()) as pool:
        cuda = cuda_options(toolkit, Path(stand_ins))
        jobs = [
            ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(file), "--"]
            + preprocessor_options(commands.get(file, f"{standard_of(file)} {fallback}"))
            + (cuda if file.suffix == ".cu" else [])
            for file in files
        ]
        failures = list(pool.map(is_clean, jobs)).count(False)
    print(f"clang-tidy found fault with {failures} of {len(files)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
