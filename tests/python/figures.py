"""What the tests of scopes share."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import busytime


def busy_ns() -> dict[str, int]:
    """Of each row of a report that must be complete."""
    report = busytime.collect()
    assert report.complete, report.reason
    return {"/".join(row.path): row.json["busy_ns"] for row in report.scopes}


def calls() -> dict[str, int]:
    rows = busytime.collect().scopes
    assert not any(row.json["open_calls"] for row in rows)
    return {"/".join(row.path): row.calls for row in rows if row.calls}


def backward_pass(gpu: Any, nanoseconds: int) -> None:
    """Launches from a thread that is named as those of PyTorch's autograd are, and waits."""

    def autograd() -> None:
        with open("/proc/thread-self/comm", "w", encoding="ascii") as name:
            name.write("pt_autograd_0")
        gpu.kernel(nanoseconds)

    with ThreadPoolExecutor() as pool:
        pool.submit(autograd).result()
