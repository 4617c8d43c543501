"""PyTorch's loads, with random weights: `torch_worker.py none|unused|busytime|kineto|proton SOCKET`.

It answers the requests of worker.cpp that apply to them.
"""

import importlib
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from peer import PROFILERS, serve
from transformers import LlamaConfig, LlamaForCausalLM  # type: ignore[import-not-found]

Step = Callable[[], object]


def eager_decoding(llama: Any) -> Step:
    prompt = torch.randint(3, llama.config.vocab_size, (1, 256))
    options = {"min_new_tokens": 10, "max_new_tokens": 10, "do_sample": False, "pad_token_id": 0}
    mask = torch.ones_like(prompt)
    return lambda: llama.generate(prompt, attention_mask=mask, **options).tolist()


def graphed_decoding(llama: Any) -> Step:
    """One token for each of 8 sequences, through 16 layers, which the host then reads."""
    state, cache = torch.randn(8, 2048), torch.randn(8, 16, 512, 128)

    @torch.no_grad()
    def choose_tokens() -> Any:
        x = state
        for layer in 2 * list(llama.model.layers):
            query = layer.self_attn.q_proj(layer.input_layernorm(x)).view(8, 16, 1, 128)
            attended = torch.nn.functional.scaled_dot_product_attention(query, cache, cache)
            x = x + layer.self_attn.o_proj(attended.reshape_as(x))
            x = x + layer.mlp(layer.post_attention_layernorm(x))
        return llama.lm_head(x).argmax(-1)

    choose_tokens()  # libraries can't set themselves up during a capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tokens = choose_tokens()
    graph.inputs = llama, state, cache  # a graph does not keep alive the memory that it reads
    return lambda: (graph.replay(), tokens.tolist())


def training() -> Step:
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, 4)
    optimizer = torch.optim.AdamW(encoder.parameters(), 1e-5, fused=True)
    batch = torch.randn(32, 512, 1024)

    def step() -> None:
        encoder(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def build_steps() -> dict[str, Step]:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.bfloat16)
    shape = LlamaConfig(
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=8,
        num_attention_heads=16,
        num_key_value_heads=4,
    )
    # A default device that stayed would send every call of the loads through Python once more.
    with torch.device("cuda"):
        llama = LlamaForCausalLM(shape).eval()
        steps = {
            "eager": eager_decoding(llama),
            "training": training(),
            "graphed": graphed_decoding(llama),
        }
    for step in 2 * list(steps.values()):
        step()
    torch.cuda.synchronize()
    return steps


class Loads:
    """Each public method answers the request of its name."""

    def __init__(self, tracer: str) -> None:
        self.tracer = tracer
        self.busytime: Any = None
        self.count_profiled: Callable[[], int] | None = None
        self.scope: Callable[[str], AbstractContextManager[object]] = nullcontext
        self.steps: dict[str, Step] = {}
        self.calls: Counter[str] = Counter()

    def context(self) -> object:
        if self.tracer in ("unused", "busytime"):
            self.busytime = importlib.import_module("busytime")
        return {"device": torch.cuda.get_device_name()}

    def prepare(self, marks: str) -> None:
        if marks == "scope":
            self.scope = self.busytime.scope
        with self.scope("prepare"):
            self.steps = build_steps()
        if self.tracer in PROFILERS:
            self.count_profiled = PROFILERS[self.tracer]()

    def run(self, load: str, calls: str, processor: str, stays: bool = True) -> object:
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {int(processor)} & allowed or allowed)
        if stays:
            self._time(load, int(calls) // 10)
        else:
            os.sched_setaffinity(0, allowed)
        taken = self._time(load, int(calls))
        os.sched_setaffinity(0, allowed)
        return {"ns": taken}

    def step(self, load: str, calls: str, processor: str) -> object:
        return self.run(load, calls, processor, stays=False)

    def launched(self) -> object:
        """Only a tracer knows how many operations a call has."""
        return {load: {"calls": calls} for load, calls in self.calls.items()}

    def report(self) -> object:
        if self.count_profiled:
            return {"operations": self.count_profiled()}
        return self.busytime.collect().json

    def pause(self) -> None:
        self.busytime.pause()

    def reset(self) -> None:
        self.busytime.reset()

    def _time(self, load: str, calls: int) -> int:
        self.calls[load] += calls
        began = time.perf_counter_ns()
        for _ in range(calls):
            with self.scope(load):
                self.steps[load]()
        torch.cuda.synchronize()
        return time.perf_counter_ns() - began


def main() -> None:
    tracer, address = sys.argv[1:]
    loads = Loads(tracer)

    def answer(request: str) -> str:
        verb, *arguments = request.split()
        return json.dumps(getattr(loads, verb)(*arguments) or {})

    serve(address, answer)
    if tracer in PROFILERS:
        os._exit(0)  # a profiler that is still running would spend seconds on its records


if __name__ == "__main__":
    main()
