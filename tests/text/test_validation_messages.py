from datetime import datetime
from typing import Annotated, Literal

import pytest
from pydantic import Field, TypeAdapter, ValidationError

from apps.connectors import schemas
from apps.text.validation_messages import from_pydantic
from apps.toolbox import BUILT_IN


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        (Annotated[int, Field(le=12_000)], 12_001, "it must be at most 12,000"),
        (Annotated[str, Field(min_length=1)], "", "it can't be empty"),
        (Annotated[str, Field(max_length=2)], "abc", "it can have at most 2 characters"),
        (Annotated[list[int], Field(max_length=1)], [1, 2], "it can have at most 1 item"),
        (Literal["red", "green"], "blue", "it must be 'red' or 'green'"),
        (int, 1.5, "it must be a whole number"),
        (bool, "perhaps", "it must be true or false"),
        (dict, [], "it must be a JSON object"),
        (datetime, "soon", "it must be a date and a time, such as 2027-03-22T14:00"),
        (complex, "x", "it is not in the expected form"),
    ],
)
def test_pydantics_errors_are_worded_for_people(kind, value, message):
    with pytest.raises(ValidationError) as raised:
        TypeAdapter(kind).validate_python(value)

    assert from_pydantic(raised.value.errors()[0]) == message


def test_a_providers_schema_gets_the_same_words():
    schema = {"properties": {"n": {"anyOf": [{"type": "integer", "maximum": 9}, {"type": "null"}]}}}

    (fault,) = schemas.faults(schema, {"n": 10})

    assert str(fault) == "n: it must be at most 9, or it must be null"


def test_the_longest_event_is_named_in_days():
    event = {"title": "Leave", "startTime": "2027-03-22 09:00", "duration": 60_000}

    (fault,) = BUILT_IN["create_calendar_event"].faults(event)

    assert fault.problem == "an event can last from 1 minute to 31 days"
