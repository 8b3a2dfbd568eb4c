"""Giving the model the project's instructions, and a subfolder's when it first works there."""

import re
from collections.abc import Iterator

from apps.agent.agent import Agent
from apps.agent.prompt import prompts
from apps.contexts.models import Message
from apps.contexts.services import add_system_message
from apps.text import clean, listing
from apps.tools import TOOLS
from apps.workspaces import instructions

_PATH_IN_COMMAND = re.compile(r"""[^\s;&|()<>='"`:]+""")
_WORDS_TRIED = 50


def new(agent: Agent, revision: int) -> Iterator[tuple[Message.Topic, str]]:
    """Yield the notes that the model lacks. Warn the user of files that were cut to fit."""
    history, workspace = agent.history, agent.context.workspace
    cut: list[str] = []
    below = (instructions.folders_above(workspace, path) for path in _paths_worked_on(agent))
    for folder in dict.fromkeys(["", *(folder for folders in below for folder in folders)]):
        if not (found := instructions.read(workspace, folder)).texts:
            continue
        texts = "\n\n".join(f"From {name}:\n\n{text}" for name, text in found.texts.items())
        note = clean(
            prompts.text("instructions", scope=f" for {folder}/" * bool(folder), texts=texts)
        )
        topic = Message.Topic.SUBFOLDER if folder else Message.Topic.INSTRUCTIONS
        if note not in (history.noted_at if folder else [history.notes.get(topic)]):
            yield topic, note
            cut += found.cut
    if cut:
        _warn(agent, revision, cut)


def _warn(agent: Agent, revision: int, cut: list[str]) -> None:
    """Tell the user, once, that the model has not been given all of these."""
    text = (
        f"The agent was not given all of {listing(cut)}. A folder’s instructions, with their "
        f"imports, can have {instructions.MAX_CHARACTERS:,} characters in "
        f"{instructions.MAX_FILES} files. Shorten them, or move parts to subfolders."
    )
    conversation, topic = agent.context.root_id, Message.Topic.INSTRUCTIONS
    if not Message.objects.standing().filter(context=conversation, topic=topic, text=text).exists():
        add_system_message(conversation, revision, topic, shown=text)


def _paths_worked_on(agent: Agent) -> Iterator[str]:
    """Yield the paths in the last reply's calls. Any word of a command may be one."""
    for call in agent.history.last_calls():
        arguments = call["input"] if call["name"] in TOOLS else {}
        if isinstance(path := arguments.get("path"), str):
            yield path
        if isinstance(command := arguments.get("command"), str):
            yield from list(dict.fromkeys(_PATH_IN_COMMAND.findall(command)))[:_WORDS_TRIED]
