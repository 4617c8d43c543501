"""Runs .ci/layers.py on small trees of headers that keep or break each of its rules."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKER = Path(__file__).resolve().parents[2] / ".ci/layers.py"


def complaints(headers: dict[str, str]) -> str:
    """Each header includes the one that it maps to, if any. Empty if the checker accepts them."""
    with tempfile.TemporaryDirectory() as root:
        for name, included in headers.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#include {included or '<string>'}\n", encoding="utf-8")
        run = subprocess.run(
            [sys.executable, CHECKER, root], capture_output=True, text=True, check=False
        )
    return run.stdout + run.stderr if run.returncode != 0 else ""


class LayersTest(unittest.TestCase):
    def test_earlier_layers_and_data_types_may_be_included(self) -> None:
        headers = {
            "detail/engine/a.hpp": '"../capture/cupti/b.hpp"',
            "detail/capture/cupti/b.hpp": '"../../os/c.hpp"',
            "detail/os/c.hpp": '"../../status.hpp"',
            "status.hpp": "",
        }
        self.assertEqual(complaints(headers), "")

    def test_a_later_layer_is_refused_in_either_spelling(self) -> None:
        for included in ('"../engine/b.hpp"', "<busytime/detail/engine/b.hpp>"):
            headers = {"detail/os/a.hpp": included, "detail/engine/b.hpp": ""}
            self.assertIn("os must not include engine", complaints(headers))

    def test_capture_reaches_neither_analysis_nor_formats_through_a_public_header(self) -> None:
        for layer in ("analysis", "analysis/names", "formats"):
            headers = {
                "detail/capture/a.hpp": '"../../public.hpp"',
                "public.hpp": f'"detail/{layer}/b.hpp"',
                f"detail/{layer}/b.hpp": "",
            }
            chain = f"detail/capture/a.hpp -> public.hpp -> detail/{layer}/b.hpp"
            self.assertIn(chain, complaints(headers))

    def test_the_folders_of_the_analysis_are_layers(self) -> None:
        totals, usage = "detail/analysis/totals/a.hpp", "detail/analysis/usage/b.hpp"
        analyzer = "detail/analysis/c.hpp"
        in_order = {analyzer: '"usage/b.hpp"', usage: '"../totals/a.hpp"', totals: ""}
        self.assertEqual(complaints(in_order), "")
        self.assertIn(
            "analysis/totals must not include analysis/usage",
            complaints({totals: '"../usage/b.hpp"', usage: ""}),
        )
        self.assertIn(
            "analysis/usage must not include analysis:",
            complaints({usage: '"../c.hpp"', analyzer: ""}),
        )
        self.assertIn("none of the layers", complaints({"detail/analysis/misc/a.hpp": ""}))

    def test_an_unknown_folder_and_an_empty_tree_are_refused(self) -> None:
        self.assertIn("none of the layers", complaints({"detail/misc/a.hpp": ""}))
        self.assertIn("no headers", complaints({}))


if __name__ == "__main__":
    unittest.main()
