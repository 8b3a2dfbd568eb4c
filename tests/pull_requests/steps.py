"""What a user does in these tests, by the API."""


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
