"""The programs of the corpus, and what a report should say about each. Model-labelled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    kind: str  # of the finding that the planted problem should give
    advice: str  # part of the remedy that the pair applies, as the finding should give it


PAIRS = {
    "small_solver": Label("launch_bound", "graph"),
    "patch_loop": Label("launch_bound", "batch"),
    "convergence_check": Label("synchronization", "less often"),
    "checked_launches": Label("synchronization", "Remove"),
    "early_wait": Label("synchronization", "Remove"),
    "host_coefficients": Label("host_stall", "host work"),
    "compiled_at_launch": Label("slow_first_call", "architecture"),
    "scratch_array": Label("allocation", "reuse"),
    "thrust_sort": Label("allocation", "allocator"),
    "released_pool": Label("allocation", "cudaMemPoolAttrReleaseThreshold"),
    "pageable_upload": Label("blocking_copy", "Pin"),
    "pinned_upload": Label("serial_copy", "stream of its own"),
    "pageable_frames": Label("blocking_copy", "Pin"),
    "one_block_norm": Label("idle_multiprocessors", "more blocks"),
    "fixed_grid": Label("idle_multiprocessors", "more blocks"),
    "two_models": Label("default_stream", "cudaStreamNonBlocking"),
    "urgent_requests": Label("blocked", "priority"),
    "torch_logged_loss": Label("synchronization", ".item()"),
    "torch_power_iteration": Label("synchronization", ".item()"),
    "torch_oscillators": Label("launch_bound", "graph"),
    "torch_weight_average": Label("launch_bound", "batch"),
    "torch_emptied_cache": Label("allocation", "empty_cache"),
    "torch_pageable_batches": Label("blocking_copy", "pin_memory"),
    "torch_tokenizer": Label("host_stall", "host work"),
    "torch_first_request": Label("slow_first_call", "--window"),
}

# A name that ends in .whole is measured with its start-up, and may get `slow_first_call`.
HEALTHY = (
    "large_solver",
    "rare_checks",
    "overlapped_pipeline",
    "graph_solver",
    "worker_thread",
    "ensemble",
    "pooled_scratch",
    "hidden_host_work",
    "large_solver.whole",
    "overlapped_pipeline.whole",
    "torch_training",
    "torch_long_steps",
    "torch_graphed_inference",
    "torch_attention",
    "torch_training.whole",
)

# These multiply in FP32, which is their only problem. The PyTorch pairs do so beside their own.
IN_FP32 = ("torch_training", "torch_long_steps", "torch_graphed_inference", "torch_training.whole")

VARIANTS = tuple(name + variant for name in PAIRS for variant in ("", ".remedied"))
