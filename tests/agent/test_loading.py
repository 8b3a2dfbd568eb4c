import pytest

from tests.support import Call, Reply

CALENDAR = "create_calendar_event"


@pytest.fixture
def many_tools(settings):
    settings.AGENTCHAT_PROVIDER_TOOLS = 2


def test_a_few_tools_are_all_offered(chat, model):
    chat.ask("Hello")
    assert model.requests[0].tool_names & {CALENDAR, "load_tools"} == {CALENDAR}


def test_of_many_the_rest_are_named_and_can_be_loaded_for_good(many_tools, chat, model):
    loads = [Call("load_tools", category=name) for name in ("mail", "Calendar")]
    model.say(Reply(*loads))
    chat.ask("Hello")
    chat.ask("Hello again")

    first, second, third = model.requests
    assert first.tool_names & {CALENDAR, "load_tools"} == {"load_tools"}
    assert "calendar (3 tools)" in first.text
    assert "Not loaded yet: calendar" in second.results[0]["text"]
    assert CALENDAR in second.tool_names == third.tool_names


def test_a_request_that_speaks_of_a_category_gets_it_at_once(many_tools, chat, model):
    chat.ask("Which meetings do I have today?")
    assert CALENDAR in model.requests[0].tool_names
