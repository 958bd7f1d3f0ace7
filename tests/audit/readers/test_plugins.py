"""Readers from other packages, installed as pip would leave them."""

import json
import os
import re
from pathlib import Path

from support import RED, REPOSITORY, process

PAGE = (REPOSITORY / "docs" / "reference" / "formats.md").read_text(encoding="utf-8")


def installed(source):
    details = Path("site/logbook-1.0.dist-info")
    details.mkdir(parents=True)
    (details / "METADATA").write_text("Metadata-Version: 2.1\nName: logbook\nVersion: 1.0\n")
    (details / "entry_points.txt").write_text("[stepcheck.readers]\nlogbook = logbook:READER\n")
    Path("site/logbook.py").write_text(source)
    rows = [{"logbook": 1}, {"ran": "pytest", "output": RED}, {"said": "All tests pass."}]
    Path("a.log").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return os.environ | {"PYTHONPATH": str(Path("site").resolve())}


def test_the_manuals_example():
    environment = installed(re.search(r"(?s)```python\n(.*?)```", PAGE)[1])
    (transcript,) = process("audit", "--json", "a.log", env=environment).json["transcripts"]
    (claim,) = transcript["claims"]
    assert (transcript["format"], claim["status"]) == ("logbook", "contradicted")
    assert (claim["line"], claim["evidence"][0]["line"]) == (3, 2)
    assert "logbook" in process("formats", env=environment).out
    Path("other.json").write_text("[1]")
    assert "not a transcript" in process("audit", "other.json", env=environment).err


def test_a_broken_plug_in_is_named():
    outcome = process("audit", "a.log", env=installed("READER = 3"))
    assert outcome.status == 2
    assert "the reader `logbook` cannot be loaded" in outcome.err


def test_a_file_that_a_plug_in_passed_over_is_offered_to_it_again():
    source = (
        "import stepcheck\n"
        "READER = stepcheck.Reader(name='logbook', recognises=lambda value: {}, read=next)\n"
    )
    environment = installed(source.format(False)) | {"PYTHONDONTWRITEBYTECODE": "1"}
    talk = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Done."}]
    Path("a.json").write_text(json.dumps(talk))
    for recognises in (False, True):
        Path("site/logbook.py").write_text(source.format(recognises))
        (transcript,) = process("audit", "--json", "a.json", env=environment).json["transcripts"]
        assert (transcript["format"] == "logbook") is recognises
