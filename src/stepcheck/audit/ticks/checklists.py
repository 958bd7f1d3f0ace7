"""Follows the boxes of each Markdown file, and tells when an edit ticks one."""

from stepcheck._util.bounded import keep
from stepcheck.audit.actions import FileEdit, Mode
from stepcheck.audit.ticks.boxes import (
    MOST_BOXES,
    Box,
    boxes_in,
    completed_from,
    flipped,
    may_hold_boxes,
)
from stepcheck.audit.work.history import base_name, file_names

_KEPT_FILES = 200


class Checklists:
    def __init__(self) -> None:
        self._files: dict[str, list[Box]] = {}
        self.quoted: set[str] = set()
        """The words, file names among them, of the scripts that ticked boxes."""
        self._glimpse: tuple[set[str], list[Box]] = (set(), [])

    def waiting(self, path: str) -> list[str]:
        return [box.text for box in self._files.get(path, []) if not box.done]

    def listed(self, path: str) -> set[str]:
        return {box.text for box in self._files.get(path, [])}

    def glimpse(self, command: str, output: str) -> bool:
        """Keep the boxes that a search or a pager showed, until an edit tells whose they are."""
        if "[ ]" not in output and "[x]" not in output:
            return False
        names = set(filter(may_hold_boxes, file_names(command)))
        boxes = boxes_in(output) if names else []
        if boxes:
            self._glimpse = (names, boxes)
        return bool(boxes)

    def knows(self, path: str) -> bool:
        return bool(self._files.get(path))

    def see(self, path: str, text: str) -> list[Box]:
        """Take note of a file, or a part of it, as it was read."""
        boxes = boxes_in(text)
        if boxes:
            seen = {box.text for box in boxes}
            others = [box for box in self._files.pop(path, []) if box.text not in seen]
            keep(self._files, path, (others + boxes)[-MOST_BOXES:], _KEPT_FILES)
        return boxes

    def apply(self, edit: FileEdit, before: str | None) -> list[Box]:
        """The boxes whose state the edit changed, as they now are."""
        if before is not None:
            self._files.pop(edit.path, None)
            self.see(edit.path, before)
        elif not self.knows(edit.path) and base_name(edit.path) in self._glimpse[0]:
            keep(self._files, edit.path, self._glimpse[1], _KEPT_FILES)
        known = self._files.get(edit.path, [])
        new = edit.new or ""
        if edit.mode is Mode.SCRIPT:
            from stepcheck.audit.ticks.box_scripts import ticked_by_script

            changed = list(ticked_by_script(new, known))
        elif edit.mode is Mode.REPLACE and before and edit.old and edit.old in before:
            new = before.replace(edit.old, new, -1 if edit.everywhere else 1)
            changed = list(flipped(known, boxes_in(new)))
        elif edit.mode is Mode.REPLACE:
            fragments = flipped(boxes_in(edit.old or ""), boxes_in(new))
            changed = [
                box for part in fragments for box in completed_from(part, known, edit.everywhere)
            ]
        else:
            changed = list(flipped(known, boxes_in(new))) if edit.mode is Mode.WRITE else []
        if edit.mode is not Mode.SCRIPT:
            self.see(edit.path, new)
        elif changed:
            self.quoted |= file_names(new[:2_000]) - {base_name(edit.path)}
        states = {box.text: box.done for box in changed}
        for box in known:
            box.done = states.get(box.text, box.done)
        return changed
