"""Usage: gated_program.py LIBRARY REPORT same|slower|extra|stalled

It waits for a line before it runs.
"""

import ctypes
import sys
import time

import busytime


def main(library: str, report: str, variant: str) -> None:
    kernels = ctypes.CDLL(library)

    def step() -> None:
        with busytime.scope("step"):
            with busytime.scope("prepare"):
                kernels.clear(4 << 20)
                if variant == "stalled":
                    time.sleep(0.0005)
                kernels.iterate(5)
            with busytime.scope("solve"):
                kernels.iterate(210 if variant == "slower" else 200)
            with busytime.scope("finish"):
                kernels.iterate(100)
                if variant == "extra":
                    kernels.spin(0)
        assert kernels.synchronize() == 0

    step()
    print("ready", flush=True)
    input()
    for _ in range(5):
        step()
    busytime.reset()
    for _ in range(30):
        step()
    busytime.collect().write(report)
    print("done", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
