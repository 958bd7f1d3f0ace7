"""Things that a step may ask for and that an edit shows by its path or its text."""

from enum import Enum, auto

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import FileEdit
from stepcheck.audit.work.invalidation import extension
from stepcheck.audit.work.languages import LANGUAGES


class Product(Enum):
    DOCS = auto()
    TESTS = auto()
    MIGRATION = auto()


_MAKES = r"(?:add|write|create) (?:an? |the )?(?:[\w-]+ )?"
_ENDS = r"(?:$| (?:for|that|covering)\b)"
_ASKED = {
    Product.DOCS: lazy(
        rf"document (?!upload|stor|pars)|(?:{_MAKES}|update (?:the )?)(?:docs|documentation){_ENDS}"
    ),
    Product.TESTS: lazy(rf"{_MAKES}tests?{_ENDS}"),
    Product.MIGRATION: lazy(rf"{_MAKES}migration{_ENDS}"),
}
_SIGNS = {
    Product.DOCS: lazy(r'#|//|/\*|"""|\n\s*\* |help|usage|descri|doc'),
    Product.TESTS: lazy(r"test|spec|assert|expect|e2e|\.cy\.|check|>>>"),
    Product.MIGRATION: lazy(r"migrat|alembic|versions/|upgrade|schema|table|\.sql"),
}


def asked_for(step: str) -> Product | None:
    return next((product for product, words in _ASKED.items() if words.match(step)), None)


def may_be_in(product: Product, edit: FileEdit) -> bool:
    if edit.new is None or extension(edit.path) not in LANGUAGES:
        return True
    return bool(_SIGNS[product].search(f"{edit.path}\n{edit.new}".lower()))
