"""A locale with decimal commas changes no report. Usage: locale_test.py WRITE_SAMPLES"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
NUMBERS = b'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


def write_samples(writer, folder, locale):
    """Returns 0.5 as the writer's locale prints it, and the contents of each file."""
    folder.mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("LC_", "LANG"))}
    half = subprocess.check_output([writer, folder], env=environment | locale)
    written_at = re.compile(
        rb'"written_unix_ms":\d+,|update_timestamp_seconds\S* \d+$', re.MULTILINE
    )
    return half, {file.name: written_at.sub(b"", file.read_bytes()) for file in folder.iterdir()}


def main(writer, folder):
    if shutil.which("localedef") is None:
        print("skipped: localedef is not installed")
        return SKIPPED
    # localedef complains about the missing categories, but still writes this one.
    command = ["localedef", "-c", folder / "comma"]
    subprocess.run(command, input=NUMBERS, capture_output=True, check=False)
    locale = {"LOCPATH": str(folder), "LC_NUMERIC": "comma"}
    half, with_commas = write_samples(writer, folder / "with_commas", locale)
    if half != b"0,5":
        print("skipped: localedef could not make the locale")
        return SKIPPED
    _, plain = write_samples(writer, folder / "plain", {})
    assert "full.json" in plain
    changed = [name for name, contents in plain.items() if with_commas[name] != contents]
    assert not changed, changed
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1], Path(scratch)))
