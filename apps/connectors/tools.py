"""A user's tools, as their connections last listed them."""

import asyncio
import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet
from pydantic import ConfigDict, model_validator

from apps.connectors import background, pool, targets
from apps.connectors.models import Connection
from apps.connectors.targets import Unreachable
from apps.sql import Prepared
from apps.tools.base import Arguments, Environment, Fault, Permission, Result, Tool, ToolError


class ProviderArguments(Arguments):
    """Whatever passed the tool's JSON schema."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Keep nulls: `parse` has already dropped those that the schema doesn't allow."""
        return given


@dataclass(frozen=True)
class Remote:
    """Runs one of a provider's tools. Unlike a closure, it is compared by value."""

    provider_id: int
    own_name: str
    renamed: tuple[tuple[str, str], ...]

    async def __call__(self, arguments: ProviderArguments, environment: Environment) -> Result:
        names, given = dict(self.renamed), arguments.model_extra or {}
        sent = {names.get(name, name): value for name, value in given.items()}
        try:
            return await asyncio.wrap_future(
                background.submit(self._call(environment.user_id, sent))
            )
        except Unreachable as problem:
            advice = "It may have taken effect: check before repeating it."
            fate = advice if problem.may_have_acted else "Nothing was sent."
            return Result(f"The call failed. {fate} {problem}", is_error=True)

    async def _call(self, user_id: int, arguments: dict[str, Any]) -> Result:
        target = await targets.off_loop(targets.find, self.provider_id, user_id)
        return await pool.call(target, self.own_name, arguments)


@dataclass(frozen=True, kw_only=True)
class ProviderTool(Tool[ProviderArguments]):
    description: str
    schema: str
    """As JSON text, which can be hashed."""
    provider: str
    instructions: str
    """The provider's, for all of its tools."""

    def definition(self) -> dict[str, Any]:
        schema = json.loads(self.schema)
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def faults(self, arguments: dict[str, Any]) -> list[Fault]:
        # jsonschema is slow to import, and most commands and many servers never need it.
        from apps.connectors import schemas

        schema = self.input_schema
        return schemas.faults(schema, schemas.without_stray_nulls(schema, arguments))

    def parse(self, arguments: dict[str, Any], *, loosely: bool = False) -> ProviderArguments:
        from apps.connectors import schemas

        schema, known = self.input_schema, self.input_schema["properties"]
        arguments = self.coerced(arguments) if loosely else arguments
        if loosely and known and not schema.get("additionalProperties"):
            arguments = {name: value for name, value in arguments.items() if name in known}
        arguments = schemas.without_stray_nulls(schema, arguments)
        if faults := schemas.faults(schema, arguments):
            takes = ", ".join(known) or "no arguments"
            found = "; ".join(map(str, faults))
            raise ToolError(f"Wrong arguments for {self.name}: {found}. It takes: {takes}.")
        return ProviderArguments.model_validate(arguments)


def for_user(user_id: int) -> list[ProviderTool]:
    """Return the tools that the user may call now, in a fixed order."""
    return [tool for row in _usable(user_id) for tool in build(*row)]


@Prepared
def _usable(user_id: int) -> QuerySet[Connection, Any]:
    connections = Connection.objects.usable_by(user_id).order_by("provider__name")
    of_provider = ("provider__name", "provider__categories", "provider__trust_read_only")
    return connections.values_list("provider", *of_provider, "tools", "instructions")


def categories_of(provider: str, typed: str) -> frozenset[str]:
    names = (" ".join(name.lower().split()) for name in typed.split(","))
    return frozenset(filter(None, names)) or frozenset([provider])


@lru_cache(maxsize=128)
def build(
    provider_id: int, provider: str, categories: str, trusted: bool, entries: str, instructions: str
) -> tuple[ProviderTool, ...]:
    read, write = frozenset([Permission.READ_EXTERNAL]), frozenset([Permission.WRITE_EXTERNAL])
    return tuple(
        ProviderTool(
            name=entry["name"],
            arguments=ProviderArguments,
            permissions=read if trusted and entry["marked_read_only"] else write,
            run=Remote(provider_id, entry["own_name"], tuple(entry["renamed"].items())),
            categories=categories_of(provider, categories),
            description=entry["description"],
            schema=json.dumps(entry["schema"]),
            provider=provider,
            instructions=instructions,
        )
        for entry in json.loads(entries)
    )
