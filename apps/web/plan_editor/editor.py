"""The editor's state between two presses: the draft, the part that is open, and what is wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.http import QueryDict

from apps.errors import Refusal
from apps.plans import wording
from apps.plans.placeholders.fields import Field
from apps.plans.placeholders.marks import MARK
from apps.toolbox import Tools
from apps.tools.base import Location
from apps.web.plan_editor import sections
from apps.web.plan_editor.draft import DAMAGED, Draft
from apps.web.plan_editor.inputs import Group, Input

WHOLE_PLAN = "plan"


@dataclass
class Editor:
    draft: Draft
    tools: Tools
    open: str
    """A step's position from 0, WHOLE_PLAN, or "" for none."""
    placeholders: Sequence[Field] = ()
    """Those whose values can be corrected."""
    focus: str = ""
    """The name of the field that gets the keyboard, if not the open part's heading."""
    errors: Mapping[str, str] = field(default_factory=dict)
    """By field, as a refusal names them."""
    _unread: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each step's key and its heading."""
        return [
            (str(index), wording.labelled(step.action, MARK.findall(step.action)) or "New step")
            for index, step in enumerate(self.draft.steps)
        ]

    @cached_property
    def form(self) -> tuple[Group, Group]:
        """The fields of the open part and of the values, as they are to be drawn."""
        groups = self._fields()
        for each in (each for group in groups for each in group.inputs):
            own = (text for name, text in self.errors.items() if _is_about(name, each))
            each.error, each.typed = " ".join(own), self._unread.get(each.name)
        return groups

    @property
    def focused(self) -> str:
        wrong = (each.name for group in self.form for each in group.inputs if each.error)
        return next(wrong, self.focus)

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Where each error is, in words, and its text."""
        return [(_place(name), text) for name, text in self.errors.items()]

    def _fields(self) -> tuple[Group, Group]:
        parts = sections.of_plan(self.draft) if self.open == WHOLE_PLAN else []
        if (index := self._index) is not None:
            parts = sections.of_step(self.draft, index, self.tools)
        return Group("", parts), Group("Values", sections.of_values(self.draft, self.placeholders))

    @property
    def _index(self) -> int | None:
        return next((n for n in range(len(self.draft.steps)) if str(n) == self.open), None)

    def read(self, data: QueryDict) -> bool:
        """Put what was typed into the draft. Return whether all of it could be read."""
        tools = [(call, call.tool) for step in self.draft.steps for call in step.calls]
        errors = {}
        for each in (each for group in self._fields() for each in group.inputs):
            try:
                if (value := each.read(data)) != each.value:
                    self.draft.put(each.path, value)
            except Refusal as refusal:
                errors[_dotted(each.path)] = str(refusal)
                self._unread[each.name] = data.get(each.name, "")
        for call in (call for call, tool in tools if call.tool != tool):
            call.fit_to(self.tools[call.tool].input_schema)
        if (index := self._index) is not None:
            self._complete(index)
        self.errors = errors
        return not errors

    def _complete(self, index: int) -> None:
        """Give a step that has changed its kind something to start from."""
        step = self.draft.steps[index]
        if step.is_exact and not step.calls:
            self.draft.add_call(index, self.tools)
        elif not step.is_exact and step.tools is None:
            step.tools = list(dict.fromkeys(call.tool for call in step.calls))

    def press(self, action: str) -> None:
        verb, _, subject = action.partition(":")
        index, last = self._index, len(self.draft.steps)
        if verb == "open":
            self.open = subject
        elif verb == "redraw":
            self.focus = subject
        elif verb in ("append", "insert"):
            index = last if verb == "append" or index is None else index
            self.draft.add_step(index, self.tools)
            self.open, self.focus = str(index), f"steps.{index}.action"
        elif verb == "remove-step" and index is not None:
            self.draft.remove_step(index)
            self.open = ""
        elif index is not None:
            self._change_list(index, action)
        else:
            raise Refusal(DAMAGED)

    def _change_list(self, index: int, action: str) -> None:
        """Add or remove a call, or an item of an argument."""
        for group in (part for part in self._fields()[0].every if isinstance(part, Group)):
            if action == group.remove_action and group.removes:
                del self.draft.at(group.removes[:-1])[group.removes[-1]]
            elif action == group.add_action and group.adds_to:
                if group.adds_to == ("steps", index, "calls"):
                    self.draft.add_call(index, self.tools)
                else:
                    items = self.draft.at(group.adds_to[:-1]).get(group.adds_to[-1]) or []
                    self.draft.put(group.adds_to, [*items, {}])
                added = (*group.adds_to, len(group.parts))
                new = (i for i in self._fields()[0].inputs if i.path[: len(added)] == added)
                self.focus = next((each.name for each in new), "")

    def show(self, errors: Mapping[str, str]) -> None:
        """Open the part that the first error is in."""
        self.errors = errors
        match next(iter(errors)).split("."):
            case ["steps", index, *_]:
                self.open = index
            case [name, *_] if name not in ("steps", "values"):
                self.open = WHOLE_PLAN


def _dotted(path: Location) -> str:
    return ".".join(map(str, path))


def _is_about(error_name: str, each: Input) -> bool:
    return f"{error_name}.".startswith(f"{_dotted(each.path)}.")


_LABELS = {
    "depends_on": "Comes after",
    "writes": "May change",
    "commands": "May run",
    "estimated_time": "Estimate",
}


def _place(error_name: str) -> str:
    """Word a field's name, so that `steps.0.calls.1.tool` is "Step 1, call 2, Tool"."""
    match error_name.split("."):
        case ["steps", step, "calls", call, *rest]:
            where, rest = [f"Step {int(step) + 1}", f"call {int(call) + 1}"], rest[1:] or rest
        case ["steps", step, *rest]:
            where = [f"Step {int(step) + 1}"]
        case rest:
            where = []
    names = (str(int(n) + 1) if n.isdecimal() else _LABELS.get(n) or wording.label(n) for n in rest)
    return ", ".join([*where, *names])
