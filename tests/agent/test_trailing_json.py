import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agent.plans.from_text import trailing_json

awkward = st.text('ab{}[]"\\`:, \n', max_size=12)
objects = st.dictionaries(awkward, awkward | st.dictionaries(awkward, awkward))
forms = st.sampled_from(["{}", "```json\n{}\n```", "```\r\n{}\r\n```\n", "~~~JSON\n{}\n~~~"])


@given(
    prose=awkward.map("{}.".format), value=objects, form=forms, indent=st.sampled_from([None, 2])
)
def test_any_object_is_found_after_any_prose(prose, value, form, indent):
    assert trailing_json(f"{prose}\n{form.format(json.dumps(value, indent=indent))}") == (
        prose,
        value,
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"a": 1',
        "{'a': 1}",
        '{"a": 1,}',
        'It holds {"a": 1} and no more.',
        '{"outer": {"a": 1}',
        '[{"a": 1}, {"a": 1}',
        '```python\nplan = {"a": 1}\n```',
        '{"a": ' * 5000 + "1" + "}" * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_stays_text(text):
    assert trailing_json(text) is None
