"""The editor's controls. Each shows one part of a draft, and reads what was typed for it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import quote

from django.http import QueryDict

from apps import llm
from apps.errors import Refusal
from apps.plans.placeholders.values import as_text
from apps.text import clean, line_ends
from apps.tools.base import Location


def name_of(path: Location) -> str:
    """An argument's name can hold any character, even the dot that joins the parts."""
    return ".".join(quote(str(part), safe="").replace(".", "%2E") for part in path)


@dataclass
class Input:
    """Text. What was not touched is never read back, so it keeps every byte."""

    control: ClassVar[str] = "text"
    path: Location
    label: str
    value: Any
    help: str = field(default="", kw_only=True)
    is_code: bool = field(default=False, kw_only=True)
    is_long: bool = field(default=False, kw_only=True)
    """Enter makes a new line in it, and does not save."""
    when_empty: str | None = field(default="", kw_only=True)
    """None if an empty field means that the argument is not given."""
    error: str = field(default="", init=False)
    typed: str | None = field(default=None, init=False)
    """What could not be read, and so is not in the draft."""

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def text(self) -> str:
        return as_text(self.value)

    @property
    def shown(self) -> str:
        return line_ends.plain(self.text) if self.typed is None else self.typed

    @property
    def is_area(self) -> bool:
        return self.is_long or "\n" in self.shown

    def read(self, data: QueryDict) -> object:
        typed = line_ends.plain(clean(data.get(self.name, self.shown)))
        if typed == self.shown:
            return self.when_empty if self.value is None else self.value
        return self.parse(typed)

    def parse(self, typed: str) -> object:
        return line_ends.restored(typed, self.text) or self.when_empty


class Lines(Input):
    """A list, with one item on each line."""

    @property
    def text(self) -> str:
        return "\n".join(map(as_text, self.value or []))

    @property
    def is_area(self) -> bool:
        return True

    def parse(self, typed: str) -> object:
        items = [line for line in typed.split("\n") if line.strip()]
        return items if items or self.when_empty is not None else None


class Scope(Lines):
    """A list that may also be None, for no limit. A box tells that from an empty list."""

    control = "scope"

    def read(self, data: QueryDict) -> object:
        return super().read(data) or (None if f"{self.name}-any" in data else [])


class JsonText(Input):
    """A value whose schema names no fields."""

    @property
    def text(self) -> str:
        return "" if self.value is None else json.dumps(self.value, ensure_ascii=False, indent=1)

    @property
    def is_area(self) -> bool:
        return True

    def parse(self, typed: str) -> object:
        found = llm.parse_object(f'{{"value": {typed.strip() or "null"}}}')
        if found is None or len(found) > 1:
            raise Refusal("This takes JSON, and what is here is not valid JSON.")
        return found["value"]


class Tick(Input):
    control = "tick"

    def read(self, data: QueryDict) -> object:
        return self.name in data


@dataclass
class Choice(Input):
    control = "choice"
    choices: Sequence[tuple[Any, str]]
    redraws: bool = False
    """Other fields depend on it."""

    def __post_init__(self) -> None:
        known = [value for value, _ in self.choices]
        self.choices = [*self.choices, *((v, as_text(v)) for v in self.chosen if v not in known)]

    @property
    def chosen(self) -> list[Any]:
        return [self.value]

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        """Each option's key, its label, and whether it is chosen."""
        return [(json.dumps(value), label, value in self.chosen) for value, label in self.choices]

    def picked(self, data: QueryDict) -> list[Any]:
        return [value for value, _ in self.choices if json.dumps(value) in data.getlist(self.name)]

    def read(self, data: QueryDict) -> object:
        return next(iter(self.picked(data)), self.value)


class Ticks(Choice):
    control = "ticks"

    @property
    def chosen(self) -> list[Any]:
        return list(self.value or [])

    def read(self, data: QueryDict) -> object:
        picked = self.picked(data)
        return self.value if set(picked) == set(self.chosen) else picked


@dataclass
class Group:
    """Inputs that belong together, such as a call's. It may be a list, or an item of one."""

    control: ClassVar[str] = "group"
    label: str
    parts: list["Input | Group"]
    is_folded: bool = False
    adds_to: Location = ()
    add_label: str = ""
    removes: Location = ()

    @property
    def every(self) -> list["Input | Group"]:
        """It and all that is in it."""
        inner = (part.every if isinstance(part, Group) else [part] for part in self.parts)
        return [self, *(each for found in inner for each in found)]

    @property
    def inputs(self) -> list[Input]:
        return [part for part in self.every if isinstance(part, Input)]

    @property
    def has_errors(self) -> bool:
        return any(each.error for each in self.inputs)

    @property
    def add_action(self) -> str:
        return f"add:{name_of(self.adds_to)}" if self.adds_to else ""

    @property
    def remove_action(self) -> str:
        return f"remove:{name_of(self.removes)}" if self.removes else ""
