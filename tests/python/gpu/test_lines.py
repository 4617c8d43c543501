"""Source lines of whole programs. Each marks the line that its top finding is to name."""

import json
import subprocess
import sys

import pytest

LOADER = """
import torch

class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 40 * 16

    def __getitem__(self, index):
        return torch.full((3, 64, 64), float(sum(n * n for n in range(40000)) % 7))

torch.set_num_threads(1)
model = torch.nn.Conv2d(3, 64, 3).cuda()
model(torch.ones(16, 3, 64, 64, device="cuda")).mean().backward()
losses = []
for batch in torch.utils.data.DataLoader(Images(), 16, num_workers=WORKERS):  # here
    loss = model(batch.cuda()).mean()
    loss.backward()
    losses.append(loss.item())
"""

IMPORTED = """
import busytime, torch
busytime.start(lines=True)

def normalise(vectors):
    return vectors / vectors.norm().item()  # here

matrix, vectors = torch.randn(2048, 2048, device="cuda"), torch.randn(2048, 768, device="cuda")
for step in range(1000):
    if step == 100:
        busytime.reset()
    vectors = normalise(matrix @ vectors)
busytime.collect().write("run.json")
"""

READ_BACK = """
template <class T>
__global__ void relax(T* x) {
  for (int i = 0; i < 4000; ++i) x[threadIdx.x + blockIdx.x * 256] += 1;
}

static float residual(const float* x) {
  float value = 0;
  cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);  // here
  return value;
}

int main() {
  float* x = nullptr;
  cudaMalloc(&x, 1024 * 256 * sizeof(float));
  cudaMemset(x, 0, 1024 * 256 * sizeof(float));
  for (int step = 0; step < 3000 && residual(x) >= 0; ++step) {
    relax<<<1024, 256>>>(x);  // launch
  }
}
"""


def line_of(source, mark):
    return next(n for n, line in enumerate(source.splitlines(), 1) if line.endswith(mark))


def report_of(folder, *command):
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    return json.loads((folder / "run.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_slow_loader_is_named(tmp_path, workers):
    pytest.importorskip("torch")
    (tmp_path / "train.py").write_text(LOADER.replace("WORKERS", str(workers)), encoding="utf-8")
    report = report_of(tmp_path, "busytime-run", "-o", "run.json", sys.executable, "train.py")
    found = report["findings"][0]
    assert "num_workers" in found["remedy"]
    top = found["lines"][0]
    assert (top["line"], top["callee"]) == (line_of(LOADER, "# here"), "DataLoader")
    assert all(kernel["lines"][0]["file"].endswith("train.py") for kernel in report["kernels"][:3])


def test_the_package_has_lines_on_request(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "solve.py").write_text(IMPORTED, encoding="utf-8")
    findings = report_of(tmp_path, sys.executable, "solve.py")["findings"]
    top = next(each for each in findings if each["kind"] == "synchronization")["lines"][0]
    assert (top["line"], top["function"]) == (line_of(IMPORTED, "# here"), "normalise")


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_copy_in_a_helper_is_named(tmp_path, level):
    (tmp_path / "solve.cu").write_text(READ_BACK, encoding="utf-8")
    subprocess.run(["nvcc", "-g", level, "-arch=native", "solve.cu"], cwd=tmp_path, check=True)
    report = report_of(tmp_path, "busytime-run", "-o", "run.json", "./a.out")
    top = report["findings"][0]["lines"][0]
    assert top["file"].endswith("solve.cu")
    assert (top["line"], top["function"]) == (line_of(READ_BACK, "// here"), "residual")
    assert top["callee"] == "cudaMemcpy"
    assert report["kernels"][0]["lines"][0]["line"] == line_of(READ_BACK, "// launch")
