"""A real node_exporter, Prometheus and promtool read our files, rules and dashboard.

The servers listen on loopback only. They are looked for on the PATH, where tests/run puts them.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import service_rig as rig
from service_rig import eventually

MONITORING = Path(__file__).parents[2] / "examples/monitoring"
PROMETHEUS, PROMTOOL = shutil.which("prometheus"), shutil.which("promtool")
EXPORTER = shutil.which("prometheus-node-exporter") or shutil.which("node_exporter")

# A scope's name, and its label.
NAMES = {
    b'a"} 1\nbusytime_running{report="x': 'a"} 1\nbusytime_running{report="x',
    b"back\\slash\\": "back\\slash\\",
    b"# HELP x": "# HELP x",
    "求解 \U0001f600".encode(): "求解 \U0001f600",
    b"\x1b[2J\r\t": r"\x1b[2J\x0d\t",
    b"nul\0": r"nul\x00",
    "\u202eabc".encode(): r"\u202eabc",
    b"\xed\xa0\x80": r"\xed\xa0\x80",
    b"\xfe": r"\xfe",
    b"\xff": r"\xff",
    rb"\xff": r"\xff",
}


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def get(url):
    """None while the server is starting."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=rig.PATIENCE) as response:
            return response.read().decode()
    except urllib.error.HTTPError as refusal:
        assert refusal.code == 503, refusal.read()
    except urllib.error.URLError:
        pass
    return None


class Promtool(rig.Case):
    def promtool(self, *arguments, text=None):
        done = subprocess.run([PROMTOOL, *arguments], input=text, capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())

    def test_the_sample_reports_are_valid_and_follow_the_conventions(self):
        subprocess.run([rig.BIN / "write_samples", self.folder], check=True, capture_output=True)
        files = list(self.folder.glob("*.prom"))
        self.assertGreater(len(files), 5)
        for file in files:
            with self.subTest(file.name):
                self.promtool("check", "metrics", text=file.read_bytes())
                lines = file.read_text().splitlines()
                series = [line.rpartition(" ")[0] for line in lines if not line.startswith("#")]
                self.assertEqual(len(series), len(set(series)))

    def test_the_alerts_fire_when_they_should_and_only_then(self):
        self.promtool("check", "rules", MONITORING / "alerts.yml")
        self.promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))


class Servers(rig.Case):
    def run_server(self, *command):
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)

    def setUp(self):
        super().setUp()
        exporter = free_address()
        self.run_server(
            EXPORTER,
            f"--web.listen-address={exporter}",
            "--collector.disable-defaults",
            "--collector.textfile",
            f"--collector.textfile.directory={self.folder}",
        )
        eventually(lambda: get(f"http://{exporter}/metrics"))
        self.address = free_address()
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        config = {
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "rule_files": [str(MONITORING / "alerts.yml")],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
        }
        (home / "config.yml").write_text(json.dumps(config))
        self.run_server(
            PROMETHEUS,
            f"--web.listen-address={self.address}",
            f"--config.file={home / 'config.yml'}",
            f"--storage.tsdb.path={home}",
        )

    def api(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        return json.loads(eventually(lambda: get(url)))["data"]

    def values(self, query, by="scope"):
        results = self.api("query", query=query)["result"]
        return {each["metric"].get(by): float(each["value"][1]) for each in results}

    def test_the_figures_of_several_processes_arrive_and_fill_the_dashboard(self):
        ranks = [self.serve("api.%r.prom", RANK=str(rank)) for rank in range(2)]
        # Two more without a rank, which differ only in their files' names.
        others = [self.serve("one.prom"), self.serve("two.prom")]
        for other in others:
            other.calls(1, "step")
        for name in NAMES:
            others[0].calls(1, name)
        for ending in "ab":
            others[1].calls(1, "x" * 500 + ending)
        for calls in [10, 20, 30]:
            for rank in ranks:
                rank.calls(10, "step", microseconds=700)
                rank.do("batch 4")
                rank.do("collective")
                rank.do("reset")
            query = 'busytime_scope_calls_total{scope="step",rank!=""}'
            wanted = {"0": calls, "1": calls}
            eventually(lambda query=query, wanted=wanted: self.values(query, "rank") == wanted)

        labels = list(NAMES.values())
        self.assertEqual(
            self.values('busytime_scope_calls_total{report="one",scope!="step"}'),
            {label: labels.count(label) for label in labels},
        )
        long = self.values('busytime_scope_calls_total{report="two",scope=~"x+.*"}')
        self.assertEqual([len(label) < 256 for label in long], [True, True])
        self.assertEqual(len(self.values("busytime_running", "report")), 4)
        self.assertEqual(self.values("max_over_time(node_textfile_scrape_error[1h])"), {None: 0})
        self.assertEqual(
            self.values("sum(resets(busytime_scope_busy_seconds_total[1h]))"), {None: 0}
        )
        buckets = 'sum by (le) (rate(busytime_call_busy_seconds_bucket{rank="0"}[1h]))'
        self.assertTrue(0.0005 < self.values(f"histogram_quantile(0.95, {buckets})")[None] <= 0.001)

        self.assertEqual(self.values('busytime_call_latency_seconds_count{rank="0"}')["step"], 30)
        self.assertEqual(
            self.values('busytime_call_latency_seconds_bucket{rank="0",le="0.0005"}')["step"], 0
        )
        per_item = (
            "busytime_scope_declared_busy_seconds_total / busytime_scope_declared_items_total"
        )
        self.assertAlmostEqual(self.values(per_item)["batch"], 25e-6)

        self.check_dashboard()
        rules = [rule for group in self.api("rules")["groups"] for rule in group["rules"]]
        self.assertEqual(
            [(rule["health"], rule.get("state", "inactive")) for rule in rules],
            [("ok", "inactive")] * 6,
        )

        self.assertEqual(ranks[0].finish(), 0)
        eventually(lambda: self.values('busytime_running{rank!=""}', "rank") == {"0": 0, "1": 1})

    def check_dashboard(self):
        dashboard = json.loads((MONITORING / "dashboard.json").read_text())
        variables = {"$__rate_interval": "1h"}
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                metric, label = variable["query"].removeprefix("label_values(")[:-1].split(", ")
                self.assertTrue(self.api(f"label/{label}/values", **{"match[]": metric}))
                variables["$" + variable["name"]] = variable["allValue"]
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
        self.assertGreater(len(queries), 8)
        for query in queries:
            for name, value in variables.items():
                query = query.replace(name, value)
            with self.subTest(query):
                self.assertTrue(self.api("query", query=query)["result"])


if __name__ == "__main__":
    if not (PROMETHEUS and PROMTOOL and EXPORTER):
        print("skipped: prometheus, promtool and node_exporter are not all on the PATH")
        sys.exit(rig.SKIPPED)
    rig.main()
