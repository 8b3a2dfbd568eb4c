"""The manual's links, commands and example, against the product."""

import asyncio
import re
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from apps import tools
from apps.tools.base import Environment
from apps.workspaces.workspace import Workspace

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
ARCHITECTURE = PROJECT / "docs/contributing/architecture.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def path_of(page):
    return page.relative_to(PROJECT).as_posix()


each_page = pytest.mark.parametrize("page", PAGES, ids=path_of)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    scripts = [code for kind, code in FENCED.findall(page.read_text()) if kind == "sh"]
    lines = [line.split("#")[0] for script in scripts for line in script.splitlines()]
    return lines + re.findall(r"`([^`\n]+)`", prose(page))


@pytest.mark.parametrize("page", [*PAGES, PROJECT / "CHANGELOG.md"], ids=path_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w/-]+\.md)\)", PAGES[0].read_text()))

    assert listed == {path_of(page) for page in PAGES[1:]}


def test_every_picture_is_shown_with_a_caption_that_says_the_model_is_scripted():
    shown = set()
    for page in PAGES:
        for name, caption in re.findall(r"^!\[.+\]\((.+)\)\n\n((?:.+\n)+)", prose(page), re.M):
            assert "scripted" in caption, name
            shown.add((page.parent / name).resolve())

    assert shown == set((PROJECT / "docs/images").resolve().iterdir())


def test_commands_and_their_options_exist():
    found = [
        match.groups()
        for page in PAGES
        for line in commands(page)
        if (match := re.search(r"(?:^|\()agentchat (\w+)(.*)", line))
    ]

    assert len(found) > 10
    for name, rest in found:
        usage = load_command_class(get_commands()[name], name).create_parser("", name).format_help()
        for option in re.findall(r" (--?[a-z-]+)", rest):
            assert option in usage, f"{name} {option}"


def test_make_targets_exist():
    named = {
        target
        for page in PAGES
        for line in commands(page)
        for target in re.findall(r"\bmake ([a-z-]+)", line)
    }

    assert "test" in named
    assert named <= set(re.findall(r"^([a-z-]+):", (PROJECT / "Makefile").read_text(), re.M))


def test_the_example_of_a_tool_works(tmp_path):
    page = ARCHITECTURE.read_text()
    exec(dict(FENCED.findall(page))["python"], example := {})
    workspace = Workspace(tmp_path)
    workspace.create()
    (workspace.root / "a.txt").write_text("one\ntwo\n")
    environment = Environment(workspace, tmp_path / "log")

    result = asyncio.run(tools.call(example["COUNT_LINES"], {"path": "a.txt"}, environment))

    assert result.text == "2"


@each_page
def test_the_source_files_that_are_named_exist(page):
    folders = [PROJECT, PROJECT / "apps", PROJECT / "apps/agent"]
    tops = {path.name for folder in folders for path in folder.iterdir()} - {"docs"}
    for name in re.findall(r"`((\w+)/[\w/]+\.py)`", prose(page)):
        assert name[1] not in tops or any((folder / name[0]).exists() for folder in folders), name


def test_the_functions_on_a_messages_path_exist():
    text = ARCHITECTURE.read_text()
    rows = re.findall(r"^\| \d+ \| `(.+?)` \| (.+?) \|", text, re.MULTILINE)
    assert rows
    for path, names in rows:
        for name in re.findall(r"\w+", names):
            assert re.search(rf"(def|class) {name}\b", (PROJECT / "apps" / path).read_text())
