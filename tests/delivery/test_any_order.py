"""Edits, commits, undos, updates and pushes in a random order, beside a colleague's work."""

import random

import pytest

from .steps import paths, push, sh, sync

pytestmark = pytest.mark.slow
COMMIT = "git add -A; git commit -qm"


@pytest.mark.parametrize("seed", range(2))
def test_the_branch_is_the_workspace_and_each_line_keeps_its_author(started, agent, seed):
    chat, source = started
    dice, pushed, undone = random.Random(seed), [], []
    lines = dice.sample(range(1, 21, 2), 10)

    def edit(word):
        if lines and dice.random() < 0.6:
            return f"sed -i {lines.pop()}s/.*/{word}/ numbers.txt"
        return f"echo {word} > {word}.txt"

    def update_and_push():
        assert sync(chat).json()["conflicts"] == []
        answer = push(chat, squash=dice.random() < 0.2).json()
        assert "commit" in answer or "already" in answer["error"], answer
        pushed.extend(filter(None, [answer.get("commit")]))

    agent(chat, "echo first > first.txt")
    for turn in range(12):
        match dice.choice(["edit", "commit", "undo", "main", "branch", "update", "push"]):
            case "edit":
                agent(chat, edit(f"ours-{turn}"))
            case "commit":
                agent(chat, f"{edit(f'ours-{turn}')}; {COMMIT} Ours")
            case "undo":
                undone.append(f"hush-{turn}")
                agent(chat, f"{edit(undone[-1])}; {COMMIT} Undone")
                assert chat.call("POST", "/undo").status_code == 200
            case "main":
                sh(source, f"{edit(f'theirs-{turn}')}; {COMMIT} Theirs")
            case "branch" if pushed:
                theirs = f"{edit(f'theirs-{turn}')}; {COMMIT} Theirs"
                sh(source, f"git switch -q fix; {theirs}; git switch -q main")
            case "update":
                assert sync(chat).json()["conflicts"] == []
            case _:
                update_and_push()
    update_and_push()

    files = {file.name: file.read_text() for file in chat.workspace.glob("*.txt")}
    names = sh(source, "git ls-tree --name-only fix | grep txt$").split()
    assert {name: sh(source, f"git show fix:{name}") for name in names} == files
    assert set(pushed) <= set(sh(source, "git rev-list fix").split())
    ours = sh(source, "git log --patch --no-merges --unified=0 --author=owner --format= fix")
    assert not any(word in ours for word in ("+theirs", "-theirs", *undone))
    assert not any(path.startswith("theirs") for path in paths(chat))
