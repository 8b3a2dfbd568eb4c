"""Finding and replacing the placeholders in a call's arguments. A mark is one occurrence."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from apps.contexts.models import Json
from apps.plans.placeholders import schemas, shell, value_rules
from apps.plans.placeholders.value_rules import Rule
from apps.tools import SIGNATURES
from apps.tools.base import Location, ToolError

MARK = re.compile(r"\{\{ {0,3}PLACEHOLDER_([^{}\n]{1,100}?) {0,3}\}\}")
PROSE = ""
"""The tool name used for a step's own text: its action, writes and commands."""

# A file can contain text that looks like a placeholder, and these arguments must match it.
_LITERAL = {("update_file", "old_text"), ("search", "pattern")}
_MAY_BE_LITERAL = {("create_file", "content"), ("update_file", "new_text"), (PROSE, "action")}
_SHELL = {("execute_command", "command"), (PROSE, "commands")}
_GLOBS = {(PROSE, "writes")}
_TEXT: Json = {"type": "string"}


@dataclass(frozen=True)
class Use:
    """One occurrence of a placeholder."""

    name: str
    written: str
    location: Location
    """The argument that holds it. For a placeholder that stands for a list's items, the list."""
    schema: Json
    whole: bool
    """True if it is the whole value, and false if it is part of a string."""
    keepable: bool
    rule: Rule = value_rules.anything
    """Checks a value that goes into a command or a glob."""


Replace = Callable[[Use], object]


def lacks_values(tool: str, arguments: Json) -> bool:
    return bool(_arguments_with_marks(tool, arguments))


def only_in_content(tool: str, arguments: Json) -> bool:
    """Whether each of the call's placeholders could be text that a file is meant to hold."""
    return all((tool, name) in _MAY_BE_LITERAL for name in _arguments_with_marks(tool, arguments))


def _arguments_with_marks(tool: str, arguments: Json) -> list[str]:
    if tool in SIGNATURES and not SIGNATURES[tool].permissions:
        return []  # it touches only the conversation
    return [
        name
        for name, value in arguments.items()
        if (tool, name) not in _LITERAL and _has_a_mark([name, value])
    ]


def uses(tool: str, arguments: Json, schema: Json) -> list[Use]:
    """List a call's placeholders. Raise ToolError for one where no value would be safe."""
    found = []

    def note(use: Use) -> str:
        found.append(use)
        return use.written

    replaced(tool, arguments, schema, note)
    return found


def replaced(tool: str, arguments: Json, schema: Json, replace: Replace) -> Json:
    """Replace each placeholder in one pass, so that a value is never taken for a placeholder."""
    return dict(_Walk(tool, replace).visit(arguments, schema, ()))


@dataclass(frozen=True)
class _Walk:
    tool: str
    replace: Replace

    def visit(self, node: Any, schema: Json, at: Location) -> Any:
        schema = schemas.resolved(schema)
        if self._is(_LITERAL, at):
            return node
        match node:
            case dict() if any(map(MARK.search, node)):
                raise ToolError(
                    "a placeholder stands for a value, and can't be an argument's name."
                )
            case dict():
                return {
                    key: self.visit(value, schemas.of_member(schema, key), (*at, key))
                    for key, value in node.items()
                }
            case list():
                return list(self._items(node, schema, at))
            case str():
                return self._text(node, schema, at)
        return node

    def _items(self, items: list[Any], schema: Json, at: Location) -> Iterator[Any]:
        """A list's only placeholder, or any in a list of addresses, can become several items."""
        many = len(items) == 1 or schemas.kind(schema) == "addresses"
        for index, item in enumerate(items):
            mark = MARK.fullmatch(item) if isinstance(item, str) else None
            if mark and many and schema.get("type") == "array":
                value = self.replace(self._whole(mark, schema, at))
                yield from value if isinstance(value, list) else [value]
            else:
                yield self.visit(item, schemas.of_item(schema), (*at, index))

    def _text(self, text: str, schema: Json, at: Location) -> object:
        def part(mark: re.Match[str], rule: Rule = value_rules.anything) -> str:
            keepable = self._is(_MAY_BE_LITERAL, at)
            return str(self.replace(Use(mark[1], mark[0], at, _TEXT, False, keepable, rule)))

        if not (marks := list(MARK.finditer(text))):
            return text
        if self._is(_SHELL, at):
            return shell.filled(text, marks, part)
        if self._is(_GLOBS, at):
            rule = value_rules.in_braces if "{" in MARK.sub("", text) else value_rules.in_writes
            return MARK.sub(lambda mark: part(mark, rule), text)
        if marks[0][0] == text and self.tool != PROSE:
            return self.replace(self._whole(marks[0], schema, at))
        return MARK.sub(part, text)

    def _whole(self, mark: re.Match[str], schema: Json, at: Location) -> Use:
        return Use(mark[1], mark[0], at, schema, True, self._is(_MAY_BE_LITERAL, at))

    def _is(self, places: set[tuple[str, str]], at: Location) -> bool:
        return bool(at) and (self.tool, at[0]) in places


def _has_a_mark(node: object) -> bool:
    if isinstance(node, dict):
        node = [*node, *node.values()]
    if isinstance(node, list):
        return any(map(_has_a_mark, node))
    return isinstance(node, str) and bool(MARK.search(node))
