import asyncio
import json

import pytest

from apps.tools import TOOLS, call
from apps.tools.base import Arguments, Result, Tool, ToolError


class Todo(Arguments):
    title: str
    note: str | None = None
    parts: list["Todo"] | None = None


class Plan(Arguments):
    """Make a plan.

    Keep it short.
    """

    todos: list[Todo]


def tool_that(behave):
    async def run(arguments, environment):
        return await behave(environment)

    return Tool("plan", Plan, frozenset(), run)


def outcome(behave, environment):
    return asyncio.run(call(tool_that(behave), {"todos": []}, environment))


def test_only_the_reading_tools_are_read_only():
    assert {name: tool.read_only for name, tool in TOOLS.items()} == {
        **dict.fromkeys(["read_file", "list_dir", "search", "git_read", "try_command"], True),
        **dict.fromkeys(["create_file", "update_file", "delete_file", "execute_command"], False),
    }


def test_all_definitions_together_stay_small():
    assert len(json.dumps([tool.definition() for tool in TOOLS.values()])) < 5000


def test_a_definition_is_compact_and_spells_out_nested_models():
    definition = tool_that(None).definition()
    assert definition["description"] == "Make a plan. Keep it short."
    assert definition["input_schema"]["properties"]["todos"]["items"] == {
        "type": "object",
        "required": ["title"],
        "properties": {
            "title": {"type": "string"},
            "note": {"type": "string"},
            "parts": {"type": "array", "items": {"type": "object"}},
        },
    }


def test_each_wrong_argument_is_named(use):
    result = use("read_file", file="a", offset="top")
    assert result.is_error
    for fault in ("path is missing", "file is not an argument", "offset: it must be a whole"):
        assert fault in result.text
    assert "path (string), offset (integer, optional)" in result.text
    with pytest.raises(ToolError, match=r"todos\.0\.title is missing"):
        tool_that(None).parse({"todos": [{}]})


def test_null_stands_for_an_argument_left_out(use):
    assert use("list_dir", path=None, glob=None) == Result("The folder is empty.")


@pytest.mark.parametrize("junk", ["a\0b", "\ud83d"], ids=ascii)
@pytest.mark.parametrize(
    ("name", "good"),
    [
        ("read_file", {"path": "a"}),
        ("search", {"pattern": "a"}),
        ("create_file", {"path": "a", "content": "a"}),
    ],
)
def test_nul_and_lone_surrogates_in_any_argument_do_no_harm(use, junk, name, good):
    for key in (*good, junk):
        assert b"\0" not in use(name, **good | {key: junk}).text.encode()


def test_errors_hold_no_server_path(environment, use):
    async def fail(environment):
        (environment.workspace.base / "none").read_text()

    assert outcome(fail, environment) == Result("plan failed: No such file or directory.", True)
    absolute = f"{environment.workspace.root}/none"
    assert use("read_file", path=absolute) == Result("none does not exist.", is_error=True)


def test_a_result_is_never_blank(environment):
    assert outcome(lambda _: asyncio.sleep(0, Result(" \n")), environment).text == "(no output)"


def test_a_long_result_keeps_its_ends_and_is_logged_whole(environment):
    text = f"head{'x' * 50_000}tail"
    result = outcome(lambda _: asyncio.sleep(0, Result(text)), environment)
    assert (result.text[:4], result.text[-4:]) == ("head", "tail")
    assert len(result.text) <= environment.result_limit
    assert environment.log.read_text() == text


def test_cancellation_passes_through(environment):
    slow = call(tool_that(lambda _: asyncio.sleep(60)), {"todos": []}, environment)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(slow, 0.01))
