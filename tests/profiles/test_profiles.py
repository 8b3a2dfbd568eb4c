import logging

import pytest
from django.forms import model_to_dict

from apps.profiles.models import Profile
from tests.support import Call, Reply

LIST = "/admin/profiles/profile/"


@pytest.fixture
def edit(administrator):
    """Save a shipped profile in the admin, and return the form's errors."""
    administrator.browser.get(LIST)

    def edit(name, **fields):
        profile = Profile.objects.get(name=name)
        saved = administrator.browser.post(
            f"{LIST}{profile.pk}/change/", model_to_dict(profile) | fields
        )
        return saved.context["errors"] if saved.status_code == 200 else []

    return edit


def test_the_shipped_profiles_are_in_the_admin(edit):
    limits = dict(Profile.objects.values_list("name", "max_iterations"))
    assert limits == {"planner": 25, "actor": 50, "explore": 10, "general": 50}


def test_an_edit_holds_from_the_next_call_and_binds_sub_agents(edit, chat, model):
    chat.ask("Hello")
    assert (
        edit(
            "actor", prompt="Speak like a pirate.", model="claude-fable-5-2", tools="task, calendar"
        )
        == []
    )
    model.say(Reply(Call("task", description="a", prompt="Task-a")))
    model.when("Task-a", Reply(Call("create_file", path="a.txt", content="x")))

    chat.ask("Again")

    parent = model.requests[1]
    assert (parent.body["model"], "pirate" in parent.text) == ("claude-fable-5-2", True)
    assert parent.tool_names & {"task", "read_file", "fetch_calendar_events"} == {
        "task",
        "fetch_calendar_events",
    }
    assert chat.file("a.txt") is None


def test_a_new_profile_is_a_new_kind_of_sub_agent(chat, model):
    Profile.objects.create(name="critic", description="Finds faults.", prompt="Be harsh.")
    model.say(Reply(Call("task", description="a", prompt="Task-a", agent="critic")))
    chat.ask("Review it.")
    assert "critic: Finds faults." in model.requests[0].text
    assert "Be harsh." in model.requests[1].text


@pytest.mark.parametrize(
    "fields", [{"tools": "reed_file"}, {"max_iterations": 0}, {"patterns": "^Fine\r\n(a)\\1"}]
)
def test_a_bad_setting_is_refused(edit, fields):
    assert edit("general", **fields)


def test_a_profiles_patterns_hide_more_and_the_log_has_only_lengths(edit, chat, model, caplog):
    assert edit("actor", patterns="^Arr+\\b\r\n") == []
    model.say(Reply("It is 80. Arrr, matey. It is closed."))
    with caplog.at_level(logging.DEBUG, "apps"):
        chat.ask("Which port?")

    assert chat.shown() == ["It is 80. It is closed."]
    message = chat.context.messages.get(speaker="assistant")
    assert [message.raw_text[start:end] for start, end in message.spans] == ["Arrr, matey."]
    assert f"message {message.pk}: hid 12 characters" in caplog.text
    assert "matey" not in caplog.text


def test_a_user_who_turns_the_filter_off_gets_everything(chat, owner, model):
    owner.call("PATCH", "/v1/me", {"shows_narration": True})
    model.say(Reply("Let me check the port.", Call("list_dir")), Reply("It is 80."))
    chat.ask("Which port?")
    assert chat.shown() == ["Let me check the port.", "It is 80."]
