"""A Triton kernel that times itself."""

import triton
import triton.language as tl
from triton.language.extra.cuda import globaltimer


@triton.jit
def spin(length, nanoseconds):  # type: ignore[no-untyped-def]
    start = globaltimer()
    now = globaltimer()
    while now - start < nanoseconds:
        now = globaltimer()
    tl.store(length, now - start)
