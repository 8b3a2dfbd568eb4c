"""Rewinding a conversation and restoring it, through the API."""


def id_of(chat, text):
    return next(message["id"] for message in chat.messages("user") if message["text"] == text)


def ok(response):
    assert response.status_code == 200, response.content
    return response.json()


def rewind(chat, to, **body):
    made = ok(chat.call("POST", "/rewind", {"message_id": id_of(chat, to), **body}))
    chat.wait()
    return made["id"]


def preview(chat, to):
    return ok(chat.call("GET", f"/rewind?message_id={id_of(chat, to)}"))


def restore(chat, id):
    return ok(chat.call("POST", f"/rewinds/{id}/restore"))["id"]
