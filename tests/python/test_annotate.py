"""PyTorch computes on the CPU, and modules launch on the fake GPU as they run."""

import copy
import gc
import io
import random
import threading
import weakref
from collections import Counter

import busytime
import pytest

torch = pytest.importorskip("torch")
from torch import nn
from torch.utils.checkpoint import checkpoint

launch = None


@pytest.fixture(autouse=True)
def launching(gpu):
    global launch
    launch = gpu.kernel


class Work(torch.autograd.Function):
    """A kernel of that length, and in the backward pass one that is twice as long."""

    @staticmethod
    def forward(context, values, length):
        context.length = length
        context.save_for_backward(values)
        launch(length)
        return values * 1

    @staticmethod
    def backward(context, gradient):
        assert context.saved_tensors
        launch(2 * context.length)
        return gradient, None


class Leaf(nn.Module):
    def __init__(self, length):
        super().__init__()
        self.length = length

    def forward(self, values):
        return Work.apply(values, self.length)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention, self.mlp = Leaf(1000), nn.Sequential(Leaf(2000), Leaf(2000))

    def forward(self, values):
        return self.mlp(values + self.attention(Work.apply(values, 100)))


class Model(nn.Module):
    def __init__(self, call=lambda layer, values: layer(values)):
        super().__init__()
        self.layers, self.head = nn.ModuleList(Block() for _ in range(3)), Leaf(10_000)
        self.call = call

    def forward(self, values):
        for layer in self.layers:
            values = self.call(layer, values)
        return self.head(values)


def inputs():
    return torch.ones(2, requires_grad=True)


def rows():
    """The calls and the self time of each row that has work."""
    report = busytime.collect()
    assert report.complete, report.reason
    assert not any(row.json["open_calls"] for row in report.scopes)
    views = ("(step)", "(warm-up)")
    found = [row for row in report.scopes if row.operations and row.path[0] not in views]
    return {"/".join(row.path): (row.calls, row.json["self_busy_ns"]) for row in found}


FORWARD = {
    "Model": (1, 0),
    "Model/layers.Block": (3, 300),
    "Model/layers.Block/attention": (3, 3000),
    "Model/layers.Block/mlp": (3, 0),
    "Model/layers.Block/mlp/Leaf": (6, 12_000),
    "Model/head": (1, 10_000),
}
BACKWARD = {f"backward/{path}": (calls, 2 * time) for path, (calls, time) in FORWARD.items()}


@pytest.mark.parametrize("way", ["backward", "grad"])
def test_repeated_layers_fold_and_the_backward_pass_has_the_same_rows(way):
    model, values = Model(), inputs()
    with busytime.annotate(model):
        loss = Work.apply(model(values), 7).sum()
        loss.backward() if way == "backward" else torch.autograd.grad(loss, values)
    assert rows() == {**FORWARD, **BACKWARD, "backward": (1, 14), "(unscoped)": (0, 7)}
    assert busytime.collect().find("Model/head").json["domain"] == "PyTorch"


class Tangle(nn.Module):
    """It calls its children in any order, on any earlier results, and counts its own work."""

    def __init__(self, dice, path, truth):
        super().__init__()
        self.dice, self.path, self.truth = dice, path, truth
        for name in "abc"[: dice.randrange(4) if path.count("/") < 3 else 0]:
            self.add_module(name, Tangle(dice, f"{path}/{name}", truth))

    def forward(self, values):
        made = [values]
        for _ in range(self.dice.randrange(5)):
            child = self.dice.choice([None, *self.children()])
            if child is None:
                self.truth[self.path] += (length := self.dice.randrange(1, 1000))
                made.append(Work.apply(self.dice.choice(made), length))
            else:
                made.append(child(self.dice.choice(made)))
        return sum(made[1:], start=values)


@pytest.mark.parametrize("seed", range(20))
def test_in_random_models_each_node_counts_for_the_module_that_made_it(seed):
    truth = Counter()
    model = Tangle(random.Random(seed), "Tangle", truth)
    with busytime.annotate():
        losses = [model(inputs()).sum() for _ in range(3)]
        for loss in (losses[1], losses[0] + losses[2]):
            loss.backward()
    truth |= Counter({f"backward/{path}": 2 * time for path, time in truth.items()})
    assert {path: time for path, (_, time) in rows().items() if time} == truth


def test_a_graph_that_is_kept_counts_at_each_pass():
    with busytime.annotate():
        loss = Model()(inputs()).sum()
        for _ in range(3):
            loss.backward(retain_graph=True)
    loss.backward()
    assert rows()["backward/Model/head"] == (3, 60_000)


