"""Prints the measurements, and holds them against the targets."""

from collections.abc import Iterator
from functools import partial
from statistics import mean, median, quantiles

from checks import rows_of
from results import ALL_REAL_LOADS, LAUNCH_LOADS, SAMPLED_LOADS, Results, Series
from workers import NATIVE, PEERS, REAL, SAMPLED, Reply

ORDER = [*NATIVE, "baseline", *PEERS]
# A target's wording, the figure with its context, and whether it is met; None if not measured.
Verdict = tuple[str, str, bool | None]


def pairs(series: Series, first: str, second: str) -> list[tuple[float, float]]:
    others = series.get(second, {})
    return [(value, others[at]) for at, value in series.get(first, {}).items() if at in others]


def ratio(series: Series, first: str, second: str) -> float | None:
    """The median, over the rounds, of one configuration's time over the other's."""
    both = pairs(series, first, second)
    return median(a / b for a, b in both) if both else None


def ratio_of_totals(series: Series, first: str, second: str) -> float:
    """Unlike a median, this includes costs that arise only in some rounds."""
    both = pairs(series, first, second)
    return sum(a for a, _ in both) / sum(b for _, b in both)


def percentile(values: list[float], rank: int) -> float:
    return quantiles(values, n=100, method="inclusive")[rank - 1] if values[1:] else values[0]


def spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({percentile(values, 25):.2f}-{percentile(values, 75):.2f})"


def print_table(title: str, rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"\n{title}")
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_series(
    results: Results, order: list[str], title: str, columns: list[str], base: str | None = None
) -> None:
    def cell(series: Series, name: str) -> str:
        if base is None:
            return spread(list(series[name].values())) if series.get(name) else ""
        value = ratio(series, name, base)
        return f"{value:.3f}" if value else ""

    columns = [column for column in columns if column in results.series]
    rows = [[name, *(cell(results.series[c], name) for c in columns)] for name in order]
    if rows := [row for row in rows if any(row[1:])]:
        print_table(title, [["", *columns], *rows])


def print_times(results: Results) -> None:
    table = partial(print_series, results, ORDER)
    table("Microseconds per kernel, graph node or sort: median (quartiles)", LAUNCH_LOADS)
    table("Times untraced: median of the rounds' ratios", LAUNCH_LOADS, "untraced")
    table("Times the floor", LAUNCH_LOADS, "floor")
    table(
        "Empty scope and clock read in ns; get() after the end in us", ["scope", "clock", "latency"]
    )
    if idle := results.series.get("idle"):
        rows = [[name, f"{idle[name][0]:.2f}"] for name in ORDER if name in idle]
        print_table("Percent of a core while idle", rows)


def budget_figures(load: str, results: Results) -> dict[str, str]:
    budget = results.budgets[load]
    report = budget["report"]
    cost = report.get("cost") or {}
    estimated = rows_of(report).get(load, {}).get("estimated") or {}
    traced_busy = budget["calls"] * results.busy_per_call_ns.get(load, 0)

    def over(value: float | None, base: float) -> str:
        return f"{value / base:.3f}" if value is not None and base else "-"

    def lumps(*stretches: str) -> str:
        return f"{mean(mean(budget[each]) / median(budget[each]) for each in stretches):.3f}"

    return {
        "times untraced": f"{budget['slowdown']:.3f}",
        "noise: untraced after over before": f"{drift(budget):.3f}",
        "mean round over median": lumps("rounds"),
        "the same, untraced": lumps("before", "after"),
        "the report's own cost": over(cost.get("share"), 1),
        "traced share of the time": over(report["observed_ns"], report["wall_ns"]),
        "finalised": str((report.get("detached") or {}).get("finalized", "-")),
        "estimated calls over those made": over(estimated.get("calls"), budget["calls"]),
        "estimated busy over fully traced": over(estimated.get("busy_ns"), traced_busy),
    }


def drift(budget: Reply) -> float:
    return float(mean(budget["after"]) / mean(budget["before"]))


def print_real_loads(results: Results) -> None:
    table = partial(print_series, results, REAL)
    table("Real loads, microseconds per step: median (quartiles)", ALL_REAL_LOADS)
    table("Times the mean of both untraced: median of ratios", ALL_REAL_LOADS, "both untraced")
    print("  An unused program launches its graph until it is rid of CUPTI, before that is timed.")
    if columns := [budget_figures(load, results) for load in results.budgets]:
        rows = [[figure, *(column[figure] for column in columns)] for figure in columns[0]]
        title = "With a budget of 2%: totals of running without a break, after start-up"
        print_table(title, [["", *results.budgets], *rows])
    for load, budget in results.budgets.items():
        if reason := (budget["report"].get("cost") or {}).get("reason"):
            print(f"  {load}: {reason}")


def print_memory(results: Results) -> None:
    rows = [
        [row["name"], f"{row['millions']:g} M", f"{row['host']:.1f}", f"{row['device']:.1f}"]
        for row in results.memory
    ]
    print_table("Memory in MB", [["", "operations", "host peak", "device"], *rows])


def at_most(results: Results, load: str, name: str, limits: dict[str, float]) -> Verdict:
    """Met if `name` is within the limit against any one of the given configurations."""
    series = results.series.get(load, {})
    wording = " or ".join(f"{limit:.2f} x {base}" for base, limit in limits.items())
    found = {base: value for base in limits if (value := ratio(series, name, base))}
    figures = ", ".join(
        f"{value:.3f} (totals {ratio_of_totals(series, name, base):.3f})"
        for base, value in found.items()
    )
    met = any(value <= limits[base] for base, value in found.items()) if found else None
    return f"{name}, {load}: {wording}", figures, met


