"""The tool that keeps the to-do list. The agent carries it out."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from apps.tools.base import Arguments, Line, Signature

MAX_TODOS = 50


class Todo(Arguments):
    content: Annotated[Line, StringConstraints(min_length=1)]
    status: Literal["pending", "in_progress", "completed"] = "pending"


class TodoWrite(Arguments):
    """Replace the to-do list that the user watches. List long work's phases, and update it as
    each starts and ends."""

    todos: list[Todo] = Field(max_length=MAX_TODOS)


TODO_WRITE = Signature("todo_write", TodoWrite, frozenset())
