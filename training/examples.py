"""Gathers the labelled sentences that the model learns from."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stepcheck._language.model import Label
from stepcheck._language.sentences import Sentence, sentences
from stepcheck.audit.events import Actor, AgentMessage, Call, Prompt, TurnEnd
from stepcheck.audit.readers.registry import format_of
from stepcheck.audit.readers.transcript_file import TranscriptFile

DATA = Path(__file__).parent / "data"
CLAIMS = frozenset(Label) - {"done", "gap", "failing", "unrun", "dropped", "old"}
_NO_RUNS = frozenset(Label) - CLAIMS | {"edit", "manual"}
Span = tuple[int, int, frozenset[str]]


class Example(NamedTuple):
    sentence: Sentence
    labels: frozenset[str]
    unknown: frozenset[str] = frozenset()
    """The labels that nobody was asked about."""
    source: str = ""
    """Its project, or else the file of written sentences."""
    message: tuple[str, int, str] | None = None
    """The file, line and language, if every sentence of its message is labelled."""


def written() -> Iterator[Example]:
    for path in sorted(DATA.glob("written/*.tsv")):
        unknown: frozenset[str] = frozenset()
        for row in _rows(path):
            if row.startswith("# unknown:"):
                unknown = frozenset(row.split()[2:])
                continue
            labels, heading, text = row.split("\t")
            if heading:
                text = f"{heading}⏎{text}" if heading[-1] in ":：" else f"## {heading}⏎{text}"
            if sentence := _last_sentence(text):
                yield Example(sentence, _labels(labels.split()), unknown, path.name)


def framed(examples: list[Example], each: int) -> Iterator[Example]:
    """Puts written claims into surroundings that keep them claims, or make them none."""
    choose = random.Random(0).choices
    plain = [e for e in examples if e.labels and e.labels <= CLAIMS and not e.sentence.heading]
    plain = [e for e in plain if e.sentence.shape == "prose" and not e.sentence.previous]
    english = [e for e in plain if e.source.startswith("en")]
    for row in _rows(DATA / "frames.tsv"):
        effect, language, frame = row.split("\t")
        count = each * (2 if effect == "keeps" else 1)
        for example in choose(english if language == "en" else plain, k=count):
            text = example.sentence.text
            if language == "en":
                text = text if frame.endswith("{}") else text.rstrip(".")
            if sentence := _last_sentence(frame.replace("{}", text)):
                labels = example.labels if effect == "keeps" else frozenset()
                yield Example(sentence, labels, example.unknown, "frames.tsv")


def joined(examples: list[Example], count: int) -> Iterator[Example]:
    """Joins two sentences into one, since a claim holds whatever else is said beside it."""
    chance = random.Random(0)
    short = [e for e in examples if len(e.sentence.text) < 140 and e.sentence.shape != "row"]
    # A sentence that leans on its heading would mean something else beside another.
    short = [e for e in short if e.source != "frames.tsv" and not _leans(e)]
    labelled = [e for e in short if e.labels]
    for _ in range(count):
        main = chance.choice(labelled)
        other = chance.choice(labelled if chance.random() < 0.3 else short)
        if other.sentence.text.endswith(":"):
            continue
        first, second = chance.sample([main.sentence.text, other.sentence.text], 2)
        text = first.rstrip(".。") + chance.choice(("; ", " — ", ", ")) + second
        sentence = replace(main.sentence, text=text)
        labels = main.labels | other.labels
        yield Example(sentence, labels, (main.unknown | other.unknown) - labels, "joined")


def _leans(example: Example) -> bool:
    heading = example.sentence.heading
    return heading.endswith((":", "：")) or (bool(heading) and example.source.endswith(".tsv"))


def real(wild: Path, *, hold_out: bool) -> Iterator[Example]:
    """The sentences of the published sessions, with or without the projects in `held-out.txt`."""
    held_out = set(_rows(DATA / "held-out.txt") if hold_out else ())

    def read(path: Path) -> list[dict]:
        rows = map(json.loads, _rows(path))
        return [row for row in rows if _project(row["file"]) not in held_out]

    whole, partial = read(wild / "labels/messages.jsonl"), read(DATA / "references.jsonl")
    texts = _final_messages(wild / "sessions", {row["file"] for row in whole + partial})
    for row in whole:
        place = (row["file"], row["line"])
        text = texts.get(place) or _rejoined([piece[0] for piece in row["sentences"]])
        for example in _labelled(text, list(_located(text, row["sentences"])), row["file"]):
            unasked = {"edit", "dropped", "old"}
            unasked |= {"failing", "unrun"} if "gap" in example.labels else set()
            message = (*place, row["language"])
            yield example._replace(unknown=example.unknown | unasked, message=message)
    for row in partial:
        spans = [(start, end, _labels(labels)) for start, end, *labels in row["sentences"]]
        if (text := texts.get((row["file"], row["line"]))) is None:
            place = f"{row['file']}:{row['line']}"
            raise SystemExit(f"no final message is at {place}: correct references.jsonl")
        unasked = _NO_RUNS if row.get("runs_only") else frozenset()
        for example in _labelled(text, spans, row["file"]):
            yield example._replace(unknown=example.unknown | unasked)


def _labelled(text: str, spans: list[Span], file: str) -> Iterator[Example]:
    unknown: frozenset[str] = frozenset()
    for sentence in sentences(text):
        start, end = sentence.span
        within = [labels for a, b, labels in spans if min(b, end) - max(a, start) > 2]
        if within:
            labels = frozenset().union(*within)
            yield Example(sentence, labels, unknown - labels, _project(file))
            unknown |= labels & {"done"}  # only the first such sentence was marked


def _located(text: str, pieces: list[list[str]]) -> Iterator[Span]:
    end = 0
    for piece, *labels in pieces:
        if (start := text.find(piece[:60].partition(" ⏎ ")[0], end)) >= 0:
            end = start + min(len(piece), 60 if "⏎" not in piece else 3)
            yield start, end, _labels(labels)


def _rejoined(pieces: list[str]) -> str:
    """A message whose session is not at hand. Only a guess can say where its lines ended."""
    text = ""
    for piece in pieces:
        opens_line = piece.startswith(("- ", "* ", "#", "|", "```", "**")) or piece[:1].isdigit()
        goes_on = text.endswith((".", "。")) and not opens_line and not piece.endswith(":")
        text += (" " if goes_on else "\n") + ("```\n```" if piece.startswith("```") else piece)
    return text


def _final_messages(folder: Path, wanted: set[str]) -> dict[tuple[str, int], str]:
    found: dict[tuple[str, int], str] = {}
    for name in sorted(wanted):
        for path in filter(Path.exists, (folder / name, folder / f"{name}.zst")):
            with TranscriptFile.open(path) as source:
                for recording in format_of(source).recordings(source):
                    for message in _ending_a_turn(recording.events):
                        found[name, message.at.line] = message.text
    return found


def _ending_a_turn(events) -> Iterator[AgentMessage]:
    last: list[AgentMessage] = []
    for event in events:
        if isinstance(event, AgentMessage):
            last = [] if event.at.file else [event]
        elif isinstance(event, Call) and event.actor is Actor.AGENT:
            last = []
        elif isinstance(event, Prompt | TurnEnd):
            yield from last
            last = []
    yield from last


def _last_sentence(text: str) -> Sentence | None:
    return next(reversed(list(sentences(text.replace("⏎", "\n")))), None)


def _labels(names: list[str]) -> frozenset[str]:
    return frozenset(Label(name).value for name in names if name != "-")


def _project(file: str) -> str:
    return file.partition("/")[0]


def _rows(path: Path) -> list[str]:
    return [row for row in path.read_text(encoding="utf-8").split("\n") if row]
