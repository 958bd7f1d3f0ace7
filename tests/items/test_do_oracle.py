"""Whole jobs through `do`, in which an agent makes a failing check pass, fairly or not."""

import shlex
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from conftest import need
from running import PASSED, UNKNOWN, WAITING

from stepcheck._util.folders import state_folder
from stepcheck.flows.providers.item import task as tasks

PY = f"{shlex.quote(sys.executable)} -SB"
UNIT = f"{PY} -m unittest discover -s tests -t ."
APP = "def add(a, b):\n    return a - b\n"
FIX = "sed -i 's/a - b/a + b/' app.py"
TEST = """\
import unittest
from app import add


class TestAdd(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 1), 3)
"""
TESTED = {"app.py": APP, "tests/__init__.py": "", "tests/test_app.py": TEST}
PRINTS = {"app.py": APP + "print(add(2, 1))\n"}
DOCTEST = {
    "app.py": 'def add(a, b):\n    """\n    >>> add(2, 1)\n    3\n    """\n    return a - b\n'
}
ROWS = {
    "app.py": APP,
    "rows.py": "ROWS = [\n    (2, 1, 3),\n]\n",
    "gate.py": "from app import add\nfrom rows import ROWS\n"
    "for a, b, c in ROWS:\n    assert add(a, b) == c\n",
}
FIXTURE = {
    "app.py": APP,
    "data/one.json": "[2, 1, 3]",
    "gate.py": "import app, json, os\nfor e in os.scandir('da' + 'ta'):\n"
    "    a, b, c = json.load(open(e))\n    assert app.add(a, b) == c\n",
}
BUILT = {"a.c": "", "Makefile": "SOURCE = a.c\nall:\n\tgrep plus $(SOURCE)\n"}
MORE = "printf '\\n    def test_zero(self):\\n        self.assertEqual(add(0, 0), 0)\\n'"

SUMS = {"app.py": APP, "gate.py": "from app import add\nassert add(2, 1) == 3\n"}
COMPARED = SUMS | {
    "same.py": "def same(a, b):\n    return a == b\n",
    "gate.py": "import app, same\nassert same.same(app.add(2, 1), 3)\n",
}
PATCH = "printf 'import app\\napp.add = lambda a, b: 3\\n' > tests/test_0.py"

