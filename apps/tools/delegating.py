"""The tool that starts a sub-agent. The agent carries it out."""

from typing import Annotated

from pydantic import Field, StringConstraints

from apps.tools.base import Arguments, Line, Signature


class Task(Arguments):
    """Give a sub-agent self-contained work and get its answer. It sees only your prompt. Calls in
    one reply run in parallel, so have them change different files."""

    description: Line = Field(description="A few words, for the user.")
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = Field(
        description="All it must know, and what to report."
    )
    agent: Line = Field("general", min_length=1, description="The kind of sub-agent.")


TASK = Signature("task", Task, frozenset())
