"""The operator's toolchains work, and what lies beside them stays closed."""

import os
import subprocess
import sys

import pytest

from apps.workspaces.sandbox.installed import toolchains
from tests.support.sandboxes import Bench, confined, write


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    return tmp_path / "operator"


@pytest.fixture
def on_path(monkeypatch):
    return lambda *folders: monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


def program(path, script):
    return write(path, f"#!/bin/sh\n{script}\n", 0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@confined
def test_programs_reach_their_installations(tmp_path, kind, home, on_path):
    program(home / ".pyenv/shims/shim", f"exec {home}/.pyenv/versions/3/bin/real")
    program(home / ".pyenv/versions/3/bin/real", "echo pyenv")
    program(home / ".nvm/v22/lib/node_modules/npm/cli", 'cat "$(realpath "$0").txt"')
    write(home / ".nvm/v22/lib/node_modules/npm/cli.txt", "nvm\n")
    link(home / ".nvm/v22/bin/npm", "../lib/node_modules/npm/cli")
    link(home / ".nvm/current", "v22")
    program(home / ".cargo/bin/rustup", "cat $RUSTUP_HOME/settings.toml")
    write(home / ".rustup/settings.toml", "rustup\n")
    pipx = home / ".local/share/pipx/venvs/tool"
    link(home / ".local/bin/tool", program(pipx / "bin/tool", f"cat {pipx}/lib/tool.py"))
    write(pipx / "lib/tool.py", "pipx\n")
    on_path(
        *(home / p for p in (".pyenv/shims", ".nvm/current/bin", ".cargo/bin", ".local/bin")),
        os.defpath,
    )

    result = Bench(tmp_path, kind).shell("shim; npm; rustup; tool")

    assert result.text.split() == ["pyenv", "nvm", "rustup", "pipx"]


@confined
@pytest.mark.parametrize("style", ["--symlinks", "--copies"])
def test_a_virtualenv_finds_its_python(tmp_path, kind, on_path, style):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", style, venv], check=True)
    on_path(venv / "bin", os.defpath)

    result = Bench(tmp_path, kind).shell("python -c 'import json, sys; print(sys.prefix)'")

    assert result.text == f"{venv}\n"


@confined
def test_path_entries_do_not_open_what_lies_beside_them(tmp_path, kind, home, on_path, monkeypatch):
    names = ("notes", "lib/a", ".local/share/a", ".cargo/credentials.toml", "app/.env", "near/a")
    secrets = [write(home / name, "classified") for name in names]
    folders = [home / name for name in ("bin", ".local/bin", ".cargo/bin", "app/bin")]
    for folder in folders:
        program(folder / "hello", "echo hello")
    link(home / "bin/notes", home / "notes")
    link(home / "bin/home", home)
    monkeypatch.chdir(home)
    on_path(*folders, home, home / ".local", "/", "near", ".", "", os.defpath)

    text = Bench(tmp_path, kind).shell(f"hello; cat {' '.join(map(str, secrets))}").text

    assert "hello" in text
    assert "classified" not in text


@confined
def test_private_paths_stay_closed_inside_a_toolchain(tmp_path, kind, on_path):
    prefix = tmp_path / "conda"
    write(prefix / "conda-meta/history", "visible\n")
    program(prefix / "bin/conda", f"cat {prefix}/conda-meta/history")
    secrets = [write(prefix / name, "classified") for name in ("app/.env", "app/data/other/a")]
    on_path(prefix / "bin", os.defpath)
    bench = Bench(prefix / "app", kind, private=[secrets[0], prefix / "absent"])

    text = bench.shell(f"conda; touch made {prefix}/made; cat {secrets[0]} {secrets[1]}").text

    assert "visible" in text
    assert "classified" not in text
    assert list(prefix.rglob("made")) == [bench.root / "made"]


@confined
def test_a_toolchain_in_a_private_folder_is_left_out(tmp_path, kind, on_path):
    tool = program(tmp_path / "sources/app/bin/tool", "echo classified")
    on_path(tool.parent, os.defpath)

    text = Bench(tmp_path, kind, [tmp_path / "sources"]).shell(f"echo $PATH; {tool}").text

    assert str(tool.parent) not in text.splitlines()[0]
    assert "classified" not in text


def test_names_the_toolchains_that_commands_will_find(tmp_path, on_path):
    program(tmp_path / "public/bin/deno", "")
    program(tmp_path / "sources/bin/bun", "")
    on_path(os.defpath)
    before = set(toolchains())
    on_path(tmp_path / "public/bin", tmp_path / "sources/bin")

    assert set(toolchains([tmp_path / "sources"])) == before | {"deno"}
