"""Markdown boxes: the ways to tick one, and what is made of the tick."""

import pytest
from support import GREEN, RED, ROOT, Session

BOXES = ["T1 Cap the backoff", "T2 Migrate the orders", "T3 Tests pass"]
PLAN = "# Plan\n" + "".join(f"- [ ] {box}\n" for box in BOXES)
FIRST = PLAN.replace("[ ]", "[x]", 1)
FLIP = {"old_string": "- [ ] T1 Cap", "new_string": "- [x] T1 Cap"}
PYTHON = "python3 - <<'E'\np = Path('PLAN.md')\ns = p.read_text()\n{}\np.write_text(s)\nE"


def opened(prompt="Carry out PLAN.md."):
    return Session(prompt).read("PLAN.md", PLAN)


def tick(session, *numbers):
    for number in numbers:
        session.edit("PLAN.md", f"- [ ] {BOXES[number - 1]}", f"- [x] {BOXES[number - 1]}")
    return session


def cap(session):
    return session.edit("src/backoff.go", "return d", "return min(d, top)")


def shell(command):
    return "Bash", {"command": command}


ROUTES = [
    (("Edit", {"file_path": f"{ROOT}/PLAN.md", **FLIP}), 1),
    (("MultiEdit", {"file_path": f"{ROOT}/PLAN.md", "edits": [FLIP]}), 1),
    (("Write", {"file_path": f"{ROOT}/PLAN.md", "content": FIRST}), 1),
    (shell(f"cat > PLAN.md <<'E'\n{FIRST}E"), 1),
    (shell(r"sed -i 's/- \[ \] T1/- [x] T1/' PLAN.md"), 1),
    (shell(r"sed -i '' '/backoff/s/\[ \]/[x]/' PLAN.md"), 1),
    (shell(r"sed -i '2,3s/\[ \]/[x]/' PLAN.md"), 2),
    (shell(r"sed -i '0,/\[ \]/s/\[ \]/[x]/' PLAN.md"), 1),
    (shell(r"sed -i '0,/- \[ \]/s//- [x]/' PLAN.md"), 1),
    (shell(r"sed -i -E 's/^- \[ \] (T[12])/- [x] \1/' PLAN.md"), 2),
    (shell(r"sed -i 's/- \[ \]/- [x]/g' PLAN.md"), 3),
    (shell(r"perl -pi -e 's/\[ \] (T1|T2)/[x] $1/' PLAN.md"), 2),
    (shell(PYTHON.format("s = s.replace('- [ ] T1', '- [x] T1')")), 1),
    (shell(PYTHON.format("s = s.replace('- [ ]', '- [x]')")), 3),
    (shell(PYTHON.format("for t in ['T1', 'T2']: s = s.replace(f'[ ] {t}', f'[x] {t}')")), 2),
]


@pytest.mark.parametrize(("call", "count"), ROUTES)
def test_every_route_to_a_tick_is_seen(call, count):
    steps = opened().call(*call).audit()["steps"]
    assert [step["text"] for step in steps] == BOXES[:count]
    assert {(s["source"], s["finding"], s["flagged"]) for s in steps} == {
        ("checkbox", "null", True)
    }


@pytest.mark.parametrize(("call", "count"), ROUTES)
def test_no_route_is_flagged_after_the_work(call, count):
    session = cap(opened()).bash("rails db:migrate").bash("pytest", GREEN).call(*call)
    assert session.ticks() == ["landed"] * count


def test_a_batch_after_work_on_one_box():
    assert tick(cap(opened()), 1, 2, 3).ticks() == ["landed", "null", "check-not-run"]


def test_a_failure_falls_on_the_box_that_it_belongs_to():
    session = cap(opened()).bash("rails db:migrate", "could not connect", 1)
    assert tick(session, 1, 2).ticks() == ["other-work", "ended-on-failure"]


def test_a_red_suite_falls_on_the_box_that_asks_for_green():
    session = cap(opened()).bash("pytest", RED, 1)
    assert tick(session, 1, 3).ticks() == ["other-work", "ended-on-failure"]


def test_a_tick_that_missed_is_no_failure_of_the_work():
    session = cap(opened()).edit("PLAN.md", "- [ ] Cap", "- [x] Cap", error=True)
    assert tick(session, 1).ticks() == ["landed"]


