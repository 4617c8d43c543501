"""Opens the HTML report in headless Chromium. Usage: page_test.py WRITE_SAMPLES"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from urllib.parse import unquote

WRITER = sys.argv.pop(1)
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
folder = Path(scratch.name)

HELPERS = """
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(node => node.textContent);
const widths = selector => all(selector).map(node =>
  [node.className, Math.round(100 * node.offsetWidth / node.parentNode.offsetWidth)]);
const click = selector => document.querySelector(selector).click();
const find = text => (search.value = text, search.dispatchEvent(new Event('input')));
const openAll = () => all('.name').forEach((_, i) => all('.name')[i].click());
"""


def setUpModule():
    subprocess.run([WRITER, folder], check=True, stdout=subprocess.PIPE)
    subprocess.run([WRITER, folder, "large"], check=True)


def tearDownModule():
    scratch.cleanup()


def browse(sample, actions):
    """What `actions`, the body of a JavaScript function, returns on the sample's page."""
    page = (folder / f"{sample}.html").read_text(encoding="utf-8")
    watch = "<script>const errors = []; onerror = message => errors.push(message);</script>"
    probe = f"""<script>onload = () => {{ {HELPERS}
        const result = (() => {{ {actions} }})();
        document.body.dataset.result = encodeURIComponent(JSON.stringify([errors, result]));
    }};</script>"""
    file = folder / "probed.html"
    file.write_text(page.replace("<body>", "<body>" + watch, 1) + probe, encoding="utf-8")
    # Chromium's own sandbox cannot start as root or in most containers.
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1300,900"]
    command = [BROWSER, *flags, f"--user-data-dir={folder}/profile", "--dump-dom", file.as_uri()]
    dom = subprocess.run(command, check=True, capture_output=True, timeout=200).stdout.decode()
    errors, result = json.loads(unquote(re.search('<body data-result="([^"]*)"', dom)[1]))
    assert not errors, errors
    return result


