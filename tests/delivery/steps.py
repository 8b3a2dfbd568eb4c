"""What a user does in these tests, by the API."""

import os
import subprocess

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


def sync(chat):
    return chat.call("POST", "/sync")


def paths(chat):
    return chat.call("GET", "/pending").json()["paths"]


def has_moved_on(chat):
    return chat.call("GET", "/source").json()["moved_on"]


def sh(folder, script):
    """Run a script as Ada, a colleague. Return its output."""
    who = {f"GIT_{role}_NAME": "Ada" for role in ("AUTHOR", "COMMITTER")}
    env = who | {"EMAIL": "ada@example.com", "PATH": os.environ["PATH"], "HOME": os.devnull}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def log(repository, span="main..fix"):
    """Each commit's author, subject and files, oldest first."""
    layout = "--reverse --topo-order --name-only --format='|%an: %s'"
    return [
        " ".join(each.split()) for each in sh(repository, f"git log {layout} {span}").split("|")[1:]
    ]
