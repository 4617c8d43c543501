"""What including busytime adds to a file under nvcc. Needs no GPU."""

import resource
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
WHOLE = (
    '#include <busytime/busytime.hpp>\nvoid f() { { BUSYTIME_SCOPE("f"); } busytime::print(); }\n'
)
SOURCES = {
    "empty": "",
    "scope.hpp": '#include <busytime/scope.hpp>\nvoid f() { BUSYTIME_SCOPE("f"); }\n',
    "results.hpp": (
        "#include <busytime/results.hpp>\n"
        'bool f() { return busytime::scope{"f"}.stop().get().complete; }\n'
    ),
    "results.hpp, printing": "#include <busytime/results.hpp>\nvoid f() { busytime::print(); }\n",
    "busytime.hpp": WHOLE,
    "busytime.hpp, compiled": "#define BUSYTIME_COMPILED\n" + WHOLE,
}


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_seconds(command: list[str], repeats: int) -> dict[str, float]:
    """The least CPU time that `command` took for each source; other load hardly changes that."""
    times: dict[str, list[float]] = {name: [] for name in SOURCES}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(repeats):
            for name, text in SOURCES.items():
                Path(folder, "file.cu").write_text(text)
                before = children_cpu_seconds()
                arguments = ["-std=c++17", f"-I{INCLUDE}", "-c", "file.cu"]
                subprocess.run([*command, *arguments], cwd=folder, check=True)
                times[name].append(children_cpu_seconds() - before)
    return {name: min(taken) for name, taken in times.items()}