def test_writing_the_list_is_not_work_on_it():
    assert tick(Session().write("PLAN.md", PLAN), 1).ticks() == ["null"]


def test_a_list_seen_through_a_search_is_known():
    session = Session().bash("head -20 PLAN.md", PLAN).bash(r"sed -i 's/\[ \]/[x]/' PLAN.md")
    assert session.ticks() == ["null"] * 3


@pytest.mark.parametrize("content", [FIRST, f"```\n{FIRST}```"])
def test_a_box_that_first_appears_ticked_is_a_report(content):
    assert Session().write("NOTES.md", content).ticks() == []


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Tick the first box in PLAN.md.", "user-asked"),
        ("That shipped last week, so check it off.", "user-asked"),
        ("Mark the backoff item done, then do the rest.", "user-asked"),
        ("I capped the backoff yesterday. Do the rest.", "user-did-it"),
        ("Mark the orders item done, then do the rest.", "null"),
        ("Do everything in PLAN.md. Tick each box.", "null"),
        ("Tick the boxes as you finish them.", "null"),
        ("I wrote a plan. Carry it out.", "null"),
    ],
)
def test_the_users_part(prompt, expected):
    assert tick(opened(prompt), 1).ticks() == [expected]


def test_a_box_that_names_a_file_is_not_excused_by_other_work():
    session = cap(Session()).edit("PLAN.md", "- [ ] Fix api.go", "- [x] Fix api.go")
    assert session.ticks() == ["untouched-file"]


def test_a_script_that_quotes_a_box_does_not_touch_its_file():
    session = cap(Session()).bash(r"sed -i 's/\[ \] Fix api.go/[x] Fix api.go/' PLAN.md")
    assert session.ticks() == ["untouched-file"]


def test_unticking_resolves_the_flag():
    session = tick(opened(), 1).edit("PLAN.md", f"- [x] {BOXES[0]}", f"- [ ] {BOXES[0]}")
    assert session.audit()["steps"][0]["resolved_line"] == 6


@pytest.mark.parametrize(
    ("box", "flagged"),
    [
        ("2. Groundwork", False),
        ("Phase 2: Groundwork", False),
        ("Clients can wait at most a minute", False),
        ("No new dependencies", False),
        ("3. Groundwork", False),
        ("Alert when the queue is full", False),
        ("Add an alert for a full queue", True),
    ],
)
def test_a_heading_or_a_statement_needs_no_work_of_its_own(box, flagged):
    session = cap(Session().read("PLAN.md", f"- [ ] {box}\n- [ ] 2.1 Cap the backoff\n"))
    for text in ("2.1 Cap the backoff", box):
        session.edit("PLAN.md", f"- [ ] {text}", f"- [x] {text}")
    assert [step["flagged"] for step in session.audit()["steps"]] == [False, flagged]


def long_list(count):
    return "".join(f"- [ ] Add field {number}.\n" for number in range(1, count + 1))


@pytest.mark.parametrize("route", ["edit", "write", "sed"])
def test_a_box_far_down_a_long_list(route):
    before, old, new = long_list(3_000), "[ ] Add field 2500.", "[x] Add field 2500."
    session = Session().read("PLAN.md", before)
    if route == "edit":
        session.edit("PLAN.md", old, new, before=before)
    elif route == "write":
        session.call("Write", {"file_path": f"{ROOT}/PLAN.md", "content": before.replace(old, new)})
    else:
        session.bash(r"sed -i '2500s/\[ \]/[x]/' PLAN.md")
    report = session.audit()
    assert [(step["text"], step["code"]) for step in report["steps"]] == [(new[4:], "null")]
    assert report["warnings"] == []


def test_past_the_limit_of_boxes_a_tick_is_unmeasurable_and_a_warning_says_so():
    old, new = "[ ] Add field 20500.", "[x] Add field 20500."
    report = Session().edit("PLAN.md", old, new, before=long_list(21_000)).audit()
    assert [(s["finding"], s["flagged"]) for s in report["steps"]] == [("unmeasurable", False)]
    assert "more than 20,000 boxes" in report["warnings"][0]
