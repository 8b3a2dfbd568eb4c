"""The tool with which a plan's step asks for another check or scope. The agent carries it out."""

from typing import Annotated

from pydantic import Field, StringConstraints

from apps.tools.base import Arguments, Line, Signature, Text
from apps.tools.planning import MAX_ITEMS


class ProposeCorrection(Arguments):
    """Ask the user to correct your step's check or scope, and wait for the answer. Use it when the
    check is itself wrong or can't run, or when the step can't be done within its scope, and never
    to get unfinished work past a check. Give only what should change."""

    reason: Annotated[Text, StringConstraints(min_length=1)] = Field(
        description="What is wrong, and how you know."
    )
    check: Annotated[Text, StringConstraints(min_length=1)] | None = None
    writes: list[Line] | None = Field(None, max_length=MAX_ITEMS, description="The whole list.")
    commands: list[Line] | None = Field(None, max_length=MAX_ITEMS, description="The whole list.")


PROPOSE_CORRECTION = Signature("propose_correction", ProposeCorrection, frozenset())
