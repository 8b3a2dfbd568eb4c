"""The script, through the real SDK, loop and tools, on the tour and off it."""

import pytest

from apps.demo import services, tour
from apps.demo.dialogue import Dialogue
from apps.demo.model import ScriptedModel
from apps.demo.scenes import answer, meeting, planning
from apps.errors import Missing

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scripted():
    with ScriptedModel(pause=0) as server:
        yield server


@pytest.fixture
def chat(owner, scripted, settings, tmp_path):
    settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_API_KEY = scripted.url, scripted.key
    settings.AGENTCHAT_SOURCE_ROOTS = [tmp_path / "tabsplit"]
    services.make_sample()
    return owner.chat(role="planner", source=str(services.sample()))


def stop_of(chat):
    passed, _ = tour.position(chat.context)
    return [*tour.STOPS, "End"][passed]


def planned(chat, choice="spread"):
    chat.ask(planning.PROMPT)
    chat.answer(choice)
    return chat.plan()


def executed(plan, **body):
    """Execute it, and deny the step that goes outside its scope."""
    plan.press("execute", **body)
    plan.chat.answer("deny")
    return plan.state()["status"]


@pytest.mark.parametrize(("choice", "allowed"), [("allow", True), ("deny", False)])
def test_one_step_stops_at_its_scope_while_the_others_finish(chat, choice, allowed):
    plan = planned(chat)
    plan.press("execute")
    assert stop_of(chat) == "Scope"
    assert [id for id, status in plan.steps().items() if status != "completed"] == ["readme"]

    chat.answer(choice)

    assert ("Spare cents" in chat.file("split.py")) is allowed
    assert ("has it too" in chat.shown()[-1]) is allowed
    assert "- Spare cents are spread out." in chat.file("README.md")
    assert stop_of(chat) == "Meeting"


def test_own_words_are_not_pretended_to_be_understood(chat):
    plan = planned(chat, "Whoever ordered dessert")
    assert "takes the recommended one" in chat.shown()[-1]

    plan.press("refine", feedback="Use floats")
    assert "instead of yours" in chat.shown()[-1]
    chat.plan().press("refine", feedback="Use floats!")
    assert "this version is the same" in chat.shown()[-1]
    assert [len(plan.steps()) for plan in chat.plans()] == [4, 5, 5]

    chat.ask("Write a poem")
    assert chat.shown()[-1].startswith("I am a script, not a model")
    assert stop_of(chat) == "Rehearse"


def test_closing_answer_names_what_was_left_out(chat):
    executed(planned(chat), skip=["tests"])

    closing = chat.shown()[-1]
    assert "2 of 4 steps completed. No tests were run." in closing
    assert closing.count("Skipped") == 2

    chat.ask(answer.PROMPT)
    assert "no longer has the line" in chat.shown()[-1]


def test_closing_answer_reports_a_real_failure_and_its_cure(chat):
    plan, original = planned(chat), chat.file("money.py")
    chat.call("PUT", "/files/money.py", original.replace("* 100", "* 10").encode())

    assert executed(plan) == "failed"
    assert "3 of 4 steps completed. 5 tests ran, and not all pass." in chat.shown()[-1]
    assert "test_receipt_shows_each_share" in chat.shown()[-1]
    assert stop_of(chat) == "Execute"

    chat.call("PUT", "/files/money.py", original.encode())
    assert plan.press("resume") == "completed"
    assert "All 5 tests pass." in chat.shown()[-1]


def test_step_that_was_stopped_goes_on_when_resumed(chat):
    plan = planned(chat, "tip")
    plan.press("execute")
    chat.stop()
    assert plan.steps()["readme"] == "failed"

    plan.press("resume")
    assert "4 of 4 steps completed. All 5 tests pass." in chat.shown()[-1]
    assert "- Shares are rounded up." in chat.file("README.md")
    assert stop_of(chat) == "Meeting"


def test_meeting_out_of_turn_is_booked_and_reported_as_it_went(chat):
    planned(chat)
    chat.ask(meeting.PROMPT)
    chat.plan().press("refine", feedback="Make it two")
    assert "this version is the same" in chat.shown()[-1]

    values = {"title": "*R*", "start": "2027-03-22 14:00", "duration": 45, "attendees": "a@b.org"}
    assert chat.plan().press("execute", values=values) == "completed"

    assert "“*R*”: Mon 2027-03-22 14:00 to 14:45" in chat.page()
    assert "no mail server" in chat.shown()[-1]
    assert stop_of(chat) == "Plan"


def test_actor_can_stop_at_the_question_and_go_on_by_typing(chat):
    chat.call("PUT", "/role", {"role": "actor"})
    chat.ask(planning.PROMPT)
    chat.stop()
    assert stop_of(chat) == "Question"

    planned(chat)
    assert stop_of(chat) == "Refine"
    chat.ask(planning.REFINEMENT)
    assert "changelog" in chat.plan().steps()


def test_plan_this_plans_only_the_fix_and_no_command_without_a_sandbox(chat, settings):
    settings.AGENTCHAT_SANDBOX = "none"
    chat.ask("Port it to Rust", plan=True)
    assert chat.shown()[-1].startswith("I am a script")
    assert chat.plans() == []

    chat.ask(planning.PROMPT.upper(), plan=True)
    chat.answer("spread")
    assert executed(chat.plan()) == "completed"
    assert "3 of 3 steps completed. No tests were run." in chat.shown()[-1]


def test_workspace_without_the_sample_is_noticed(chat):
    empty = chat.person.chat()
    empty.ask(answer.PROMPT)

    assert "`split.py` can't be read" in empty.shown()[-1]


def test_browsers_code_works_once(db):
    code = services.new_code(once=True)

    assert not services.admit(code).has_usable_password()
    with pytest.raises(Missing):
        services.admit(code)


def test_the_script_reads_the_text_of_a_result_with_a_picture():
    use = {"type": "tool_use", "id": "1", "name": "read_file", "input": {}}
    content = [{"type": "text", "text": "A picture."}, {"type": "image", "source": {}}]
    result = {"type": "tool_result", "tool_use_id": "1", "content": content}
    messages = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    assert Dialogue.of({"messages": messages}).result("read_file").text == "A picture."
