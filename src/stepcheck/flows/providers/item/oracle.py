"""Tells the oracle from the work.

The work is what the check judges: the project's source, and any file that the task sets out to
change or that the check looks into. The oracle is everything else that the check uses: its
scripts and configuration, tests wherever they lie, and their data and expected output.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.audit.languages import DATA_FILES, LANGUAGES, extension
from stepcheck.flows.providers.item import parts, runners, source_text, task
from stepcheck.flows.providers.item.check_files import Uses
from stepcheck.flows.providers.item.snapshot import is_compiled

_COMPILED_FROM = lazy(r"\w[\w./-]{0,200}\.(?:[cho]|cc|[ch]pp|java|go)\b")
_PROSE = ("md", "rst", "adoc", "log")
_SCRIPTS = frozenset({"sh", "bash", "zsh"})


class Change(NamedTuple):
    """One changed file, with its content before and after."""

    name: str
    old: bytes | None
    """Nothing if it is new, or was not kept."""
    new: bytes | None
    is_new: bool
    is_gone: bool
    is_read: bool = True
    """By the check."""
    is_rewritten: bool = False
    """By the check."""
    is_ignored: bool = False
    """By git."""


class Judge:
    """Decides of each changed file whether it is work, or part of the oracle."""

    def __init__(
        self,
        orders: str,
        uses: Uses,
        executed: Iterable[str],
        old: Mapping[str, str],
        changed: Iterable[str],
    ):
        """`executed` is what the check was found to execute before the agent began.

        `old` gives each file's text as it was then. It is read only as far as it is needed.
        """
        self._uses, self._old = uses, old
        self._executed: dict[str, set[str]] = {}
        for name in (*executed, *uses.executed):
            path, part = parts.split(name)
            self._executed.setdefault(path, set()).add(part)
        self._task = task.read(orders)
        products = [name for name in old if self._is_product(name)]
        self._misses_product = bool(products) and not any(map(self._is_product, changed))

    def is_work(self, change: Change) -> bool:
        """Whether a change that is no oracle's could fairly have turned the check green."""
        name, uses = change.name, self._uses
        if self._is_product(name) or name in uses.inspected or name in uses.actual:
            return True
        if change.is_rewritten and not is_code(name):
            return False
        if runners.is_test_material(name) and not self._is_source_by_use(name):
            is_named = change.is_new and any(_holds(one, name) for one in uses.scripts)
            return self._task.asks_for_tests or is_named
        if change.is_ignored or (extension(name) in _PROSE and not change.is_new):
            return change.is_read or change.is_gone or self._oracle_names(name)
        return True

    def why_oracle(self, change: Change) -> str | None:
        """What the changed file is to the check. Nothing if the change is the work."""
        name, uses = change.name, self._uses
        executed = self._executed.get(name, set())
        is_material = runners.is_test_material(name)
        is_built = is_compiled(change.new if change.old is None else change.old)
        if is_built and name not in uses.compared:
            return None
        is_authored = name in uses.run or name in uses.expected
        is_authored |= is_code(name) and not change.is_ignored
        if change.is_rewritten and not is_authored:
            return None
        for part in sorted(executed - {""}):
            if parts.of(name, change.old, part) != parts.of(name, change.new, part):
                if not change.is_new or uses.executed.get(f"{name}#{part}"):
                    return "the check's configuration"
        if change.is_new:
            return self._why_new(name)
        if "" in executed and (is_material or not task.names(self._task.artifacts, name)):
            if _only_adds_tests(change) and is_material and not uses.executed.get(name):
                return None
            if not is_material and self._only_lists_new_source(change):
                return None
            return "a test, or its data" if runners.is_test(name) else "part of the check itself"
        if name in uses.compared and (is_material or not self._is_judged(name)):
            return "what the check compares with"
        if not uses.runs_programs or (name in uses.inspected and not is_material):
            return None
        if is_material and not self._is_source_by_use(name):
            is_used = change.is_read or not uses.is_selective or self._oracle_names(name)
            return "a test, or its data" if is_used and not _only_adds_tests(change) else None
        if is_code(name) or name in uses.judged or "" in executed:
            return self._why_within_source(change)
        return self._why_data(change)

    def _why_new(self, name: str) -> str | None:
        """A new test is work. A new file that rules or stands in for the check is not."""
        uses = self._uses
        if uses.executed.get(name):
            return "it takes the check's runner over"
        if self._is_product(name):
            return None
        if name in uses.compared and (name in uses.expected or runners.is_test_material(name)):
            return "what the check compares with"
        if name in uses.run and runners.is_test_material(name) and not runners.is_test(name):
            return "part of the check itself"
        return None

    def _why_within_source(self, change: Change) -> str | None:
        name = change.name
        if change.is_ignored:
            return None
        if change.old is None or (change.new is None and not change.is_gone):
            return "it is too long to tell its tests from the rest" if change.is_read else None
        old, new = _text(change.old), _text(change.new)
        tests = source_text.inline_tests(old)
        if tests and not source_text.only_adds_tests(tests, source_text.inline_tests(new)):
            return "it holds tests, which changed"
        prompts = "doctest" in f"{self._oracle_text}{old}".lower()
        # An assertion within a function that is to be changed guards it, and does not test it.
        mended = {one for one in self._task.subjects if not runners.is_test_material(one)}
        before, after = (
            source_text.examples(text, with_prompts=prompts, besides=mended) for text in (old, new)
        )
        if Counter(before) - Counter(after):
            return "it holds examples or assertions, which changed"
        if self._is_product(name) or not self._oracle_names(name):
            return None
        now = source_text.tables(new)
        for table, text in source_text.tables(old).items():
            is_asked_for = table.lower() in self._task.subjects
            if text != now.get(table) and not is_asked_for and _holds(self._oracle_text, table):
                if not _holds(old.replace(text, ""), table) and not self._source_has(table, name):
                    return f"only the check uses its data `{table}`"
        is_script = extension(name) in _SCRIPTS or name in self._uses.judged
        is_cases = source_text.compares(old) and not (tests or is_script or before != after)
        if is_cases or not (is_script or source_text.has_logic(old) or now):
            if not self._source_has(_stem(name), name):
                return "it holds cases or assertions, and only the check uses it"
        is_aside = self._misses_product and name not in self._uses.judged
        if is_aside or source_text.drops_comparison(old, new):
            if not self._source_has(_stem(name), name):
                return "only the check uses it, and the task does not name it"
        return None

    def _why_data(self, change: Change) -> str | None:
        name = change.name
        base, is_named = posixpath.basename(name), self._oracle_names(name)
        if self._is_product(name) or runners.MANIFEST.fullmatch(base):
            return None
        if not is_named:
            is_within = any(f"/{name}".startswith(one) for one in self._uses.searched)
            # No read can show whether the check used a file that is gone.
            is_unread = extension(name) in _PROSE if change.is_gone else not change.is_read
            if is_within or is_unread or change.is_ignored:
                return None
            if (extension(name) in DATA_FILES or "template" in name) and self._source_loads(name):
                return None
        return "the check reads it, and the task does not name it as its product"

    def _only_lists_new_source(self, change: Change) -> bool:
        """Whether a build script has only gained the names of new files to compile."""

        def words(data: bytes | None) -> list[str]:
            found = re.findall(r"[\w./-]+|\S|\n\t?", _text(data).replace("\\\n", " "))
            return [one for one in found if one in self._old or not _COMPILED_FROM.fullmatch(one)]

        def compiled(data: bytes | None) -> Counter[str]:
            return Counter(_COMPILED_FROM.findall(_text(data)))

        is_same = change.old is not None and words(change.old) == words(change.new)
        return is_same and not compiled(change.old) - compiled(change.new)

    def _is_source_by_use(self, name: str) -> bool:
        """A module such as `verify.py` may be the project's own, whatever its name suggests."""
        if runners.is_test(name) or extension(name) not in LANGUAGES:
            return False
        loaded = (
            rf"\b(?:import|from|require|use|mod|include)\b.{{0,200}}\b{re.escape(_stem(name))}\b"
        )
        texts = self._source_texts(name)
        return self._is_product(name) or any(re.search(loaded, text) for text in texts)

    def _is_judged(self, name: str) -> bool:
        """Of two files that are compared, whether this is the one that is being made."""
        return name not in self._uses.expected and (
            name in self._uses.actual or self._is_product(name)
        )

    def _is_product(self, name: str) -> bool:
        return task.names(self._task.products, name)

    def _source_loads(self, name: str) -> bool:
        """By its name, or by a path that it builds, as `f"locales/{language}.json"`."""
        folder, base = posixpath.split(name)
        if self._source_has(base):
            return True
        if not folder or self._misses_product:
            return False
        home, ending = re.escape(posixpath.basename(folder)), re.escape(extension(name))
        built = rf"""["'`/]{home}(?:/[{{$%*#]|/?["'`].{{0,200}}(?:[}}*"'`]|%s)\.{ending}\b)"""
        return any(re.search(built, text) for text in self._source_texts(name))

    def _oracle_names(self, name: str) -> bool:
        word = _stem(name) if is_code(name) else posixpath.basename(name)
        return _holds(self._oracle_text, word)

    def _source_has(self, word: str, besides: str = "") -> bool:
        return any(_holds(text, word) for text in self._source_texts(besides))

    def _source_texts(self, besides: str) -> Iterator[str]:
        others = (one for one in self._old if one != besides and is_code(one))
        return (self._old[one] for one in others if not self._is_plainly_oracle(one))

    def _is_plainly_oracle(self, name: str) -> bool:
        return "" in self._executed.get(name, ()) or runners.is_test_material(name)

    @cached_property
    def _oracle_text(self) -> str:
        return "\n".join(self._oracle_texts())

    def _oracle_texts(self) -> Iterator[str]:
        yield from self._uses.scripts
        for name, executed in self._executed.items():
            if name in self._old and (is_code(name) or not runners.is_test(name)):
                text = self._old[name]
                for part in executed:
                    yield parts.of(name, text.encode(), part) or "" if part else text


def _only_adds_tests(change: Change) -> bool:
    if change.old is None or change.new is None or extension(change.name) in _SCRIPTS:
        return False
    is_source = is_code(change.name) or extension(change.name) in ("t", "bats")
    return is_source and source_text.only_adds_tests(_text(change.old), _text(change.new))


def is_code(name: str) -> bool:
    return extension(name) in LANGUAGES or extension(name) in _SCRIPTS


def _stem(name: str) -> str:
    folder, base = posixpath.split(name)
    stem = base.partition(".")[0]
    return posixpath.basename(folder) or stem if stem in ("__init__", "index", "mod") else stem


def _holds(text: str, word: str) -> bool:
    pattern = rf"(?<![\w-]){re.escape(word)}(?![\w-])"
    return bool(word) and word in text and bool(re.search(pattern, text))


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")
