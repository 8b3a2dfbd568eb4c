import re
from pathlib import Path

import pytest

from apps.contexts.models import Context, Message
from tests.support import Call, Reply


def pages(person, path):
    while path:
        page = person.call("GET", path).json()
        yield page["items"]
        path = page["next"]


def test_new_conversation_has_the_defaults(chat):
    state = chat.state()

    assert (state["role"], state["autonomy"]) == ("actor", "guarded")
    assert (state["status"], state["outcome"]) == ("idle", None)
    assert state["usage"] == {
        "input_tokens": 0,
        "output_tokens": 0,
        "cost_usd": 0,
        "estimated": False,
    }


def test_turn_is_listed_in_order_with_its_usage(owner, model):
    chat = owner.chat({"a.txt": b"hello"})
    model.say(Reply("Let me check the file.", Call("read_file", path="a.txt")), Reply("It greets."))

    usage = chat.ask("What is in a.txt?")["usage"]

    listed = chat.call("GET", "/messages").json()["items"]
    assert [m["type"] for m in listed] == ["text", "text", "tool_call", "tool_result", "text"]
    assert (listed[1]["text"], listed[1]["raw_text"]) == ("", "Let me check the file.")
    assert "hello" in listed[3]["text"]
    assert usage.pop("estimated") is False
    assert all(amount > 0 for amount in usage.values())


def test_repeated_client_key_sends_once(chat):
    chat.ask("Hello", client_key="one")
    chat.ask("Hello", client_key="one")

    assert (len(chat.messages("user")), len(chat.messages())) == (1, 1)


def test_conversations_come_in_pages_that_keep_the_search(owner):
    titles = [f"Cart {number}" for number in range(201)]
    Context.objects.bulk_create(Context(owner=owner.user, title=t) for t in [*titles, "Till"])

    first, second = pages(owner, "/v1/contexts?q=cart")

    assert len(first) == 200
    assert [row["title"] for row in first + second] == titles


@pytest.mark.parametrize(("count", "sizes"), [(0, [0]), (200, [200]), (401, [200, 200, 1])])
def test_messages_come_in_pages_oldest_first(owner, chat, count, sizes):
    texts = [str(number) for number in range(count)]
    rows = (Message(context_id=chat.id, revision=1, speaker="user", text=text) for text in texts)
    Message.objects.bulk_create(rows)

    found = list(pages(owner, f"{chat.path}/messages"))

    assert [len(page) for page in found] == sizes
    assert [message["text"] for page in found for message in page] == texts


def test_next_page_is_at_the_public_address(owner, settings):
    settings.AGENTCHAT_URL = "https://chat.example"
    Context.objects.bulk_create(Context(owner=owner.user) for _ in range(201))

    following = owner.call("GET", "/v1/contexts").json()["next"]

    assert following == "https://chat.example/v1/contexts?offset=200"


def test_openapi_and_the_docs_list_the_same_routes(client):
    paths = client.get("/v1/openapi.json").json()["paths"]
    served = {
        f"{method.upper()} {re.sub(r'[a-z]+_id', 'id', path)}"
        for path, methods in paths.items()
        for method in methods
    }
    page = (Path(__file__).parents[2] / "docs/reference/api.md").read_text()

    assert served == set(re.findall(r"^\| `([A-Z]+ /v1/\S+)` \|", page, re.MULTILINE))
