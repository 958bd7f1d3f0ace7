"""A review as SARIF 2.1.0, with each result at its line of the source."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stepcheck.audit.reports import as_sarif
from stepcheck.audit.reports.account import Focus
from stepcheck.audit.reports.as_json import Json
from stepcheck.audit.review.model import Review
from stepcheck.audit.review.views import account
from stepcheck.audit.review.views.account import Item, Spot
from stepcheck.settings import project_root


def render(review: Review, focus: Focus) -> str:
    # A checkpoint is no file of the checkout, so these name it in their text alone.
    notifications = [
        {"level": one["level"], "message": one["message"]}
        for one in as_sarif.notifications_of(review.report)
    ]
    notifications += [
        {"level": "warning", "message": {"text": text}}
        for text in filter(None, [*account.unread(review), account.advice(review)])
    ]
    properties = {"range": review.range, "verdict": account.verdict(review)}
    results, root = list(_results(review, focus)), project_root(Path.cwd())
    return as_sarif.log(review.report, results, notifications, properties, root)


def _results(review: Review, focus: Focus) -> Iterator[Json]:
    seen: Counter[str] = Counter()
    for item in account.items(review, focus):
        if item.is_annotated or focus.verbose:
            said = [row.text for row in item.rows if row.verb]
            for spot in item.anchors or (None,):
                # What an agent said keeps its identity when it comes to hang on another file.
                path = spot.path if spot and item.spots else ""
                prints = as_sarif.fingerprints([path, item.label, item.headline, *said], seen)
                yield _result(item, spot) | prints


def _result(item: Item, spot: Spot | None) -> Json:
    lines = map(as_sarif.escaped, [item.headline, *item.record, item.remark])
    # GitHub requires a place with a region, even where no file changed.
    path = f"./{spot.path}" if spot else item.session.transcript.path if item.session else "."
    region = {"startLine": (spot and spot.line) or 1}
    place = {"physicalLocation": {"artifactLocation": as_sarif.artifact(path), "region": region}}
    return as_sarif.result_of(item.label, item.level, lines) | {"locations": [place]}
