"""A review as GitHub Actions' workflow commands, which become annotations on the diff."""

from stepcheck._terminal.escaping import one_line
from stepcheck.audit.reports.account import Focus, caveats, title
from stepcheck.audit.reports.as_github import COMMANDS, command
from stepcheck.audit.review.model import Review
from stepcheck.audit.review.views import account


def render(review: Review, focus: Focus) -> str:
    report, verdict = review.report, account.verdict(review)
    lines = [
        command("error", None, "unreadable", [f"{error.path}: {error.message}", error.help])
        for error in report.errors
    ]
    if unread := account.unread(review):
        message = ["; ".join(unread), account.advice(review)]
        message += [f"{title(one)}: {text}" for one in report.transcripts for text in one.warnings]
        lines.append(command("warning", None, "not all was read", message))
    for item in account.items(review, focus):
        if item.is_annotated or focus.verbose:
            name, message = COMMANDS[item.level], [item.headline, *item.record, item.remark]
            lines += [
                # The log shows only the message, so that names the file too.
                command(name, f"./{at.path}", item.label, [*message, f"at {at}"], at.line)
                for at in item.anchors
            ] or [command(name, None, item.label, message)]
    lines += [f"note: {one_line(note)}" for note in caveats(report)]
    return "\n".join([*lines, f"{review.range}: {account.scope(review)}", verdict, ""])
