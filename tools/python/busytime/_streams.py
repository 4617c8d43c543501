"""The streams of PyTorch, CuPy and cuda-python, without importing any of them."""

from typing import Any

from . import _native

LEGACY_STREAM = 1


def handle_of(stream: Any) -> int:
    """The CUstream that `stream` stands for. 0 is the legacy default stream."""
    if isinstance(stream, int) and not isinstance(stream, bool):
        handle = stream
    elif hasattr(stream, "__cuda_stream__"):
        described = stream.__cuda_stream__
        handle = (described() if callable(described) else described)[1]
    elif hasattr(stream, "cuda_stream"):  # PyTorch
        handle = stream.cuda_stream
    # CuPy's events and memory have a `ptr` too, and the driver would crash on theirs.
    elif hasattr(stream, "ptr") and hasattr(stream, "wait_event"):
        handle = stream.ptr
    elif type(stream).__name__ in ("CUstream", "cudaStream_t"):  # cuda.bindings
        handle = int(stream)
    else:
        raise TypeError(
            "expected a stream of PyTorch, CuPy or cuda-python, or its handle as an int, not "
            + type(stream).__name__
        )
    if not 0 <= handle < 2**64:
        raise ValueError(f"{handle} is not the handle of a stream")
    return int(handle) or LEGACY_STREAM


def name_stream(stream: object, name: str) -> None:
    """Names a stream in reports and for NVTX."""
    _native.name_stream(handle_of(stream), name)
