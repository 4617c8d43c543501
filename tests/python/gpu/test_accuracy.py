"""Busy time against torch.profiler, and against kernels that time themselves."""

import json
import os
import statistics
import subprocess
import sys

import busytime
import pytest

FILLING_NS = 5_000_000
alone_and_crowded = pytest.mark.parametrize("crowded", [False, True], ids=["alone", "crowded"])


def measure(work, kernels, crowded):
    """One call, which has waited for another stream if it is `crowded`."""
    if crowded:
        kernels.fill_sms(FILLING_NS)
    with busytime.scope("work") as call:
        work()
    assert kernels.synchronize() == 0
    result = call.result()
    assert result.complete, result.reason
    return result


def check(results, truth, crowded):
    busy = statistics.median(result.busy for result in results)
    delay = statistics.median(result.delay or 0 for result in results)
    print(f"busy {busy * 1e6:.2f} us, truth {truth * 1e6:.2f} us, delay {delay * 1e6:.0f} us")
    assert busy == pytest.approx(truth, rel=0.02)
    assert (delay > FILLING_NS / 2e9) == crowded


def check_self_timed(launch, read_ns, kernels, crowded):
    launch()
    kernels.synchronize()
    pairs = [(measure(launch, kernels, crowded), read_ns() / 1e9) for _ in range(11)]
    results, truths = zip(*pairs)
    check(results, statistics.median(truths), crowded)


@pytest.fixture(scope="module")
def profiler_times(extension):
    """From another process, as CUPTI serves one client."""
    pytest.importorskip("torch")
    import profiled

    command = [sys.executable, profiled.__file__, extension]
    output = subprocess.check_output(command, env={**os.environ, "BUSYTIME": "off"}, timeout=300)
    return json.loads(output.splitlines()[-1])


@alone_and_crowded
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_busy_time_is_the_profilers(framework, crowded, kernels, profiler_times):
    pytest.importorskip(framework)
    import profiled

    work = profiled.WORK[framework]()
    work()
    kernels.synchronize()
    results = [measure(work, kernels, crowded) for _ in range(profiled.CALLS)]
    check(results, profiler_times[framework][crowded], crowded)


@alone_and_crowded
def test_busy_time_of_cupy_is_the_kernels_own(crowded, kernels):
    cupy = pytest.importorskip("cupy")
    source = """extern "C" __global__ void spin(long long* length) {
        long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < 300000);
        *length = now - start;
    }"""
    kernel, length = cupy.RawKernel(source, "spin"), cupy.zeros(1, cupy.int64)
    check_self_timed(lambda: kernel((1,), (1,), (length,)), length.item, kernels, crowded)


@alone_and_crowded
def test_busy_time_of_triton_is_the_kernels_own(crowded, kernels):
    torch = pytest.importorskip("torch")
    pytest.importorskip("triton")
    from triton_spin import spin

    length = torch.zeros(1, dtype=torch.int64, device="cuda")
    check_self_timed(lambda: spin[(1,)](length, 300_000), length.item, kernels, crowded)


@pytest.mark.parametrize("cold_l2", [False, True])
def test_bench_of_a_5_us_kernel_is_within_1_5_us(cold_l2, kernels):
    timed = busytime.bench(lambda: kernels.spin(5000), cold_l2=cold_l2)
    truth = kernels.spun() / 1e9
    print(f"{timed}; truth {truth * 1e6:.2f} us")
    assert timed.operations == 1
    assert timed.median == pytest.approx(truth, abs=1.5e-6)


def test_a_cold_l2_cache_slows_a_read_that_fits_in_it():
    torch = pytest.importorskip("torch")
    values = torch.ones(torch.cuda.get_device_properties(0).L2_cache_size // 16, device="cuda")
    warm, cold = (busytime.bench(values.sum, cold_l2=cold_l2) for cold_l2 in (False, True))
    print(f"warm: {warm}\ncold: {cold}")
    assert cold.operations == warm.operations
    assert cold.quantile(0.25) > warm.quantile(0.75)
