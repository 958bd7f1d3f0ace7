"""What a range means in a real repository, and that reading it runs and writes nothing."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from repos import START, Repo
from support import cli

from stepcheck.audit.review.repository import Repository
from stepcheck.errors import InputError

TEN = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def repo(project):
    """`main` has base.py and then later.py. `work` left it between them, with two commits."""
    repo = Repo(project)
    repo.commit({"base.py": TEN}, "base")
    repo.branch("work")
    repo.commit({"one.py": "1\n"}, "one")
    repo.commit({"two.py": "2\n"}, "two")
    repo.switch("main")
    repo.commit({"later.py": "3\n"}, "later")
    repo.switch("work")
    return repo


def changeset(repo, range=None):
    return Repository.at(repo.root).changeset(range)


def files(repo, range=None):
    return {file.path: file for file in changeset(repo, range).files}


def summary(repo, range=None):
    found = changeset(repo, range)
    return [commit.message for commit in found.commits], [file.path for file in found.files]


def refusal(repo, range=None):
    with pytest.raises(InputError) as raised:
        changeset(repo, range)
    return raised.value


def follow(repo, help):
    repo.git(*shlex.split(re.search("`git (.*?)`", help)[1]))


def test_each_form_of_range_is_diffed_from_the_merge_base(repo):
    repo.write({"draft.py": "x\n"})
    for range in ("main..work", "main...work", "main..", "main", "HEAD~2"):
        assert summary(repo, range) == (["one", "two"], ["one.py", "two.py"]), range
    assert summary(repo, "..main") == (["later"], ["later.py"])
    assert summary(repo, "HEAD^!") == summary(repo, "HEAD^-") == (["two"], ["two.py"])
    assert summary(repo, "HEAD..HEAD") == ([], [])


def test_commits_have_their_time_and_paths(repo):
    found = changeset(repo, "main")
    assert (found.base, found.began) == (repo.git("rev-parse", "main~"), START + 60)
    assert [(one.authored - START, one.paths) for one in found.commits] == [
        (120, {"one.py"}),
        (180, {"two.py"}),
    ]


def test_a_root_commit_starts_from_nothing(repo):
    found = changeset(repo, "main~^!")
    assert (found.base, found.commits[0].paths) == ("", {"base.py"})
    assert [(file.status, len(file.added)) for file in found.files] == [("added", 10)]


def test_what_was_merged_from_main_is_not_under_review(repo):
    repo.merge("main")
    found = changeset(repo)
    assert [commit.paths for commit in found.commits] == [{"one.py"}, {"two.py"}, set()]
    assert [file.path for file in found.files] == ["one.py", "two.py"]


def test_a_merge_alone_means_what_it_brought(repo):
    repo.switch("main")
    repo.merge("work")
    assert summary(repo, "HEAD^!") == (["one", "two", "Merge branch 'work'"], ["one.py", "two.py"])


def test_the_default_takes_in_uncommitted_work(repo, monkeypatch):
    repo.write({"staged.py": "s\n", "sub/new.py": "n\n", "x.log": "", ".git/info/exclude": "*.log"})
    repo.git("add", "staged.py")
    repo.write({"base.py": TEN + "more\n", "two.py": None})
    monkeypatch.chdir(repo.root / "sub")
    monkeypatch.setenv("GIT_DIR", ".git")  # as in one of git's hooks
    found = Repository.at(repo.root / "sub").changeset(None).files
    assert [(one.path, one.status, one.added, one.is_uncommitted) for one in found] == [
        ("base.py", "modified", ((11, "more"),), True),
        ("one.py", "added", ((1, "1"),), False),
        ("staged.py", "added", ((1, "s"),), True),
        ("sub/new.py", "added", ((1, "n"),), True),
    ]


def test_a_file_that_is_as_it_was_is_no_change(repo):
    repo.commit({"base.py": "other\n"})
    repo.write({"base.py": TEN})
    assert "base.py" not in files(repo)


def test_a_conflict_is_read_as_it_stands(repo):
    repo.commit({"later.py": "4\n"})
    repo.git("merge", "main", check=False)
    assert files(repo)["later.py"].after.startswith("<<<<<<<")


def test_on_the_default_branch_it_is_what_is_not_pushed(repo, tmp_path_factory):
    repo.switch("main")
    repo.write({"draft.py": "x\n"})
    assert summary(repo) == ([], ["draft.py"])
    repo.git("branch", "-m", "release")
    clone = repo.clone(tmp_path_factory.mktemp("clone"))
    clone.commit({"mine.py": "m\n"}, "mine")
    clone.git("branch", "main")
    assert summary(clone) == (["mine"], ["mine.py"])


def test_the_default_branch_that_leaves_least_is_taken(repo):
    repo.git("branch", "develop", "HEAD~")
    assert summary(repo) == (["two"], ["two.py"])
    repo.git("switch", "--detach")
    assert summary(repo) == (["two"], ["two.py"])


def test_an_unknown_default_branch_is_not_guessed(repo):
    repo.git("branch", "-m", "main", "release")
    assert "which branch is the default" in refusal(repo).message


@pytest.mark.parametrize("hash", ["sha1", "sha256"])
def test_from_before_the_first_commit(project, hash):
    repo = Repo(project, f"--object-format={hash}")
    repo.write({"a.py": "a\n", "b.py": "b\n"})
    repo.git("add", "a.py")
    assert summary(repo) == ([], ["a.py", "b.py"])
    repo.commit(message="first")
    assert summary(repo, "HEAD^!") == (["first"], ["a.py", "b.py"])


def test_lines_are_numbered_as_the_file_now_is(repo):
    text = TEN.replace("line 2\nline 3\n", "new\n").replace("line 6\n", "").replace("line 10\n", "")
    repo.commit({"base.py": text.replace("line 8\n", "line 8\n@@ -1 +1 @@\n\fform feed\n")})
    file = files(repo)["base.py"]
    assert file.added == ((2, "new"), (7, "@@ -1 +1 @@"), (8, "\fform feed"))
    assert file.removed == ((2, "line 2"), (2, "line 3"), (5, "line 6"), (9, "line 10"))


@pytest.mark.parametrize("steps", [0, 1, 2], ids=["untracked", "staged", "committed"])
def test_a_rename_shows_only_its_changed_lines(repo, steps):
    repo.write({"base.py": None, "moved.py": TEN + "more\n"})
    for words in [("add", "-A"), ("commit", "-m", "move")][:steps]:
        repo.git(*words)
    found = files(repo)
    file = found["moved.py"]
    assert (file.status, file.old_path, file.added) == ("renamed", "base.py", ((11, "more"),))
    assert ("base.py" in found, file.is_uncommitted) == (False, steps < 2)


def test_line_breaks_alone_change_no_line(repo):
    repo.commit({"base.py": TEN.replace("line 5", "five").strip().replace("\n", "\r\n")})
    file = files(repo)["base.py"]
    assert (file.added, file.removed) == (((5, "five"),), ((5, "line 5"),))


def test_what_is_not_text_is_listed_without_lines(repo, tmp_path_factory):
    (secret := tmp_path_factory.mktemp("outside") / "secret").write_text("secret\n")
    (repo.root / "link.py").symlink_to(secret)
    Repo(repo.root / "module").commit({"inner.py": "i\n"})
    repo.write({"image.png": b"\x89PNG\0\n", "huge.py": "x = 1\n" * 200_000, "base.py": b"\0"})
    names = ["base.py", "huge.py", "image.png", "link.py", "module"]
    for range in (None, "HEAD^!"):
        found = files(repo, range)
        assert [found[name].status for name in names] == ["modified", *["added"] * 4]
        assert not any(found[n].before or found[n].after or found[n].added for n in names)
        repo.commit()


def test_odd_names(repo):
    names = ["-x", "a b", 'q"\\', "new\nline", "tab\t", "é日本.py", ":(top)*", "HEAD"]
    repo.write(dict.fromkeys(names, "x\n"))
    assert set(files(repo)) == {*names, "one.py", "two.py"}
    repo.commit()
    found = changeset(repo, "HEAD^!")
    assert {file.path for file in found.files if file.added} == found.commits[0].paths == set(names)


def test_a_name_that_is_not_utf_8_can_be_printed(repo):
    try:
        repo.commit({os.fsdecode(b"caf\xe9.py"): b"caf\xe9\n"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    ran = cli("review", "HEAD^!", "--json")
    assert [file["path"] for file in ran.json["files"]] == ["caf\\xe9.py"]


@pytest.mark.parametrize(
    ("range", "message", "help"),
    [
        ("mian..HEAD", "`mian` names no commit", "git branch --all"),
        ("--output=written", "names no commit", "git branch --all"),
        ("HEAD^{tree}", "names no commit", "git branch --all"),
        ("one.py", "names no commit", "--transcripts"),
        ("..", "is not a range", "main..HEAD"),
        ("work..work~2", "`work~2` has no commit that `work` lacks", "work~2..work"),
    ],
)
def test_a_wrong_range_is_named(repo, range, message, help):
    error = refusal(repo, range)
    assert message in error.message
    assert help in error.help


def test_unrelated_histories(repo):
    repo.git("switch", "--orphan", "pages")
    repo.commit({"index.html": "hi\n"}, "pages")
    assert "no commit in common" in refusal(repo, "main..pages").message
    assert summary(repo) == (["pages"], ["index.html"])


def test_a_branch_that_only_the_remote_has(repo, tmp_path_factory):
    assert refusal(repo.clone(tmp_path_factory.mktemp("clone")), "main").help == (
        "write `origin/main`"
    )


@pytest.mark.parametrize(
    ("options", "range"),
    [
        (["--depth=1"], None),
        (["--single-branch"], None),
        (["--depth=1"], "origin/main.."),
        (["--depth=1"], "HEAD~2"),
        (["--depth=1"], "HEAD^!"),
        (["--depth=1", "--no-single-branch"], None),
        (["--depth=1", "--no-single-branch"], "origin/main.."),
        (["--filter=blob:none", "--no-checkout"], "origin/main.."),
        (["--filter=tree:0", "--no-checkout"], "origin/main.."),
    ],
)
def test_an_incomplete_clone_is_mended_by_the_advice(repo, tmp_path_factory, options, range):
    repo.switch("main")
    clone = repo.clone(tmp_path_factory.mktemp("clone"), "--branch=work", *options)
    error = refusal(clone, range)
    assert "clone" in f"{error.message} {error.help}"
    follow(clone, error.help)
    assert summary(clone, range)[0] == (["two"] if range == "HEAD^!" else ["one", "two"])


def test_a_shallow_clone_is_refused_only_if_it_cuts_the_range(repo, tmp_path_factory):
    repo.merge("main")
    clone = repo.clone(tmp_path_factory.mktemp("clone"), "--no-single-branch", depth=2)
    assert "lacks a part of the range" in refusal(clone, "origin/main..").message
    clone.git("fetch", "--depth=3")
    assert summary(clone, "HEAD~^!") == (["two"], ["two.py"])


def test_a_shallow_clone_that_shows_no_work_is_not_called_empty(repo, tmp_path_factory):
    clone = repo.clone(tmp_path_factory.mktemp("clone"), "--branch=main", depth=1)
    assert "git fetch --unshallow" in refusal(clone, None).help


def test_no_repository_and_no_git(project, monkeypatch):
    ran = cli("review")
    assert (ran.status, "not in the work tree of a git" in ran.err) == (2, True)
    monkeypatch.setenv("PATH", str(project))
    ran = cli("review")
    assert (ran.status, "install git" in ran.err) == (2, True)


def test_a_repository_of_another_user(repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert f"safe.directory {repo.root}" in refusal(repo).help


def test_all_work_trees_are_listed(repo, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    repo.git("worktree", "add", str(other), "main")
    assert Repository.at(other).worktrees() == [other, repo.root]


def test_tests_are_found_by_name_as_they_now_are(repo):
    names = ["tests/test_one.py", "tests/test_other.py", "web/one.test.ts", "tests/test_one_old.py"]
    repo.commit(dict.fromkeys(names, "before\n"))
    repo.git("branch", "-f", "main")
    repo.write({names[2]: "after\n", names[3]: None})
    repository = Repository.at(repo.root)
    found = repository.tests_for(repository.changeset(None), ["src/one.py"])
    assert found == {names[0]: "before\n", names[2]: "after\n"}


def test_the_number_of_processes_does_not_grow(repo, tmp_path_factory, monkeypatch):
    tools = tmp_path_factory.mktemp("tools")
    (tools / "git").write_text(f'#!/bin/sh\necho >> {tools}/log\nexec {shutil.which("git")} "$@"\n')
    (tools / "git").chmod(0o755)
    counts = []
    for names in ("a", "bcd"):
        for name in names:
            for layout in ("branch", "ref"):
                stored = repo.checkpoint({name + layout: "{}\n"}, layout=layout)
                repo.commit({f"{name}{layout}.py": name}, checkpoint=stored)
        (tools / "log").write_text("")
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(tools), prepend=os.pathsep)
            cli("review", "--json")
        counts.append(len((tools / "log").read_text()))
    assert counts[0] == counts[1] > 0


def test_no_setting_is_run_or_changes_the_result(repo, tmp_path_factory, home, monkeypatch):
    outside = tmp_path_factory.mktemp("outside")
    program, marker = outside / "program", outside / "marker"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {marker}\n')
    program.chmod(0o755)
    attributes = "one.py filter=a=b diff=own\ntwo.py filter=long\nbase.py -diff\n"
    module = Repo(repo.root / "module")
    module.commit({"one.py": "i\n", ".gitattributes": attributes})
    modules = '[submodule "module"]\npath = module\nurl = ./module\nignore = all\n'
    repo.write({".gitattributes": attributes, ".gitmodules": modules, "base.py": TEN + "more\n"})
    repo.commit(message="é", checkpoint=repo.checkpoint({"s": "{}\n"}))
    signed = repo.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n", 1
    )
    made = repo.git("hash-object", "-tcommit", "-w", "--stdin", input=signed.encode())
    repo.git("update-ref", "HEAD", made)
    # With its size unchanged, git must read a file to compare it.
    repo.write({"one.py": "7\n", "two.py": "8\n", "module/one.py": "j\n", "sub/new.py": "n\n"})
    expected = [changeset(repo, range) for range in (None, "main")]
    report = cli("review", "--json").out
    assert files(repo)["base.py"].added == ((11, "more"),)
    assert "module" in files(repo, "main")

    repo.git("replace", "HEAD", "HEAD~")
    (outside / "order").write_text("two.py\n")
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc"):
        shutil.copy(program, outside / hook)
    programs = """core.fsmonitor core.pager pager.status pager.diff core.sshCommand gpg.program
        core.alternateRefsCommand filter.a=b.clean filter.a=b.smudge filter.long.process
        diff.external diff.own.command diff.own.textconv"""
    others = f"""core.hooksPath:{outside} filter.long.required:true log.showSignature:true
        diff.noprefix:true diff.mnemonicPrefix:true color.ui:always diff.orderFile:{outside}/order
        diff.relative:true diff.context:9 diff.interHunkContext:9 diff.renames:copies
        diff.submodule:diff diff.ignoreSubmodules:all submodule.recurse:true log.showRoot:false
        status.submoduleSummary:true status.showUntrackedFiles:no status.branch:true
        log.decorate:full format.pretty:oneline i18n.logOutputEncoding:UTF-16 core.abbrev:4
        core.quotePath:true core.bigFileThreshold:1 core.untrackedCache:true"""
    settings = [(key, str(program)) for key in programs.split()]
    for key, value in settings + [pair.split(":") for pair in others.split()]:
        repo.git("config", "--file", str(home / ".gitconfig"), key, value)
    for one in (repo, module):
        with (one.root / ".git/config").open("a") as file:
            file.write((home / ".gitconfig").read_text())
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=9")

    def stamps():
        return {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")}

    before = stamps()
    assert [changeset(repo, range) for range in (None, "main")] == expected
    assert cli("review", "--json").out == report
    assert stamps() == before
    assert not marker.exists(), marker.read_text()
    subprocess.run(["git", "status"], cwd=repo.root, capture_output=True)
    assert marker.exists(), "plain git does run them"


def test_a_partial_clone_fetches_nothing(repo, tmp_path_factory):
    clone = repo.clone(tmp_path_factory.mktemp("clone"), "--filter=blob:none", "--no-checkout")
    marker = clone.root / "marker"
    clone.git("config", "remote.origin.uploadpack", f"touch {marker}; git-upload-pack")
    clone.git("config", "protocol.file.allow", "always")
    assert "partial clone" in refusal(clone, "origin/main..").message
    assert not marker.exists()
