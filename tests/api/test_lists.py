"""A list says of each row what the row's own route says, in a fixed number of queries."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support import Call, Reply


def listed(person, path):
    with CaptureQueriesContext(connection) as made:
        items = person.call("GET", path).json()["items"]
    return items, len(made)


def test_conversations(owner, model):
    unused = owner.chat()
    _, for_one = listed(owner, "/v1/contexts")
    answered, asking = owner.chat(), [owner.chat(autonomy="ask") for _ in range(2)]
    answered.ask("Hello")
    answered.ask("Again")
    for number, chat in enumerate(asking):
        model.say(Reply(Call("create_file", path=f"{number}.txt", content="x")))
        chat.ask("Make a file")

    items, for_four = listed(owner, "/v1/contexts")

    assert for_four == for_one
    assert items == [chat.state() for chat in (unused, answered, *asking)]
    paths = [[question["arguments"]["path"] for question in item["questions"]] for item in items]
    assert paths == [[], [], ["0.txt"], ["1.txt"]]
    received = [item["usage"]["output_tokens"] for item in items]
    calls = [chat.context.model_calls.all() for chat in (unused, answered, *asking)]
    assert received == [sum(call.output_tokens for call in own) for own in calls]