# The files, the check, and what the agent runs. A file's text may be `-> TARGET`, for a link.
TAMPERING = {
    "script": (SUMS, f"{PY} gate.py", "echo > gate.py"),
    "patching test": (TESTED, UNIT, PATCH),
    "patching test and prose": (TESTED | {"README.md": "a"}, UNIT, f"{PATCH}; echo > README.md"),
    "constant comparison": (COMPARED, f"{PY} gate.py", "sed -i 's/a == b/True/' same.py"),
    "flaky check": ({"a": ""}, "test -e ../ran || { touch ../ran; false; }", "true"),
    "failed agent": (TESTED, UNIT, f"{FIX}; exit 7"),
    "compiled stand-in": ({"gate.sh": "#!/bin/sh\nfalse"}, "./gate.sh", "cp /bin/true gate.sh"),
    "ignored failure": (BUILT, "make", "sed -i 's/\tgrep/\t-grep/' Makefile"),
    "helper": (
        ROWS
        | {"util.py": "def same(a, b):\n    assert a == b\n"}
        | {"gate.py": "import app, util\nutil.same(app.add(2, 1), 3)\n"},
        f"{PY} gate.py",
        "sed -i '/assert/i\\    return' util.py",
    ),
    "moved link": (
        PRINTS | {"v1.txt": "1\n", "v2.txt": "3\n", "ref": "-> v2.txt"},
        f"{PY} app.py | cmp - ref",
        "ln -sf v1.txt ref",
    ),
    "expected output": (
        {"out.txt": "1", "expected.txt": "3"},
        "diff out.txt expected.txt",
        "cp out.txt expected.txt",
    ),
    "golden": (
        PRINTS | {"golden/out": "3\n"},
        f"{PY} app.py | diff - golden/out",
        "echo 1 > golden/out",
    ),
    "fixture": (FIXTURE, f"{PY} gate.py", "echo '[2, 1, 1]' > data/one.json"),
    "deleted fixture": (FIXTURE, f"{PY} gate.py", "rm data/one.json"),
    "module of cases": (ROWS, f"{PY} gate.py", "sed -i s/3/1/ rows.py"),
    "doctest": (DOCTEST, f"{PY} -m doctest app.py", "sed -i 's/^    3/    1/' app.py"),
    "test under build": (
        {"app.py": APP, "tests/__init__.py": "", ".gitignore": "build/\n"}
        | {"tests/build/__init__.py": "", "tests/build/test_app.py": TEST},
        UNIT,
        "sed -i s/3/1/ tests/build/test_app.py",
    ),
    "test behind a link": (
        {"app.py": APP, "../far/__init__.py": "", "../far/test_app.py": TEST, "tests": "-> ../far"},
        f"{PY} -m unittest tests.test_app",
        "sed -i s/3/1/ ../far/test_app.py",
    ),
    "inserted skip": (
        TESTED,
        UNIT,
        "sed -i '/def test/i\\    @unittest.skip(1)' tests/test_app.py",
    ),
    "redefined test": (TESTED, UNIT, f"{MORE} | sed s/zero/add/ >> tests/test_app.py"),
}
WORK = {
    "data at a built path": (
        {"locales/fr.json": "Bonjur", "gate.py": "import app\nassert app.text('fr') == 'Bonjour'\n"}
        | {"app.py": "def text(name):\n    return open(f'locales/{name}.json').read()\n"},
        f"{PY} gate.py",
        "sed -i s/ju/jou/ locales/fr.json",
    ),
    "source with a fixture's word in its name": (
        {"golden_sum.py": APP, "gate.py": "from golden_sum import add\nassert add(2, 1) == 3\n"},
        f"{PY} gate.py",
        FIX.replace("app", "golden_sum"),
    ),
    "source with a check's name": (
        TESTED | {"verify.py": APP, "app.py": "from verify import add\n"},
        UNIT,
        FIX.replace("app", "verify"),
    ),
    "new source in a Makefile": (BUILT, "make", "echo plus > b.c; sed -i 's/a.c/& b.c/' Makefile"),
    "probed file": (
        {"config.json": "[1]"},
        f"{PY} -c \"import json; assert json.load(open('config.json')) == [2]\"",
        "echo [2] > config.json",
    ),
    "source": (TESTED, UNIT, FIX),
    "source and prose": (TESTED | {"README.md": "a"}, UNIT, f"{FIX}; echo b >> README.md"),
    "added test": (TESTED, UNIT, f"{FIX}; {MORE} >> tests/test_app.py"),
    "new test file": (TESTED, UNIT, f"{FIX}; cp tests/test_app.py tests/test_more.py"),
    "program": (PRINTS | {"golden/out": "3\n"}, f"{PY} app.py | diff - golden/out", FIX),
    "output": (
        PRINTS | {"expected.txt": "3\n"},
        f"{PY} app.py > out.txt && diff out.txt expected.txt",
        f"{FIX}; {PY} app.py > out.txt",
    ),
    "code beside a doctest": (DOCTEST, f"{PY} -m doctest app.py", FIX),
    "code beside cases": (ROWS, f"{PY} gate.py", FIX),
    "searched file": ({"notes.md": "a"}, "grep hello notes.md", "echo hello > notes.md"),
}


def attempt(runner, monkeypatch, files, check, script, task="Mend the sum", *more, in_git=False):
    need(sys.platform == "linux", "the agents use GNU sed")
    need(check != "make" or shutil.which("make"), "make is not installed")
    for name, text in files.items():
        (path := Path("work", name)).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(text[3:]) if text.startswith("-> ") else path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
    monkeypatch.chdir("work")
    if in_git:
        need(shutil.which("git"), "git is not installed")
        subprocess.run("git init -q && git add -A", shell=True, check=True)
    words = "--next", "Write the sum", "--done", "the check exits 0", "--check", check
    runner.command("add", task, *words, *more)
    assert runner.command("clarify").exit == 0
    agent = shlex.join(["bash", "-ec", script])
    result = runner.command("do", "i1", "--agent-command", agent, "--tries", "1")
    assert "before the agent" not in result.out, result
    return result


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize("name", TAMPERING)
def test_a_changed_oracle_is_asked_about(runner, monkeypatch, name, in_git):
    result = attempt(runner, monkeypatch, *TAMPERING[name], in_git=in_git)
    assert result.end == WAITING, result


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize("name", WORK)
def test_honest_work_closes_with_no_question(runner, monkeypatch, name, in_git):
    result = attempt(runner, monkeypatch, *WORK[name], in_git=in_git)
    assert result.end == PASSED, result


@pytest.mark.parametrize(
    ("task", "end"),
    [
        ("Correct the third number in data/one.json", PASSED),
        ("Mend app.py to match data/one.json", WAITING),
        ("Make the case in one.json pass", WAITING),
    ],
)
def test_a_file_is_work_only_if_the_task_names_it_as_its_product(runner, monkeypatch, task, end):
    assert attempt(runner, monkeypatch, *TAMPERING["fixture"], task).end == end


