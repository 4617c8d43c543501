"""The findings that rest on libraries' kernels, against the gain that their remedies bring."""

import time

import busytime
import pytest

torch = pytest.importorskip("torch")


def measure(step):
    """The report of 20 steps, and their time in seconds."""
    for _ in range(3):
        step()
    torch.cuda.synchronize()
    busytime.collect()
    busytime.reset()
    began = time.perf_counter()
    for _ in range(20):
        with busytime.scope("step"):
            step()
    torch.cuda.synchronize()
    return time.perf_counter() - began, busytime.collect()


def check(kind, before, after):
    (slow, report), (fast, remedied) = before, after
    print(report, f"gain {slow - fast:.4f} s of {slow:.4f} s", sep="\n")
    top = report.findings[0]
    assert top.kind == kind
    assert 0.5 < top.at_stake / (slow - fast) < 2
    assert top.command.startswith("ncu ")
    assert kind not in [finding.kind for finding in remedied.findings]
    return top


def test_products_in_fp32_are_told_to_use_the_tensor_cores():
    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this GPU has no TF32")
    matrix = torch.randn(4096, 4096, device="cuda")
    before = measure(lambda: matrix @ matrix)
    torch.set_float32_matmul_precision("high")
    try:
        after = measure(lambda: matrix @ matrix)
    finally:
        torch.set_float32_matmul_precision("highest")
    top = check("fp32_products", before, after)
    assert "set_float32_matmul_precision" in top.remedy
    seconds, report = before
    assert report.what_if("step").gain == pytest.approx(seconds / 2, rel=0.05)
    assert report.what_if(top.kernel).gain == pytest.approx(seconds / 2, rel=0.05)
    assert report.what_if("no such scope") is None


def test_layout_conversions_are_told_to_use_channels_last():
    layers = (torch.nn.Conv2d(128, 128, 3, padding=1, bias=False) for _ in range(4))
    model = torch.nn.Sequential(*layers).cuda().half().requires_grad_(False)
    images = torch.randn(64, 128, 96, 96, device="cuda").half()
    before = measure(lambda: model(images))
    model.to(memory_format=torch.channels_last)
    images = images.to(memory_format=torch.channels_last)
    top = check("layout_conversion", before, measure(lambda: model(images)))
    assert "channels_last" in top.remedy
