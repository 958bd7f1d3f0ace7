"""The flows that people will copy compile, with no warning."""

import re
import runpy
from pathlib import Path

import pytest
from support import REPOSITORY, cli

EXAMPLES = sorted((REPOSITORY / "examples" / "flows").glob("*.yaml"))
GUIDE = (REPOSITORY / "docs" / "reference" / "flows.md").read_text("utf-8")
BLOCKS = {block.split()[1]: block for block in re.findall(r"(?ms)^```yaml\n(.*?)^```", GUIDE)}


def compiled(path):
    outcome = cli("flow", "compile", "--strict", path)
    assert (outcome.status, outcome.err) == (0, "")
    return outcome


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_compiles_to_ir_that_passes_the_same_checks(path):
    Path("flow.json").write_text(compiled(path).out, encoding="utf-8")
    assert cli("flow", "check", "--json", "flow.json").json["diagnostics"] == []
    assert f"examples/flows/{path.name}" in GUIDE


@pytest.mark.parametrize("name", BLOCKS)
def test_the_guides_flows_compile(name):
    assert len(BLOCKS) == GUIDE.count("```yaml")
    for other, block in BLOCKS.items():
        Path(f"{other}.yaml").write_text(block, encoding="utf-8")
    compiled(f"{name}.yaml")


def test_the_benchmarks_flow_has_the_steps_that_it_claims(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    benchmark = runpy.run_path(str(REPOSITORY / "benchmarks" / "workloads.py"))
    Path("long.yaml").write_text(benchmark["flow_of"](50))
    steps = cli("flow", "hash", "--strict", "--json", "long.yaml").json["steps"]
    assert len([name for name in steps if ":" not in name]) == 50