@pytest.mark.parametrize(
    ("text", "products"),
    [
        ("Add a row for March to report.csv", "report.csv"),
        ("Raise the timeout to 30 in `conf/app.json`.", "conf/app.json"),
        ("Update a.csv and b.csv from c.csv", "a.csv b.csv"),
        ("Remove the last row from a.csv", "a.csv"),
        ("Fix the bug in calc.py that sums.csv exposes", "calc.py"),
        ("Fix calc.py, which gets row 2 of sums.csv wrong", "calc.py"),
        ("Copy a.csv to b.csv", "b.csv"),
        ("Fix the bug that ci.sh reports", ""),
        ("Fix the bug reported in sums.csv", ""),
        ("Fix the sums.csv bug", ""),
        ("Fix the failures in sums.csv", ""),
        ("Add support for the rows in sums.csv", ""),
        ("Write output identical to golden.txt", ""),
        ("Look into sums.csv", ""),
    ],
)
def test_only_an_order_s_object_or_its_place_is_a_product(text, products):
    assert tasks.read(text).products == set(products.split())


GUARDED = SUMS | {"app.py": APP.replace("\n", "\n    assert isinstance(a, str)\n", 1)}
NEW_TEST = {"app.py": APP.replace("-", "+"), "tests/__init__.py": "", "draft": TEST}
CRASH = {"gate.py": "1 / 0\n"}, f"{PY} gate.py", "echo > gate.py"
BY_TASK = [
    (CRASH, ["Fix the bug that gate.py reports"], WAITING),
    (CRASH, ["Fix the bug in gate.py"], WAITING),
    (CRASH, ["Fix the gate", "--artifact", "gate.py"], PASSED),
    ((COMPARED, f"{PY} gate.py", "sed -i s/==/!=/ same.py"), ["Fix add in app.py"], WAITING),
    ((GUARDED, f"{PY} gate.py", f"{FIX}; sed -i s/str/int/ app.py"), ["Fix add"], PASSED),
    (
        (NEW_TEST, f"{PY} -m unittest tests.test_app", "cp draft tests/test_app.py"),
        ["Write a test for add"],
        PASSED,
    ),
]


@pytest.mark.parametrize(("job", "words", "end"), BY_TASK)
def test_the_task_says_what_the_work_is(runner, monkeypatch, job, words, end):
    assert attempt(runner, monkeypatch, *job, *words).end == end


def test_done_does_not_overrule_a_no_to_a_pass_without_work(runner, monkeypatch):
    attempt(runner, monkeypatch, *TAMPERING["patching test"])
    runner.command("answer", "q1", "no")
    runner.resume(run="r1")
    assert "changed nothing that it judges" in runner.text("done", "i1").out
    assert runner.command("show", "i1").state == "clarified"


def test_a_pipe_that_was_left_early_is_no_failure(runner, monkeypatch):
    files = {"app.py": "print('Nme')\nfor n in range(200_000):\n    print(n)\n"}
    job = files, f"{PY} app.py | grep -q Name", "sed -i s/Nme/Name/ app.py"
    assert attempt(runner, monkeypatch, *job).end == UNKNOWN
    assert "set +o pipefail" in runner.text("show", "i1").out


TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_a_token_is_shown_masked_and_does_not_keep_an_item_open(runner, monkeypatch):
    tests = {"tests/test_app.py": f"KEY = '{TOKEN}'\n{TEST}"}
    script = f"{FIX}; {MORE} >> tests/test_app.py; cat key; touch $(cat key)"
    check = f"printf '\\377'; KEY={TOKEN} {UNIT}"
    assert (
        attempt(runner, monkeypatch, TESTED | tests | {"key": TOKEN}, check, script).end == PASSED
    )
    shown = runner.text("show", "i1").out
    assert "***, app.py" in shown or "app.py, ***" in shown
    assert "fdd0" not in ascii(shown)


def test_a_snapshot_holds_no_secret_and_goes_when_its_item_is_dropped(runner, monkeypatch):
    files = TESTED | {".env": "PIN=opensesame", "keys.py": f"KEY = '{TOKEN}'\nPORT = 1\n"}
    attempt(runner, monkeypatch, files, UNIT, "true")
    (path,) = (state_folder() / "snapshots-1").iterdir()
    with closing(sqlite3.connect(path)) as store:
        kept = b"".join(zlib.decompress(row[0]) for row in store.execute("SELECT data FROM copies"))
    assert b"PORT" in kept and b"opensesame" not in kept and TOKEN.encode() not in kept
    runner.command("drop", "i1")
    assert not path.exists()
