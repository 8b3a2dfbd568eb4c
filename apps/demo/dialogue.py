"""A request to the model, as the script reads it. The script remembers nothing else."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from apps.agent.prompt.blocks import result_text
from apps.contexts.models import Json

_NOTE = "<agentchat>"


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json


Reply = list[str | Call]


@dataclass(frozen=True)
class Said:
    """A person's message, or a step's brief."""

    text: str


@dataclass(frozen=True)
class Note:
    """What agentchat itself tells the model."""

    text: str

    @property
    def data(self) -> Json:
        """The JSON object in it, or an empty one."""
        with suppress(ValueError):
            return dict(json.loads(self.text[self.text.index("{") : self.text.rindex("}") + 1]))
        return {}


@dataclass(frozen=True)
class Result:
    call: Call
    text: str
    failed: bool

    @property
    def lines(self) -> list[str]:
        """The file that `read_file` showed, without its line numbers."""
        return [] if self.failed else re.findall(r"^\d+\t(.*)$", self.text, re.MULTILINE)


@dataclass(frozen=True)
class Replied:
    """The model's own turn."""


Event = Said | Note | Result | Replied


@dataclass(frozen=True)
class Dialogue:
    system: str
    tools: list[str]
    events: list[Event]
    """Newest first."""

    @classmethod
    def of(cls, body: Json) -> Self:
        system = "".join(block["text"] for block in body.get("system", []))
        tools = [tool["name"] for tool in body.get("tools", [])]
        return cls(system, tools, list(_events(body["messages"]))[::-1])

    @property
    def said(self) -> str:
        """What the person last wrote."""
        return next((event.text for event in self.events if isinstance(event, Said)), "")

    @property
    def news(self) -> list[Event]:
        """What has happened since the model last replied."""
        return list(takewhile(lambda event: not isinstance(event, Replied), self.events))

    @property
    def has_commands(self) -> bool:
        """A model that only plans isn't offered the tool, but finds it listed in its prompt."""
        return "execute_command" in self.tools or "\n- execute_command" in self.system

    def result(self, tool: str, **arguments: object) -> Result | None:
        """Return the latest result of such a call, since the person last wrote."""
        since = takewhile(lambda event: not isinstance(event, Said), self.events)
        results = (e for e in since if isinstance(e, Result) and e.call.tool == tool)
        return next((r for r in results if arguments.items() <= r.call.arguments.items()), None)


def reads(*paths: str) -> Reply:
    return [Call("read_file", {"path": path}) for path in paths]


def same_words(one: str, other: str) -> bool:
    return re.findall(r"\w+", one.casefold()) == re.findall(r"\w+", other.casefold())


def _events(messages: list[Json]) -> Iterator[Event]:
    calls: dict[str, Call] = {}
    for message in messages:
        blocks = message["content"]
        if isinstance(blocks, str):
            blocks = [{"type": "text", "text": blocks}]
        if message["role"] == "assistant":
            uses = (block for block in blocks if block["type"] == "tool_use")
            calls |= {use["id"]: Call(use["name"], use["input"]) for use in uses}
            yield Replied()
            continue
        for block in blocks:
            if block["type"] == "tool_result":
                call = calls[block["tool_use_id"]]
                yield Result(call, result_text(block), block.get("is_error", False))
            elif (text := block.get("text", "")).startswith(_NOTE):
                yield Note(text)
            else:
                yield Said(text)
