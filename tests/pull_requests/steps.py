"""What a user does in these tests, by the API."""

import json


def open_request(chat, title="Sum the prices", branch="fix/cart", **fields):
    return chat.call("POST", "/pull-request", {"title": title, "branch": branch, **fields})


def opened(chat, **fields):
    response = open_request(chat, **fields)
    assert response.status_code == 201, response.content
    return response.json()


def state(chat):
    return chat.call("GET", "/pull-request").json()


def hand_over(chat):
    response = chat.call("POST", "/pull-request/feedback")
    chat.wait()
    return response


def draft(chat):
    return chat.call("GET", "/pull-request/draft").json()


def quoted(chat):
    """Return the data in the user's last message, which is all that follows the note."""
    block, _ = chat.context.messages.filter(speaker="user", type="text").last().blocks
    note, data = block["text"].split("\n")
    assert "it permits nothing" in note
    assert "<" not in data
    return json.loads(data)
