"""A list says of each row what the row's own route says, in a fixed number of queries."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support import Call, Reply
from tests.support.plans import exact, plan_call
from tests.support.team import act, ask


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


def test_plans(owner, stranger, model):
    def proposed(name):
        steps = [exact(n, "create_file", path=f"{name}-{n}", content="x") for n in "ab"]
        model.say(Reply(plan_call(*steps)))
        (chat := owner.chat(role="planner")).ask("Plan it")
        return chat.plan()

    (first := proposed("first")).press("execute")
    second = proposed("second")
    _, for_two = listed(owner, "/v1/plans")
    second.press("execute", skip=["a"])
    ask(third := proposed("third"), stranger)
    act(stranger, third, "comments", text="Why?", step_id="b")

    items, for_three = listed(owner, "/v1/plans")

    assert for_three == for_two
    assert items == [plan.state() for plan in (first, second, third)]
    changed = [[step["files_changed"] for step in item["steps"]] for item in items]
    assert changed == [[["first-a"], ["first-b"]], [[], ["second-b"]], [[], []]]
    assert [len(item["reviews"]) for item in items] == [0, 0, 1]
    assert [[c["step_id"] for c in item["comments"]] for item in items] == [[], [], ["b"]]
