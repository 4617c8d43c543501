"""The keywords of `start`, and the flags of busytime-run, against C++'s `options`."""

import re
import subprocess
import sys
from pathlib import Path

import busytime
import pytest

HEADER = Path(busytime.get_include(), "busytime/options.hpp").read_text(encoding="utf-8")


class WasRead(Exception):
    pass


class Telltale:
    def tell(self):
        raise WasRead

    __bool__ = __index__ = __float__ = __fspath__ = tell


def test_start_reads_every_option_of_cpp():
    members = re.findall(r"^  [\w:]+ (\w+)\b.*;$", HEADER.split("struct options")[1], re.MULTILINE)
    members.remove("text")
    assert len(members) >= 22
    for name in members:
        with pytest.raises(WasRead):
            busytime.start(**{name: Telltale()})


@pytest.mark.parametrize("name", ["fast", "injected.library"])
def test_an_unknown_keyword_is_named(name):
    with pytest.raises(TypeError, match=name):
        busytime.start(**{name: "1"})


def test_keywords_reach_the_engine(run):
    program = """
        busytime.start(mode="events", sample=3, report="run.json", timeout=0.5, arguments=True)
        with busytime.scope("step"):
            pass
        report = busytime.collect()
        print(report.source != "cupti", report.sample, len(report.command_line))
    """
    assert run(program).stdout == "True 3 3\n"


def test_every_variable_has_a_flag():
    shown = subprocess.run(
        [Path(sys.executable).with_name("busytime-run"), "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    renamed = {"": "mode", "REPORT": "output", "NVTX": "no-nvtx", "API": "no-api"}
    renamed["LINES"] = "no-lines"
    for variable in re.findall(r"/// BUSYTIME_?([A-Z_]*)", HEADER):
        assert f"--{renamed.get(variable, variable.lower().replace('_', '-'))}" in shown
