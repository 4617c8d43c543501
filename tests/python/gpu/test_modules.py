"""The time of each module, forward and backward, against torch.profiler's."""

import contextlib
import json
from collections import Counter, defaultdict

import busytime
import pytest

torch = pytest.importorskip("torch")
from torch import nn
from torch.utils.checkpoint import checkpoint

STEPS = 5
WIDTH = 2048


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, values):
        parts = self.qkv(self.norm(values)).unflatten(2, (3, -1)).unbind(2)
        heads = [part.unflatten(2, (16, -1)).transpose(1, 2) for part in parts]
        values = values + nn.functional.scaled_dot_product_attention(*heads).transpose(
            1, 2
        ).flatten(2)
        return values + self.mlp(values)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers, self.head = nn.ModuleList(Block() for _ in range(3)), nn.Linear(WIDTH, WIDTH)

    def forward(self, values):
        for layer in self.layers:
            values = layer(values)
        return self.head(values)


def rows_of(model):
    rows = {model: "Model", model.head: "Model/head"}
    for block in model.layers:
        rows[block] = row = "Model/layers.Block"
        rows |= {module: f"{row}/{name}" for name, module in block.named_children()}
        rows |= {module: f"{row}/mlp/{type(module).__name__}" for module in block.mlp}
    return rows


@contextlib.contextmanager
def marked_for_profiler(model):
    """With PyTorch's native ranges, which busytime does not see."""
    rows, ranges = rows_of(model), []

    def enter(module, arguments):
        ranges.append(torch._C._profiler._RecordFunctionFast(rows[module]))
        ranges[-1].__enter__()

    def leave(module, arguments, result):
        ranges.pop().__exit__(None, None, None)

    with contextlib.ExitStack() as hooks:
        for module in rows:
            hooks.enter_context(module.register_forward_pre_hook(enter))
            hooks.enter_context(module.register_forward_hook(leave))
        yield


def seconds_by_row(trace):
    """Each operation of torch.profiler's trace goes to the ranges around its launch.

    A node of the backward pass has the number of the last operator that began before it was made.
    """
    events = [each for each in json.loads(trace.read_text())["traceEvents"] if "dur" in each]
    work = Counter()
    for event in events:
        if event["cat"] in ("kernel", "gpu_memcpy", "gpu_memset"):
            work[event["args"]["correlation"]] += event["dur"] / 1e6
    times, makers, stacks = Counter(), {}, defaultdict(list)
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        if event["cat"] not in ("cpu_op", "cuda_runtime", "cuda_driver"):
            continue
        around = stacks[event["tid"]]
        around[:] = [each for each in around if each["ts"] + each["dur"] > event["ts"]] + [event]
        rows = [each["name"] for each in around if each["name"].startswith("Model")]
        if around[0]["name"].startswith("autograd::engine::evaluate_function"):
            number = around[0]["args"].get("Sequence number")
            rows = [f"backward/{row}" for row in makers.get(number, [])]
        elif "Sequence number" in event["args"]:
            makers[event["args"]["Sequence number"]] = rows
        seconds = work.pop(event["args"].get("correlation"), 0)
        times.update(dict.fromkeys(rows, seconds))
    return times


def trainer(model):
    batch = torch.randn(8, 1024, WIDTH, device="cuda")

    def train():
        for _ in range(STEPS):
            model.zero_grad()
            model(batch).square().mean().backward()
        torch.cuda.synchronize()

    return train


@pytest.mark.parametrize("runs", ["the same run", "another run"])
def test_time_by_module_is_within_2_percent_of_torch_profilers_in(runs, tmp_path):
    with torch.device("cuda"):
        model = Model()
    train = trainer(model)
    train()
    busytime.reset()
    annotation = busytime.annotate(model) if runs == "the same run" else contextlib.nullcontext()
    with annotation, marked_for_profiler(model), torch.profiler.profile() as profiler:
        train()
    if runs == "another run":
        with busytime.annotate(model):
            train()
    profiler.export_chrome_trace(str(trace := tmp_path / "trace.json"))
    report, expected = busytime.collect(), seconds_by_row(trace)
    assert report.complete, report.reason
    assert len(expected) == 2 * len(set(rows_of(model).values()))
    found = {path: report.find(path).busy for path in expected}
    for path, busy in found.items():
        print(f"{path:45} {busy * 1e3:8.3f} ms, {busy / expected[path]:.4f} of torch.profiler's")
    assert found == pytest.approx(expected, rel=0.02)
    assert report.find("backward/Model/layers.Block").calls == 3 * STEPS
    assert not any("unclear" in warning for warning in report.warnings)


def test_a_module_that_was_captured_in_a_graph_counts_at_each_replay():
    model = nn.Sequential(nn.Tanh(), nn.Sigmoid())
    values = torch.ones(1024, device="cuda", requires_grad=True)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with busytime.annotate(model), torch.cuda.stream(stream):
        model(values).sum().backward()
        values.grad = None
        with torch.cuda.graph(graph, stream=stream):
            model(values).sum().backward()
    busytime.collect()
    busytime.reset()
    for _ in range(5):
        graph.replay()
    report = busytime.collect()
    for path in ("Sequential/Tanh", "backward/Sequential/Tanh", "backward/Sequential/Sigmoid"):
        assert (report.find(path).calls, report.find(path).operations) == (5, 5), path


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_recomputes_on_autograds_thread(reentrant):
    model = nn.Sequential(nn.Tanh(), nn.Sigmoid())
    values = torch.ones(1024, device="cuda", requires_grad=True)
    busytime.reset()
    with busytime.annotate(model):
        result = checkpoint(model, values, use_reentrant=reentrant)
        result.sum().backward()
    report = busytime.collect()
    assert report.complete, report.reason
    for path in ("Sequential", "backward/recompute/Sequential", "backward/Sequential"):
        assert report.find(f"{path}/Tanh").operations == 1, path