def test_a_graph_counts_for_its_modules_until_too_many_others_have_been_made():
    layers, values = nn.Sequential(*[nn.Tanh()] * 1000), inputs()
    with busytime.annotate():
        losses = []
        for length in (1, 100):
            losses.append(Leaf(length)(values).sum())
            for _ in range(70):
                layers(values)
                busytime.collect()
        warned = []
        for loss in (Leaf(10_000)(values).sum(), *reversed(losses)):
            loss.backward()
            warned.append(any("65,000 calls" in each for each in busytime.collect().warnings))
    assert warned == [False, False, True]
    assert (rows()["backward"], rows()["backward/Leaf"]) == ((3, 2), (2, 20_200))


@pytest.mark.parametrize("reentrant", [False, True])
def test_what_a_checkpoint_computes_again_is_set_apart(reentrant):
    model = Model(lambda layer, values: checkpoint(layer, values, use_reentrant=reentrant))
    with busytime.annotate(model):
        model(inputs()).sum().backward()
    found = rows()
    assert found["backward/recompute/layers.Block/mlp/Leaf"] == (6, 12_000)
    assert found["backward/Model/layers.Block/mlp/Leaf"][1] == 24_000


def test_a_scope_inside_a_node_nests_in_its_module():
    def hook(*gradients):
        with busytime.scope("hook"):
            launch(10)
        launch(20)

    with busytime.annotate():
        result = Leaf(1000)(inputs())
        result.grad_fn.register_hook(hook)
        result.sum().backward()
    assert (rows()["backward/Leaf"], rows()["backward/Leaf/hook"]) == ((1, 2020), (1, 10))


def test_threads_that_train_at_once_each_have_their_own_modules():
    def train(model):
        together.wait()
        for _ in range(50):
            model(inputs()).sum().backward()

    together = threading.Barrier(2)
    threads = [threading.Thread(target=train, args=[model]) for model in (Block(), Leaf(7))]
    with busytime.annotate():
        for action in (threading.Thread.start, threading.Thread.join):
            list(map(action, threads))
    assert rows()["backward/Leaf"] == (50, 700)
    assert rows()["backward/Block/attention"] == (50, 100_000)


def test_a_second_derivative_is_not_split_and_the_report_says_so():
    def differentiate():
        values = inputs()
        (slope,) = torch.autograd.grad((Leaf(1000)(values) ** 2).sum(), values, create_graph=True)
        slope.sum().backward()

    with busytime.annotate():
        (thread := threading.Thread(target=differentiate)).start()
        thread.join()
    assert rows() == {"Leaf": (1, 1000), "backward": (2, 2000), "backward/Leaf": (1, 2000)}
    assert any("create_graph" in each for each in busytime.collect().warnings)


def test_loaders_optimisers_and_ranges_are_scopes():
    @torch.profiler.record_function("decorated")
    def decorated():
        launch(400)

    def collate(items):
        launch(100)

    optimizer = torch.optim.SGD([inputs()])
    with busytime.annotate():
        for _ in torch.utils.data.DataLoader(range(3), collate_fn=collate):
            with torch.profiler.record_function("my #1"):
                optimizer.step(lambda: launch(200))
                decorated()
    assert rows() == {
        "DataLoader": (4, 300),
        "my #1": (3, 0),
        "my #1/optimizer": (3, 600),
        "my #1/decorated": (3, 1200),
    }


def test_a_range_across_a_yield_leaves_out_the_consumer():
    def produce():
        with torch.profiler.record_function("producer"):
            launch(100)
            yield
            launch(200)

    with busytime.annotate():
        for _ in produce():
            launch(400)
    assert rows() == {"producer": (1, 300), "(unscoped)": (0, 400)}


def test_only_the_given_model_is_annotated_and_only_until_that_is_undone():
    model, other = Model(), Leaf(1)
    with busytime.annotate(model):
        with busytime.annotate(other):
            other(inputs())
        other(inputs())
        model.layers[0].attention(inputs())
    model.head(inputs()).sum().backward()
    expected = {"Leaf": (1, 1), "layers.Block.attention": (1, 1000), "(unscoped)": (0, 30_001)}
    assert rows() == expected


def test_undoing_it_closes_the_modules_that_another_thread_is_in():
    class Waiting(nn.Module):
        def forward(self):
            launch(100)
            together.wait()
            together.wait()

    together = threading.Barrier(2, timeout=60)
    thread = threading.Thread(target=lambda: (Waiting()(), launch(200)))
    with busytime.annotate():
        thread.start()
        together.wait()
    together.wait()
    thread.join()
    assert rows() == {"Waiting": (1, 100), "(unscoped)": (0, 200)}


def test_a_forked_child_runs_modules_whatever_another_thread_was_doing(run):
    run("""
        import os, signal, threading, torch

        def train():
            while not done.is_set():
                model(torch.ones(1, requires_grad=True)).backward()

        model, done = torch.nn.Sequential(*[torch.nn.Tanh()] * 20), threading.Event()
        gpu.kernel(1)
        busytime.annotate()
        (thread := threading.Thread(target=train)).start()
        statuses = []
        for _ in range(30):
            if os.fork() == 0:
                signal.alarm(20)
                os._exit(int(model(torch.zeros(1))))
            statuses.append(os.wait()[1])
        done.set()
        thread.join()
        assert not any(statuses), statuses
    """)


