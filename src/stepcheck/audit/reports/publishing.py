"""Prepares a report for other people's eyes: of a command, only what is harmless is left.

No list of a secret's forms is complete, so a command's values are left out whatever they look
like. Prose and lines of output have no such structure, and are masked.
"""

import re
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from stepcheck._terminal.masking import MASK
from stepcheck._util.patterns import lazy
from stepcheck.audit.findings import (
    Claim,
    Concern,
    Evidence,
    Excerpt,
    Line,
    Mark,
    Report,
    Step,
    Transcript,
)
from stepcheck.audit.languages import LANGUAGES, extension
from stepcheck.audit.reports import harmless
from stepcheck.audit.reports.commands import reduced
from stepcheck.audit.reports.masked import masked

_Entry = TypeVar("_Entry", Step, Claim, Concern)
_Citing = TypeVar("_Citing", Evidence, Mark)
_COMMAND_SIGN = lazy(r"\w+=\S|[\w./~-]+(?=\s).*?\s(?:--?[A-Za-z]|[A-Z_]+=\S|\|\s|&&\s)")
_VALUE_IN_PROSE = lazy(r"""(?<!\S)(--?[A-Za-z][\w-]*[ =]|[A-Z][A-Z0-9_]+=)('[^']*'|"[^"]*"|\S+)""")
_WORD = lazy(r"[A-Za-z0-9][\w+%!#*-]{4,}[A-Za-z0-9]")
_TERM = lazy(r"(?i)(?:python|oauth|sha|base|http|ipv|utf|u?int|float|log)\d{1,3}")
_STRETCH = lazy(r"[!-~]+")
_VALUE = lazy(r"""["'][^\s"']+["']|(?:=|[\w"]: ) ?[^\s"']+(?=$|\s+(?:#|//))|[A-Za-z0-9+_-]{20,}""")
_TIME = lazy(r"\d{4}-\d\d-\d\dT[\d:.,+-]+Z?")
_SETTING = lazy(
    r"""(?i)^([\s-]*[\w.-]{0,80}(?:password|passwd|secret|token|[_.-]pass|(?:api|secret)[_-]?key)"""
    r"""\s*[:=]\s*|\s*pass\s*=\s*)(?!\$|true$|false$)(?:["'].*|\S+(?:\s+#.*)?)$"""
)
_WITHHELD = (Line("not shown, since a command's values are left out of this page", "cut"),)
_COMMIT = lazy(r"[0-9a-f]{7,12}|[0-9a-f]{40}")


def published(report: Report) -> Report:
    """The report with the values of its commands left out, and all the rest masked."""
    safe = masked(replace(report, transcripts=[_Editor(one).edited for one in report.transcripts]))
    sessions = [replace(one, asked=_without_odd_words(one.asked)) for one in safe.transcripts]
    return replace(safe, transcripts=sessions)


