"""Clears the L2 cache through the CUDA driver, so that `bench` needs no framework."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any

L2_CACHE_SIZE = 38  # CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
NON_BLOCKING = 1
# The cache does not always evict the oldest line, so writing its size once leaves some behind.
CACHE_SIZES = 4


@contextlib.contextmanager
def cache_clearer(ordinal: int) -> Iterator[Callable[[], None]]:
    """Gives a function that overwrites a device's L2 cache, and waits for that alone."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: Any) -> None:
        if (error := getattr(driver, function)(*arguments)) != 0:
            raise RuntimeError(f"cannot clear the L2 cache: {function} gave CUDA error {error}")

    def made_by(function: str, value: Any, *arguments: Any) -> Any:
        call(function, ctypes.byref(value), *arguments)
        return value

    @contextlib.contextmanager
    def in_context() -> Iterator[None]:
        call("cuCtxPushCurrent_v2", context)
        try:
            yield
        finally:
            made_by("cuCtxPopCurrent_v2", ctypes.c_void_p())

    def release(function: str, handle: Any) -> None:
        with in_context():
            call(function, handle)

    def clear() -> None:
        with in_context():
            call("cuMemsetD8Async", buffer, ctypes.c_ubyte(0), size, stream)
            call("cuStreamSynchronize", stream)

    device = made_by("cuDeviceGet", ctypes.c_int(), ordinal)
    cache = made_by("cuDeviceGetAttribute", ctypes.c_int(), L2_CACHE_SIZE, device)
    size = ctypes.c_size_t(CACHE_SIZES * cache.value)
    with contextlib.ExitStack() as owned:
        context = made_by("cuDevicePrimaryCtxRetain", ctypes.c_void_p(), device)
        owned.callback(call, "cuDevicePrimaryCtxRelease_v2", device)
        with in_context():
            stream = made_by("cuStreamCreate", ctypes.c_void_p(), NON_BLOCKING)
            owned.callback(release, "cuStreamDestroy_v2", stream)
            buffer = made_by("cuMemAlloc_v2", ctypes.c_uint64(), size)
            owned.callback(release, "cuMemFree_v2", buffer)
        yield clear