def test_a_module_need_not_be_hashable():
    class Unhashable(Leaf):
        __hash__ = None

    with busytime.annotate():
        nn.Sequential(Unhashable(100))(inputs())
    assert rows()["Sequential/Unhashable"] == (1, 100)


def test_anything_but_a_module_is_refused():
    with pytest.raises(TypeError, match="not a str"):
        busytime.annotate("model")


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_exception_leaves_no_module_open_for_the_next_call(error):
    def fail(*arguments):
        raise error

    model = Model()
    with busytime.annotate(model):
        with model.head.register_forward_pre_hook(fail), pytest.raises(error):
            model(inputs())
        busytime.collect()
        model(inputs())
    assert rows()["Model"][0] == 2
    assert rows().keys() == FORWARD.keys()


def test_an_exception_in_the_backward_pass_leaves_nothing_open():
    with busytime.annotate():
        values = inputs() * 1
        values.register_hook(lambda gradient: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            Model()(values).sum().backward()
        launch(1)
    assert rows()["(unscoped)"] == (0, 1)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
def test_modules_and_ranges_are_scripted_as_before():
    def ranged(values: torch.Tensor) -> torch.Tensor:
        with torch.autograd.profiler.record_function("scripted"):
            return values + 1

    model = nn.Sequential(nn.Linear(2, 2))
    with busytime.annotate(model):
        assert torch.equal(torch.jit.script(model)(torch.ones(2)), model(torch.ones(2)))
        assert torch.jit.script(ranged)(torch.ones(1)) == 2


def test_a_model_is_copied_saved_and_freed_as_before():
    model = nn.Sequential(nn.Linear(2, 2))
    with busytime.annotate(model):
        model(torch.ones(2))
        torch.save(copy.deepcopy(model), saved := io.BytesIO())
        assert b"busytime" not in saved.getvalue()
        alive = weakref.ref(model)
        del model
        gc.collect()
        assert alive() is None


class Broken(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(2, 2), nn.Linear(2, 2)

    def forward(self, values):
        values = self.first(values).sin()
        torch._dynamo.graph_break()
        with torch.profiler.record_function("inside"):
            return self.second(values)


def compiled_training(way):
    """What the compiler made and counted in three steps."""
    graphs = []

    def backend(graph, examples):
        graphs.append([node.op for node in graph.graph.nodes])
        return lambda *given: (launch(1000), graph(*given))[1]

    def step(values):
        model(values).sum().backward()
        optimizer.step()

    torch.compiler.reset()
    torch._dynamo.utils.counters.clear()
    middle = nn.Linear(2, 2) if way == "whole graph" else Broken()
    model = nn.Sequential(nn.Linear(2, 2), middle, nn.Tanh())
    optimizer = torch.optim.SGD(model.parameters())
    if way == "step":
        step = torch.compile(step, backend=backend)
    elif way == "layer":
        middle.compile(backend=backend)
    else:
        model = torch.compile(model, backend=backend, fullgraph=way == "whole graph")
    for _ in range(3):
        step(inputs())
    counters = torch._dynamo.utils.counters
    return graphs, dict(counters["frames"]), sum(counters["graph_break"].values())


@pytest.mark.parametrize(
    "way, row",
    [
        ("whole graph", "Sequential"),
        ("model", "Sequential/Broken"),
        ("layer", "Sequential/Broken"),
        ("step", "Sequential/Broken"),
    ],
)
def test_a_compiled_model_compiles_as_it_would_have(way, row):
    compiled_training(way)  # the compiler remembers which of PyTorch's own functions to skip
    bare = compiled_training(way)
    busytime.collect()
    busytime.reset()
    with busytime.annotate():
        assert compiled_training(way) == bare
    assert rows()[row] == (3, 3000 if way == "whole graph" else 6000)


def test_an_annotated_model_keeps_its_row_when_it_is_compiled():
    model = nn.Sequential(nn.Linear(2, 2))
    with busytime.annotate(model):
        torch.compile(model, backend="aot_eager")(inputs()).sum().backward()
    paths = {"/".join(row.path) for row in busytime.collect().scopes}
    assert paths >= {"Sequential", "backward/Sequential"}
    assert "Sequential/backward" not in paths


def test_the_report_says_why_compiled_scopes_and_modules_have_no_rows(run):
    program = """
        import torch

        def scoped(values):
            with busytime.scope("inside"):
                return values * 2

        if {annotates}:
            busytime.annotate()
        function = torch.nn.Sequential(torch.nn.Tanh()) if {annotates} else scoped
        torch.compile(function, backend="eager", fullgraph=True)(torch.ones(2))
        busytime.reset()
        print(*busytime.collect().warnings)
    """
    for annotates in (False, True):
        done = run(program.format(annotates=annotates))
        assert "torch.compile has compiled have no rows" in done.stdout
        assert "global hooks" not in done.stderr