class _Editor:
    def __init__(self, transcript: Transcript) -> None:
        self._reduced = cache(reduced)
        outcome = transcript.outcome
        cited: list[Evidence | Mark] = [*transcript.timeline, *outcome.evidence]
        cited += [check.run for check in outcome.checks]
        cited += [one for concern in transcript.concerns for one in concern.evidence]
        cited += [one for entry in transcript.entries for one in entry.evidence]
        commands = {one.command for one in cited}
        commands.update(claim.rerun for claim in transcript.claims)
        for entry in (*transcript.entries, *transcript.concerns):
            groups = (entry.excerpts, *(one.excerpts for one in entry.evidence))
            commands.update(excerpt.command for group in groups for excerpt in group)
        values = {value for one in commands if one for value in self._reduced(one).values}
        # A program's output, or the agent, may repeat what was left out of a command.
        self._echoes = {
            word
            for value in values
            if " " not in value
            for word in _WORD.findall(value)
            if _is_odd(word)
        }
        self.edited = replace(
            transcript,
            asked=self._prose(transcript.asked),
            steps=[self._entry(step) for step in transcript.steps],
            claims=[self._claim(claim) for claim in transcript.claims],
            timeline=[self._citing(mark) for mark in transcript.timeline],
            outcome=replace(
                outcome,
                why=self._prose(outcome.why),
                evidence=tuple(map(self._citing, outcome.evidence)),
                checks=tuple(replace(one, run=self._citing(one.run)) for one in outcome.checks),
            ),
            concerns=[
                replace(self._entry(one), help=self._prose(one.help)) for one in transcript.concerns
            ],
            gaps=[replace(gap, text=self._prose(gap.text)) for gap in transcript.gaps],
        )

    def _claim(self, claim: Claim) -> Claim:
        is_whole = claim.rerun and self._reduced(claim.rerun).text == claim.rerun
        return replace(self._entry(claim), rerun=claim.rerun if is_whole else "")

    def _entry(self, entry: _Entry) -> _Entry:
        evidence = tuple(
            replace(self._citing(one), excerpts=tuple(map(self._excerpt, one.excerpts)))
            for one in entry.evidence
        )
        excerpts = tuple(map(self._excerpt, entry.excerpts))
        return replace(entry, text=self._prose(entry.text), evidence=evidence, excerpts=excerpts)

    def _excerpt(self, excerpt: Excerpt) -> Excerpt:
        """What a command wrote is one of its values, unless it is several lines of source code."""
        command = excerpt.command and self._reduced(excerpt.command).text
        written = sum(line.role != "cut" for line in excerpt.lines)
        is_source = extension(excerpt.path) in LANGUAGES and written > 1
        if command and excerpt.path and written and not is_source:
            return replace(excerpt, command=command, lines=_WITHHELD)
        is_code = extension(excerpt.path) in LANGUAGES
        lines = tuple(self._line(line, is_code=is_code) for line in excerpt.lines)
        return replace(excerpt, command=command, lines=lines)

    def _line(self, line: Line, *, is_code: bool) -> Line:
        """A line that only sets a secret loses even a plain word, unless code works it out."""
        text, setting = line.text, _SETTING.match(line.text)
        if setting and (not is_code or text[setting.end(1)] in "\"'"):
            text = setting[1] + MASK
        return replace(line, text=_VALUE.sub(_without_odd_value, self._prose(text)))

    def _citing(self, one: _Citing) -> _Citing:
        command = one.command and self._reduced(one.command).text
        return replace(one, command=command, text=self._prose(one.text))

    def _prose(self, text: str) -> str:
        pieces = text.split("`")
        for index, piece in enumerate(pieces):
            if index % 2 and _is_command(piece):
                pieces[index] = self._reduced(piece).text
            else:
                piece = _VALUE_IN_PROSE.sub(_without_value, piece)
                pieces[index] = (
                    re.sub(r"\S+", self._without_echoes, piece) if self._echoes else piece
                )
        return "`".join(pieces)

    def _without_echoes(self, stretch: re.Match[str]) -> str:
        text = _WORD.sub(lambda word: MASK if word[0] in self._echoes else word[0], stretch[0])
        return text if text == stretch[0] or not harmless.is_path(stretch[0]) else stretch[0]


def _without_odd_words(request: str) -> str:
    """People paste passwords into prompts, with no name beside them that would give them away."""

    def shown(stretch: re.Match[str]) -> str:
        is_odd = any(_is_odd(w) and not _TERM.fullmatch(w) for w in _WORD.findall(stretch[0]))
        is_file = harmless.is_path(stretch[0].strip("`'\"(),.:"))
        return MASK if is_odd and not is_file else stretch[0]

    return _STRETCH.sub(shown, request)


def _without_odd_value(value: re.Match[str]) -> str:
    """Code and output hold passwords under any name, so a value that is no word is masked."""
    bare = value[0].strip("\"'=: ")
    if "(" in bare or harmless.is_path(bare) or _TIME.fullmatch(bare):
        return value[0]
    is_bare = value[0][0] not in "\"'=" and ": " not in value[0]
    is_secret = harmless.looks_generated if is_bare else _is_odd

    def shown(word: re.Match[str]) -> str:
        is_known = _TERM.fullmatch(word[0]) or _COMMIT.fullmatch(word[0])
        return MASK if is_secret(word[0]) and not is_known else word[0]

    return _WORD.sub(shown, value[0])


def _is_command(code: str) -> bool:
    first, _, rest = code.strip().partition(" ")
    return bool((rest and harmless.is_program(first)) or _COMMAND_SIGN.match(code.strip()))


def _is_odd(word: str) -> bool:
    """Whether it is no plain word, number or commit hash."""
    is_mixed = re.search(r"[A-Za-z][0-9%!#*+]|[0-9][A-Za-z]", word) is not None
    return (is_mixed or harmless.looks_generated(word)) and not _COMMIT.fullmatch(word)


def _without_value(match: re.Match[str]) -> str:
    """A sentence may hold a command without backticks. There, a flag may be followed by a word."""
    name, value = match.groups()
    word = value.rstrip(".,;:)")
    number = r"\d{0,3}" if name[0] == "-" else r"\d?"  # as a command shows them
    is_plain = re.fullmatch(r"[0-9]{1,3}|[a-z][a-z_-]*|-.*" if name[-1] == " " else number, word)
    if is_plain or word in ("true", "false") or harmless.is_path(word.partition("::")[0]):
        return match[0]
    return name + harmless.LEFT_OUT + value[len(word) :]
