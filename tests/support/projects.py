"""What a user does in a conversation on a project."""

from . import Call, Reply
from .waiting import eventually


def prepared(chat):
    """Wait for the set-up, and return the conversation's state."""
    eventually(lambda: chat.context.environment != "preparing", "the set-up to end")
    return chat.state()


def started(person, project):
    chat = person.chat(project=project)
    prepared(chat)
    return chat


def run(chat, model, command, **arguments):
    """Have the model run a command, and return what it is told."""
    model.say(Reply(Call("execute_command", command=command, **arguments)))
    assert chat.ask("Go on.")["outcome"] == "completed"
    return model.requests[-1].results[0]["text"]


def pending(chat):
    return chat.call("GET", "/pending").json()["paths"]


def log(chat):
    return chat.call("GET", "/setup").json()["log"]


def wait_for_log(chat, text):
    eventually(lambda: text in log(chat), f"{text!r} in the set-up's log")
