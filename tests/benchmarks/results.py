"""The loads' names, and what has been measured on them."""

from collections import defaultdict
from dataclasses import dataclass, field

from workers import Reply

CALLS_PER_ROUND = {
    "empty": 4000,
    "10us": 1000,
    "blocks": 15,
    "graph": 50,
    "update": 20,
    "poll-10us": 4000,
    "poll-20us": 2000,
    "threads": 4000,
    "sort": 200,
    "large-sort": 30,
    "eager": 1,
    "training": 4,
    "graphed": 40,
    "pipeline": 40,
    "token": 20,
}
REAL_LOADS = {"PyTorch": ["eager", "training", "graphed"], "C++": ["pipeline", "token"]}
ALL_REAL_LOADS = [load for loads in REAL_LOADS.values() for load in loads]
LAUNCH_LOADS = [load for load in CALLS_PER_ROUND if load not in ALL_REAL_LOADS]
SAMPLED_LOADS = ["empty", "graph", "blocks"]

# configuration -> round -> value; values of the same round were taken side by side
Series = dict[str, dict[int, float]]


@dataclass
class Results:
    device: str = ""
    # By load, microseconds per call (per node for the graph); "sampled empty" likewise; "scope" and
    # "clock" in nanoseconds; "latency" in microseconds; "idle" in percent of a core.
    series: dict[str, Series] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )
    # By real load: the stretches of rounds with and without a budget, and the budget's report.
    budgets: dict[str, Reply] = field(default_factory=dict)
    busy_per_call_ns: dict[str, float] = field(default_factory=dict)  # when fully traced
    memory: list[Reply] = field(default_factory=list)
    compile_s: dict[str, float] = field(default_factory=dict)
    counts: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def miscounted(self, message: str) -> None:
        self.failures.append(message)
        print(f"FAILED {message}", flush=True)
