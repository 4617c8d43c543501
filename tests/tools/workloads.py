"""Programs that know nothing of busytime, for frameworks.cpp: workloads.py NAME LOCK [TRACE].

They run side by side and share the file LOCK, which each takes for itself while it is being timed.
Given TRACE, a training loop runs under torch.profiler and writes the trace there.
"""

import fcntl
import multiprocessing
import sys
import time

STEPS = 20
PHASES = ("forward", "backward", "optimizer")


class Training:
    def __init__(self, width, compiled=False, capturable=False):
        import torch
        from torch import nn

        torch.manual_seed(0)
        self.model = nn.Sequential(
            nn.Linear(width, width, device="cuda"),
            nn.GELU(),
            nn.Linear(width, width, device="cuda"),
        )
        self.batch = torch.randn(width // 2, width, device="cuda")
        self.optimizer = torch.optim.Adam(self.model.parameters(), capturable=capturable)
        self.find_loss = torch.compile(self.loss_of) if compiled else self.loss_of
        self.loss = None
        self.phases = [self.forward, self.backward, self.optimizer.step]

    def loss_of(self, batch):
        return self.model(batch).square().mean()

    def forward(self):
        self.optimizer.zero_grad()
        self.loss = self.find_loss(self.batch)

    def backward(self):
        self.loss.backward()

    def capture(self, stream):
        """Replaces each phase with a graph, in which a range was captured too."""
        import torch

        pool = torch.cuda.graph_pool_handle()
        self.graphs = [torch.cuda.CUDAGraph() for _ in self.phases]
        self.optimizer.zero_grad()
        for graph, phase in zip(self.graphs, self.phases):
            capturing = torch.cuda.graph(graph, pool=pool, stream=stream)
            with capturing, torch.cuda.nvtx.range("captured"):
                phase()
        self.phases = [graph.replay for graph in self.graphs]

    def run(self, steps, after_phase=lambda: None):
        import torch

        for _ in range(steps):
            for name, phase in zip(PHASES, self.phases):
                with torch.cuda.nvtx.range(name):
                    phase()
                after_phase()
        torch.cuda.synchronize()


def train(style, lock, trace):
    import torch

    fcntl.flock(lock, fcntl.LOCK_SH)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        training = Training(4096, compiled=style == "compiled", capturable=style == "graphs")
        training.run(3)
        if style == "graphs":
            training.capture(stream)
        torch.cuda._sleep(1)
        torch.cuda.synchronize()

        fcntl.flock(lock, fcntl.LOCK_EX)
        time.sleep(1.5)  # or the others' warm-up would count as sharing the GPU
        training.run(STEPS)  # until the clocks have risen
        if trace:
            activities = [torch.profiler.ProfilerActivity.CUDA]
            with torch.profiler.profile(activities=activities) as session:
                # A spin_kernel marks the end of each phase.
                training.run(STEPS, lambda: torch.cuda._sleep(1))
            session.export_chrome_trace(trace)
        else:
            torch.cuda.profiler.start()
            training.run(STEPS)
            torch.cuda.profiler.stop()
        fcntl.flock(lock, fcntl.LOCK_UN)


def emit_nvtx(lock):
    import torch

    fcntl.flock(lock, fcntl.LOCK_SH)
    training = Training(256)
    with torch.autograd.profiler.emit_nvtx():
        training.run(STEPS)


def job(uses_gpu):
    import torch

    with torch.cuda.nvtx.range("job"):
        values = torch.ones(1024, device="cuda" if uses_gpu else "cpu")
        with torch.cuda.nvtx.range("add"):
            for _ in range(5):
                values += 1


def workers(lock):
    import torch

    fcntl.flock(lock, fcntl.LOCK_SH)
    with torch.cuda.nvtx.range("parent"):
        context = multiprocessing.get_context("fork")
        started = [context.Process(target=job, args=(uses,)) for uses in (True, True, False)]
    for worker in started:
        worker.start()
    for worker in started:
        worker.join()
    sys.exit(any(worker.exitcode != 0 for worker in started))


def jax_script(lock):
    import jax
    import jax.numpy as jnp

    def loss(weights, batch):
        return jnp.mean(jnp.square(jnp.tanh(batch @ weights[0]) @ weights[1]))

    @jax.jit
    def step(weights, batch):
        return [w - 0.01 * g for w, g in zip(weights, jax.grad(loss)(weights, batch))]

    fcntl.flock(lock, fcntl.LOCK_SH)
    weights = [jnp.full((256, 256), 0.01), jnp.full((256, 256), 0.02)]
    batch = jnp.ones((128, 256))
    for _ in range(STEPS):
        weights = step(weights, batch)
    jax.block_until_ready(weights)


def main(name, lock_path, trace=None):
    others = {"emit_nvtx": emit_nvtx, "workers": workers, "jax": jax_script}
    with open(lock_path, "a") as lock:
        if name in others:
            others[name](lock)
        else:
            train(name, lock, trace)


if __name__ == "__main__":
    main(*sys.argv[1:])