def against_peers(results: Results, load: str) -> Verdict:
    series = results.series.get(load, {})
    found = {peer: value for peer in PEERS if (value := ratio(series, "busytime", peer))}
    figures = ", ".join(f"{value:.3f} x {peer}" for peer, value in found.items())
    met = max(found.values()) <= 1 if found else None
    return f"busytime, {load}: the cheapest peer", figures, met


def real_verdicts(results: Results) -> Iterator[Verdict]:
    for load, budget in results.budgets.items():
        figures = f"{budget['slowdown']:.3f} (untraced varied by {abs(drift(budget) - 1):.1%})"
        yield f"budget, {load}: 1.02 x untraced", figures, budget["slowdown"] <= 1.02
    for name in ("unused", "paused"):
        for load in ALL_REAL_LOADS:
            yield at_most(results, load, name, {"both untraced": 1.01})
    for load in ALL_REAL_LOADS:
        yield against_peers(results, load)


def launch_verdicts(results: Results) -> Iterator[Verdict]:
    for load in ("empty", "graph", "threads"):
        yield at_most(results, load, "busytime", {"floor": 1.05})
        yield against_peers(results, load)
    for load in ("10us", "sort", "large-sort"):
        yield at_most(results, load, "busytime", {"untraced": 1.03, "floor": 1.01})
    if both := pairs(results.series.get("empty", {}), "busytime+stream", "floor+events"):
        extra = median(a - b for a, b in both)
        yield "given a stream: 0.3 us over floor+events", f"{extra:+.2f} us", extra <= 0.3
    yield at_most(results, "empty", "off", {"untraced": 1.02})
    yield at_most(results, "graph", "whole", {"untraced": 1.05})
    for load in ("poll-10us", "poll-20us"):
        yield at_most(results, load, "busytime", {"untraced": 1.1})
    for load in SAMPLED_LOADS:
        series = results.series.get(f"sampled {load}", {})
        for name in SAMPLED:
            if pairs(series, name, "untraced"):
                mean = ratio_of_totals(series, name, "untraced")
                figures = f"{mean:.3f} (median {ratio(series, name, 'untraced'):.3f})"
                yield f"{name}, {load}: 1.02 x untraced over time", figures, mean <= 1.02


def host_verdicts(results: Results) -> Iterator[Verdict]:
    def values(figure: str, name: str) -> list[float]:
        return list(results.series.get(figure, {}).get(name, {}).values())

    if scopes := values("scope", "busytime"):
        reads = median(a / b for a, b in zip(scopes, values("clock", "busytime"), strict=True))
        yield "empty scope: 3.5 clock reads", f"{reads:.2f} ({median(scopes):.0f} ns)", reads <= 3.5
    if scopes := values("scope", "off"):
        yield "off, empty scope: 2 ns", f"{median(scopes):.2f} ns", median(scopes) <= 2
    if delays := values("latency", "busytime"):
        figures = (
            f"{median(delays):.0f} us (p95 {percentile(delays, 95):.0f}, max {max(delays):.0f})"
        )
        yield "get(): 150 us after the end", figures, median(delays) <= 150
    for share in values("idle", "busytime"):
        yield "idle: 0.5% of a core", f"{share:.2f}%", share < 0.5


def memory_verdicts(results: Results) -> Iterator[Verdict]:
    floor = next((row["host"] for row in results.memory if row["name"] == "floor"), None)
    for name in ("busytime", "open scope"):
        rows = [row for row in results.memory if row["name"] == name]
        if rows and floor:
            over = max(row["host"] for row in rows) - floor
            yield f"{name}, host memory: 32 MB over the floor", f"{over:+.1f} MB", over <= 32
        for kind in ("host", "device") if rows[1:] else ():
            growth = rows[-1][kind] - rows[0][kind]
            yield f"{name}, {kind} memory: flat within 2 MB", f"{growth:+.1f} MB", growth <= 2


def compile_verdicts(results: Results) -> Iterator[Verdict]:
    if not results.compile_s:
        return
    empty = results.compile_s["empty"]
    for header, limit in (
        ("scope.hpp", 1.25),
        ("results.hpp", 5),
        ("results.hpp, printing", 5),
        ("busytime.hpp", 18),
        ("busytime.hpp, compiled", 2.5),
    ):
        taken = results.compile_s[header]
        figures = f"{taken:.2f} s against {empty:.2f} s ({taken / empty:.1f} x)"
        yield f"{header} takes {limit} x an empty file's time", figures, taken <= limit * empty


def print_verdicts(results: Results) -> None:
    if results.counts:
        print_table(
            "Counted in the last run", [list(row) for row in sorted(results.counts.items())]
        )
    rows = [
        ["met" if met else "MISSED", wording, figures]
        for verdicts in (
            launch_verdicts,
            real_verdicts,
            host_verdicts,
            memory_verdicts,
            compile_verdicts,
        )
        for wording, figures, met in verdicts(results)
        if met is not None
    ]
    if rows:
        print_table("Targets (each an upper limit; those not measured are left out)", rows)
    if results.failures:
        print("\nFailures, which put the figures of these configurations in doubt")
        for failure in dict.fromkeys(failure.splitlines()[0] for failure in results.failures):
            print(f"  {failure}")
