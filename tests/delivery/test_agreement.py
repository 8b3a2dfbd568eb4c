"""For random repositories and edits, every way out has what git would commit."""

import random
import shlex
import subprocess
from io import BytesIO
from zipfile import ZipFile

import pytest

from tests.support.downloads import body
from tests.support.gitserver import git, put
from tests.support.projects import pending, run
from tests.support.repeats import first_is_quick

from .steps import TOKEN, apply, push, save_token

FOLDERS = ["", "src/", "src/deep/", "build/", "my docs/"]
NAMES = ["a.py", "b.log", "keep.log", "é ü.txt", "-dash", "data.bin"]
RULES = ["*.log", "!keep.log", "build/", "/a.py", "deep", "*.bin"]
CONTENTS = [b"", b"one\ntwo\n", b"no end", b"crlf\r\n", b"\x00\xff\x01", b"caf\xe9\n"]
EDITS = [
    "echo more >> {0}",
    "printf '\\0new' > {0}",
    "rm {0}",
    "mv {0} {1}",
    "git mv -k {0} {1}",
    "cp {0} {1}",
    "chmod +x {0}",
    "git add -f {0}",
    "ln -sf nowhere {0}.link",
    "git commit -qam Work",
]


def some_path(chance):
    return chance.choice(FOLDERS) + chance.choice(NAMES)


def some_script(chance, existing):
    def path():
        return shlex.quote("./" + chance.choice([chance.choice(existing), some_path(chance)]))

    folders = shlex.join(["mkdir", "-p", *filter(None, FOLDERS)])
    edits = [chance.choice(EDITS).format(path(), path()) for _ in range(14)]
    return "; ".join([folders, "echo new > new.txt", *edits, "true"])


def committed(repository, handed_over):
    """A file that was handed over counts while it exists, even if git has stopped tracking it."""
    git(repository, "add", "--force", "--", *(p for p in handed_over if (repository / p).exists()))
    git(repository, "add", "--all")
    return git(repository, "write-tree").strip()


def with_everything(repository):
    git(repository, "add", "--all", "--force")
    return git(repository, "write-tree").strip()


def listed(repository, *arguments):
    return sorted(git(repository, *arguments, "--name-only", "-z").split("\0")[:-1])


@pytest.mark.parametrize("seed", first_is_quick(range(6)))
def test_every_way_out_agrees_with_git(seed, owner, model, forge, shop, tmp_path):
    chance, remote = random.Random(seed), forge.repositories / "random"
    files = {some_path(chance): chance.choice(CONTENTS) for _ in range(10)}
    script = some_script(chance, list(files))
    forge.publish("random", files | {".gitignore": "\n".join(chance.sample(RULES, 3))})
    forge.require_token("random", TOKEN)
    save_token(owner, forge.host)
    source, patched, reference = (shop.parent / name for name in ("source", "patched", "reference"))
    for folder in (source, patched, reference):
        git(tmp_path, "clone", remote, folder)
    git(reference, "config", "user.name", "Ada")
    git(reference, "config", "user.email", "ada@example.com")
    subprocess.run(["bash", "-c", script], cwd=reference, capture_output=True, check=True)
    wanted = committed(reference, files)
    changed = listed(reference, "diff", "--no-renames", "origin/main", wanted)

    copy, clone = (
        owner.chat(source=str(s), autonomy="auto") for s in (source, forge.url("random"))
    )
    for chat in (copy, clone):
        run(chat, model, script)

    assert sorted(pending(copy)) == sorted(pending(clone)) == changed
    count = len(listed(reference, "diff", "-M", "--no-rename-empty", "origin/main", wanted))
    assert f">{count} files changed" in owner.browser.get(f"{copy.url}changes/").text
    git(patched, "apply", put(tmp_path, {"patch": body(copy.call("GET", "/diff"))}) / "patch")
    assert with_everything(patched) == wanted
    zipped = ZipFile(BytesIO(body(copy.call("GET", "/zip"))))
    assert sorted(zipped.namelist()) == listed(reference, "ls-tree", "-r", wanted)
    assert git(remote, "rev-parse", f"{push(clone).json()['commit']}^{{tree}}").strip() == wanted
    assert apply(copy).status_code == 200
    assert with_everything(source) == wanted