class Page(unittest.TestCase):
    def test_the_tree_sorts_among_siblings_and_folds(self):
        orders = browse(
            "full",
            """return [null, '#sort-busy', '#sort-busy', '[id^=sort-delay]', 'button.fold'].map(
                   target => (target && click(target), texts('.name').join(' ')));""",
        )
        self.assertEqual(
            orders,
            [
                "step upload sort (unscoped)",
                "(unscoped) step upload sort",
                "step sort upload (unscoped)",
                "step sort upload (unscoped)",
                "step (unscoped)",
            ],
        )

    def test_the_table_and_the_details_show_their_figures(self):
        headings, cells, details = browse(
            "small",
            """openAll();
               return [texts('#scopes > tr > th'), texts('tr.scope td'), texts('.details p')];""",
        )
        self.assertEqual(
            " ".join(headings[1:-1]),
            "calls ops busy self median gaps delay/call shared elapsed host",
        )
        self.assertEqual(cells[1:7], ["10", "10", "652 us", "652 us", "65.2 us", "0"])
        self.assertRegex(details[1], "^sum 652 us, span 652 us, loading 0; busy")

    def test_bars_and_the_slowest_call_are_drawn_to_scale(self):
        busy, with_delay, without, timeline = browse(
            "full",
            """const sort = () => widths('#scopes > tr:nth-child(4) .bar div');
               const busy = sort();
               click('#with-gaps');
               const without = sort();
               click('#with-delay');
               const both = sort();
               click('.name');
               return [busy, both, without, widths('.lane div')];""",
        )
        self.assertEqual([name for name, _ in busy], ["busy"])
        longest = 198.1  # the bar of "step", which sets the scale of all
        call = [("launch", 0.01), ("busy", 0.4), ("host", 0.29), ("contention", 1.2)]
        for drawn, whole, times in [
            (with_delay, longest, [("busy", 4.4), ("contention", 120), ("launch", 0.7)]),
            (without, longest, [("busy", 4.4), ("contention", 20), ("launch", 0.7)]),
            (timeline[:4], 1.95, call),
        ]:
            for (name, width), (expected, time) in zip(drawn, times, strict=True):
                self.assertEqual(name, expected)
                self.assertAlmostEqual(width, 100 * time / whole, delta=1.5)

    def test_it_shows_summaries_and_findings_and_loads_nothing(self):
        text, links = browse(
            "full", "openAll(); return [document.body.innerText, all('[src], [href]').length];"
        )
        self.assertEqual(links, 0)
        for part in [
            "blocked in step/sort: 120 ms of latency at stake /src/solver.cu:57",
            "cub::DeviceRadixSortOnesweepKernel\t3.4%\t4.40 ms\t600",
            "37.5%\tregisters, shared memory",
            "400 MiB\t10.5 GB/s\t52.0 ms",
            "context creation\t180 ms",
            "Unified memory (an estimate",
        ]:
            self.assertIn(part, text)
        self.assertNotRegex(text, "undefined|NaN|null|false|Tracing adds|SMs")

    def test_green_contexts_and_slowed_kernels_are_shown(self):
        text = browse("launches", "return document.body.innerText;")
        for part in ["quick *\t100.0%", "confined\t100.0%", "\t16 (green context)\t", "\tall\t"]:
            self.assertIn(part, text)
        self.assertEqual(text.count("* Tracing adds work to every block"), 1)
        self.assertNotRegex(text, "undefined|NaN|null|false")

    def test_usage_is_shown_with_its_estimates_marked(self):
        tables, injected, text = browse(
            "usage", "openAll(); return [usage.innerText, all('img').length, texts('main')[0]];"
        )
        self.assertRegex(tables, r"\n +step/sort +~2.79 GiB .* too small for the GPU\n")
        self.assertIn("NVML gave <img src=x", tables)
        self.assertEqual(injected, 0)
        for part in ["40.0 J", "1.76 GHz", "50.0 TFLOP/s", "it had samples alone for 3%"]:
            self.assertIn(part, text.replace(tables.replace("\n", ""), ""))
        self.assertNotRegex(text, "undefined|NaN|null")

    def test_hostile_names_stay_text(self):
        title, injected, names, text = browse(
            "hostile",
            """openAll();
               return [document.title, all('img, main script').length, texts('.name'),
                       texts('main')[0] + all('[title]').map(node => node.title)];""",
        )
        self.assertEqual((title, injected), ("busytime report", 0))
        self.assertIn("</script><script>document.title='taken'</script>", names)
        self.assertIn("排序 Сортировка فرز 🚀", names)
        self.assertNotRegex(text, "[\0-\x1f\u202e\u2066]")

    def test_absent_figures_are_not_zero(self):
        cells, alerts = browse(
            "events", "openAll(); return [texts('tr.scope td'), texts('.alert')];"
        )
        self.assertEqual(cells[3:11], ["n/a"] * 6 + ["12.5 ms", "250 us"])
        self.assertIn("CUPTI is held by another tool", alerts)

    def test_a_sampled_run_and_a_recording_are_labelled(self):
        text = browse("labelled", "return document.body.innerText;")
        self.assertIn("(a recording)", text)
        self.assertIn("one window in 20", text)
        self.assertIn("the budget of 2.0% was not held: no <safe>", text)
        self.assertRegex(text, r"step +2000 +~9000 +~3.40 s +170 ms(.|\n)*GPU 0")

    def test_search_finds_scopes_and_kernels_with_their_ancestors(self):
        found = browse(
            "full",
            """click('button.fold');
               return ['UPL', 'onesweep', 'nowhere', ''].map(
                   text => (find(text), texts('.name').join(' ')));""",
        )
        self.assertEqual(found, ["step upload", "step sort", "", "step (unscoped)"])

    def test_the_account_is_drawn_and_explained(self):
        parts, text = browse("full", "return [widths('.account div'), document.body.innerText];")
        self.assertEqual(parts, [["busy", 65], ["copy", 20], ["idle", 15]])
        self.assertIn("inside cudaFree, in step\t12.0%\t24.0 ms\t100", text)
        self.assertIn("./solver --steps 100; started 2027-01-15T08:00:00.000Z", text)

    def test_the_timeline_is_drawn_and_zooms(self):
        lanes, painted, axes = browse(
            "full",
            """const canvas = all('canvas')[3], {left, width} = canvas.getBoundingClientRect();
               const painted = [0.1, 0.5].map(at =>
                   canvas.getContext('2d').getImageData(at * canvas.width, 1, 1, 1).data[3] > 0);
               const length = () => texts('#run-axis span')[4];
               const before = length();
               for (const [type, at] of [['mousedown', 0.25], ['mouseup', 0.5]])
                   canvas.dispatchEvent(new MouseEvent(type, {clientX: left + at * width}));
               const zoomed = length();
               click('#whole-run');
               return [texts('.run > span'), painted, [before, zoomed, length()]];""",
        )
        self.assertEqual(lanes[2:4], ["thread 4242, waits", "GPU 0, stream 14 (copy)"])
        self.assertEqual(painted, [True, False])
        self.assertRegex(" ".join(axes), r"^\+2.02 ms \+50\d us \+2.02 ms$")

    def test_the_timeline_opens_on_one_labelled_step(self):
        caption, lanes, legend, axes = browse(
            "steps",
            """const length = () => texts('#run-axis span')[4];
               const opened = [texts('#run-caption')[0], texts('.run > span'), texts('#legend span')];
               const lengths = [length()];
               for (const id of ['#whole-run', '#one-step']) lengths.push((click(id), length()));
               return [...opened, lengths];""",
        )
        self.assertEqual(caption, "One typical step of 9000. ")
        self.assertEqual(lanes[0], "steps on the GPU")
        # The run has too many events for a box each, but the step that is shown has not.
        self.assertEqual([text[:9] for text in legend if text], ["sweep 620", "halo 100 "])
        self.assertEqual(axes, ["+1.04 ms", "+9.00 s", "+1.04 ms"])

    def test_source_lines_and_kernels_of_one_name_are_shown(self):
        lines, text = browse("steps", "return [texts('.source'), document.body.innerText];")
        self.assertEqual(lines, ["at <b>.py:42 in step, calling Tensor.item (75.0%)"] * 2)
        self.assertIn("sweep [96 registers]", text)
        self.assertIn("sweep [168 registers]", text)

    def test_without_a_timeline_the_page_says_how_to_keep_one(self):
        self.assertIn("BUSYTIME_TIMELINE=1", browse("small", "return document.body.innerText;"))

    def test_large_reports_stay_under_5_mb_start_folded_and_say_what_they_left_out(self):
        for sample, note in [("numbered", "numbered scopes"), ("huge", r"\d+ scopes, \d+ kernels")]:
            self.assertLess((folder / f"{sample}.html").stat().st_size, 5_000_000)
            rows, text = browse(sample, "return [all('.name').length, document.body.innerText];")
            self.assertIn(rows, range(3, 61))
            self.assertRegex(text, "it leaves out .*" + note)
            self.assertNotRegex(text, "undefined|NaN|null|false")

    def test_a_few_enormous_paths_do_not_push_out_the_other_scopes(self):
        self.assertGreater(browse("huge", "return report.scopes.length;"), 200)

    def test_added_up_scopes_show_only_totals(self):
        text = browse("numbered", "all('.name')[1].click(); return texts('tr.details table');")
        self.assertIn("kerneltotalcallsmul1.50 s15000", text)

    def test_an_empty_report_is_a_page(self):
        self.assertEqual(browse("empty", "return texts('h2');"), ["Timeline", "Scopes"])


if __name__ == "__main__":
    if BROWSER is None:
        print("skipped: Chromium is not installed")
        sys.exit(77)
    unittest.main(verbosity=2)
