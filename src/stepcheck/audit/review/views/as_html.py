"""A review as one page: the verdict, what to look at, the files, and then each session."""

from stepcheck.audit.findings import Code
from stepcheck.audit.reports import as_html
from stepcheck.audit.reports.account import Focus
from stepcheck.audit.reports.html.excerpts import diff_view
from stepcheck.audit.reports.html.page import escaped, page, with_code
from stepcheck.audit.reports.html.table import TONES
from stepcheck.audit.review.model import Review
from stepcheck.audit.review.views import account
from stepcheck.audit.review.views.account import Item, Rank, Session

_MOST_SPOTS = 8
_MOST_OPEN_FILES = 30
_CARDS = {
    Rank.FLAG: "flag warn",
    Rank.FAILING: "noted bad",
    Rank.UNTESTED: "noted warn",
    Rank.UNKNOWN: "noted unsure",
}
_SECTIONS = {Rank.FLAG: "-flags", Rank.CONCERN: "-notes", Rank.GAP: "-gaps"}


def render(review: Review) -> str:
    verdict, advice = account.verdict(review), account.advice(review)
    items = [one for one in account.items(review, Focus()) if one.rank is not Rank.MINOR]
    cards = "".join(_card(one) for one in items if one.session or one.is_annotated)
    parts = [
        f'<header><p class="brand">stepcheck review</p><h1>{verdict.capitalize()}</h1>',
        f'<p class="muted"><code>{escaped(review.range)}</code>: {account.scope(review)}</p>',
        "</header>",
        *(
            f'<p class="notice bad"><code>{escaped(one.path)}</code>: {_prose(one.message)}'
            f"{one.help and f'<br>help: {_prose(one.help)}'}</p>"
            for one in review.report.errors
        ),
        advice and f'<p class="notice unsure">{_prose(advice)}</p>',
        cards and f'<h2>Look at first</h2><div class="card first">{cards}</div>',
        _files(review) if review.files else "",
        "<h2>Sessions, the earliest first</h2>" if review.sessions else "",
        as_html.sessions(review.report.transcripts),
    ]
    styles = ["audit.css", "review.css"]
    return page(f"stepcheck: {verdict}", "\n".join(parts), styles=styles, scripts=["audit.js"])


def _prose(text: str) -> str:
    return with_code(escaped(text))


def _link(session: Session, words: str, section: str = "") -> str:
    about = escaped(account.described(session), 200)
    return f'<a href="#t{session.number - 1}{section}" title="{about}">{words}</a>'


def _card(item: Item) -> str:
    places = [f"<code>{escaped(str(spot))}</code>" for spot in item.spots]
    if rest := places[_MOST_SPOTS:]:
        places[_MOST_SPOTS:] = [f"and {len(rest):,} more"]
    parts = [f'<h3><span class="badge">{item.label}</span> {_prose(item.headline)}</h3>']
    if item.excerpt:
        parts.append(diff_view(account.diff_lines(item.excerpt), str(item.spots[0])))
    elif places:
        parts.append(f"<p>{', '.join(places)}</p>")
    parts += [f"<p>{row.verb} <q>{_prose(row.text)}</q></p>" for row in item.rows if row.verb]
    if item.rank is Rank.FAILING and item.rows:
        parts.append(f"<p><code>{escaped(item.rows[-1].text)}</code></p>")
    closing = [_prose(item.remark)] if item.remark else []
    if item.session:
        closing.append(_link(item.session, f"see {item.session}", _SECTIONS.get(item.rank, "")))
    parts.append(f"<p>{' · '.join(closing)}</p>")
    style = _CARDS.get(item.rank, "noted info")
    if item.rank is Rank.FLAG and item.label == Code.CONTRADICTED:
        style = "flag bad"
    return f'<article class="{style}">{"".join(parts)}</article>'


def _files(review: Review) -> str:
    known, rows = account.sessions(review), []
    doubted = account.doubted(review)
    for file in account.worst_first(review):
        tone, state = TONES[file.state], account.state(file)
        if file.path in doubted:
            tone, state = "warn", account.DOUBTED
        writers = account.writers(file, known, lambda one: _link(one, str(one.number)))
        rows.append(
            f'<tr><td><span class="badge {tone}">{state}</span></td>'
            f'<th scope="row"><code>{escaped(file.path)}</code>'
            f"<small>{_prose(file.why)}</small></th>"
            f"<td>{account.change(file)}</td><td>{writers}</td></tr>\n"
        )
    names = ("State", "File", "Change", "Written by")
    headings = "".join(f'<th scope="col">{name}</th>' for name in names)
    return (
        f'<h2>Files</h2><details class="card changed"{" open" * (len(rows) <= _MOST_OPEN_FILES)}>'
        f'<summary>{account.states(review)}</summary><table aria-label="Changed files">'
        f"<thead><tr>{headings}</tr></thead><tbody>{''.join(rows)}</tbody></table></details>"
    )
