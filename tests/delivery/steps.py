"""What a user does in these tests, by the API."""

TOKEN = "ghp_only-the-forge-may-see-this"


def save_token(person, host, token=TOKEN, **fields):
    return person.call("PUT", f"/v1/me/git-tokens/{host}", {"token": token, **fields})


def tree(chat):
    return chat.call("GET", "/pending").json()["tree"]


def apply(chat):
    return chat.call("POST", "/apply", {"tree": tree(chat)})


def push(chat, branch="fix", **fields):
    return chat.call("POST", "/push", {"branch": branch, **fields})


def refusal(response):
    return f"{response.status_code} {response.json()['error']}"
