"""Whatever a provider lists, what is offered passes the API's rules."""

import base64
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from apps.connectors import catalogue, tools
from apps.text.redaction import Redactor
from apps.tools.base import ToolError
from tests.support import rules

SECRET = "s3cret/token?>>~"
TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def offer(*listed):
    built = catalogue.build("p", list(listed), Redactor(SECRET))
    offered = tools.build(
        1, "p", "", trusted=False, entries=json.dumps(built.entries), instructions=""
    )
    definitions = [tool.definition() for tool in offered]
    assert list(rules._tools(SimpleNamespace(body={"tools": definitions}))) == []
    return offered, built.warnings


def tool_with(schema):
    (tool,), _ = offer({"name": "t", "inputSchema": schema})
    Draft202012Validator.check_schema(tool.definition()["input_schema"], format_checker=None)
    return tool


def test_names_stay_recognisable_distinct_and_independent_of_each_other():
    names = ["a.b", "a/b", "a_b", "read_file", "x" * 100, "x" * 101, "検索"]

    offered, warnings = offer(*({"name": name} for name in [*names, "a_b"]))

    assert len(offered) == len(names)
    assert sum(tool.name.startswith("p__a_b") for tool in offered) == 3
    assert set(offered) == {offer({"name": name})[0][0] for name in names}
    assert warnings == ["a_b was left out, because another tool has that name."]


def test_choices_at_the_top_become_one_object():
    by_id = {"properties": {"team": TEXT, "id": NUMBER}, "required": ["team", "id"]}
    by_key = {"properties": {"team": TEXT, "id": TEXT, "key": TEXT}, "required": ["team", "key"]}
    paged = {"properties": {"page": NUMBER}, "required": ["page"]}

    tool = tool_with(
        {"oneOf": [by_id, by_key], "allOf": [{"$ref": "#/$defs/P"}], "$defs": {"P": paged}}
    )

    assert tool.definition()["input_schema"] == {
        "type": "object",
        "description": "Give (team, id) or (team, key).",
        "properties": {"page": NUMBER, "team": TEXT, "id": {"anyOf": [NUMBER, TEXT]}, "key": TEXT},
        "required": ["page", "team"],
    }


def test_old_drafts_and_recursion_are_mended():
    tool = tool_with(
        {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "properties": {
                "pair": {"items": [TEXT, NUMBER], "required": True, "description": None},
                "size": {"minimum": 0, "exclusiveMinimum": True},
                "tree": {"$ref": "#/definitions/tree"},
                "definitions": TEXT,
            },
            "definitions": {"tree": {"type": "array", "items": {"$ref": "#/definitions/tree"}}},
        }
    )

    tool.parse({"pair": ["a", 1], "size": 1, "tree": [[[]]]})
    with pytest.raises(ToolError, match=r"pair\.1: .*; size: .*; tree: .*; definitions: "):
        tool.parse({"pair": ["a", "b"], "size": 0, "tree": 1, "definitions": 1})


def doubling(levels):
    parts = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/$defs/0", "$defs": parts | {str(levels): {}}}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"name": None}, "it has no name"),
        ({"name": f"as_{SECRET}"}, "its name holds the credential"),
        ({"execution": {"taskSupport": "required"}}, "background task"),
        ({"inputSchema": []}, "not a JSON object"),
        ({"inputSchema": {"anyOf": [TEXT, NUMBER]}}, "not a JSON object"),
        ({"inputSchema": {"properties": {"a": {"type": "str"}}}}, "valid at $.properties.a.type"),
        ({"inputSchema": {"$ref": "other.json"}}, "another document"),
        ({"inputSchema": {"$ref": "#/nowhere"}}, "a part that it lacks"),
        ({"inputSchema": doubling(10)}, "2,000 parts"),
        ({"inputSchema": {"default": float("inf")}}, "not finite"),
        ({"inputSchema": {"description": "x" * 30_000}}, "over 30,000 characters"),
    ],
)
def test_an_unfit_tool_is_left_out_alone(fields, reason):
    offered, (warning,) = offer({"name": "bad"} | fields, {"name": "good"})

    assert [tool.name for tool in offered] == ["p__good"]
    assert reason in warning and SECRET not in warning


def test_the_count_and_the_total_size_are_limited():
    offered, warnings = offer(*({"name": f"t{n}"} for n in range(201)))
    assert (len(offered), warnings) == (200, ["The tools after the first 200 were left out."])

    offered, warnings = offer(*({"name": f"t{n}", "description": "x" * 9000} for n in range(80)))
    assert sum(len(tool.description) for tool in offered) < 300_000
    assert len(offered) + len(warnings) == 80 and "in all" in warnings[0]


def test_parse_names_each_fault_and_keeps_only_meaningful_nulls():
    properties = {"a": TEXT, "b": NUMBER, "due": {"type": ["string", "null"]}, "_copy": TEXT}
    tool = tool_with({"properties": properties, "required": ["a"], "additionalProperties": False})
    given = {"a": "x", "b": None, "due": None, "_copy": "y", "extra": 1}

    assert tool.parse(given, loosely=True).model_dump() == {"a": "x", "due": None, "_copy": "y"}
    with pytest.raises(ToolError) as error:
        tool.parse({"b": "1", "extra": 1})
    for part in ("b: it must be a", "a is missing", "extra is not an argument", "takes: a, b, due"):
        assert part in str(error.value)


def test_patterns_are_left_to_the_provider():
    slow = {"oneOf": [{"pattern": "^(a+)+$"}, {"pattern": r"\p{L}"}]}
    tool = tool_with(
        {
            "patternProperties": {"^x": TEXT},
            "properties": {"a": slow},
            "additionalProperties": False,
        }
    )

    assert tool.parse({"a": "a" * 99 + "!", "x1": "y"}).model_extra["x1"] == "y"


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
def test_the_credential_is_found_within_base64(user):
    encoded = base64.b64encode(f"{user}{SECRET}".encode()).decode()

    assert "[credential]" in Redactor(SECRET).text(f"Basic {encoded}")


KEYS = st.sampled_from(
    [
        *("type", "properties", "required", "items", "anyOf", "allOf", "$ref", "$defs", "enum"),
        *("description", "additionalProperties", "multipleOf", "a b", "", SECRET),
    ]
)
LEAVES = st.sampled_from([None, True, False, 1, "object", "#", "#/$defs", "#/anyOf/0", SECRET])
ANYTHING = st.recursive(
    LEAVES, lambda x: st.lists(x, max_size=2) | st.dictionaries(KEYS, x), max_leaves=8
)


@given(st.dictionaries(KEYS, ANYTHING, max_size=3))
def test_any_schema_is_either_offered_or_explained(schema):
    offered, warnings = offer({"name": "t", "inputSchema": schema})

    assert len(offered) + len(warnings) == 1
    assert SECRET not in f"{[tool.definition() for tool in offered]}{warnings}"
