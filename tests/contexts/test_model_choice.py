from apps.contexts.models import Context
from tests.replays.commands import MATCHES, run
from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated

SONNET, OPUS = "claude-sonnet-5-6", "claude-opus-5-6"
FABLE, HAIKU = "claude-fable-5-2", "claude-haiku-5-5"


def used(request):
    return request.body["model"], request.body.get("output_config", {}).get("effort")


def test_a_change_holds_from_the_next_call_of_a_run(owner, model):
    chat, other = owner.chat(model=HAIKU, effort="low"), owner.chat()
    model.say(Reply(Call("ask_user", question="Which?")))
    chat.ask("Choose one.")

    assert chat.call("PATCH", body={"model": OPUS}).json()["effort"] == "low"
    assert chat.answer("That one.")["outcome"] == "completed"
    other.ask("Hello.")

    assert [*map(used, model.requests)] == [(HAIKU, "low"), (OPUS, "low"), (SONNET, "high")]
    assert "Weighing the request" not in str(model.requests[1].body["messages"])
    assert run("replay", chat.id, "--check") == MATCHES
    state = chat.call("PATCH", body={"model": "default", "effort": ""}).json()
    assert (state["model"], state["effort"]) == (SONNET, "high")


def test_only_what_is_listed_can_be_chosen(owner, chat, settings):
    settings.AGENTCHAT_MODELS, settings.AGENTCHAT_EFFORTS = [HAIKU], ["low"]
    assert owner.call("GET", "/v1/models").json() == {"models": [HAIKU], "efforts": ["low"]}

    refused = chat.call("PATCH", body={"title": "New", "model": OPUS})

    assert (refused.status_code, HAIKU in refused.json()["error"]) == (400, True)
    assert owner.call("POST", "/v1/contexts", {"effort": "max"}).status_code == 400
    assert owner.press(f"{chat.url}model/", model=OPUS).status_code == 400
    assert list(Context.objects.values_list("title", "model")) == [("", "")]


def test_steps_and_sub_agents_follow_their_profiles(propose, model):
    hard = delegated("hard", "read_file", complex=True)
    plan = propose(delegated("easy", "read_file"), hard, model=FABLE, effort="max")
    plan.press("execute")
    plan.chat.call("PATCH", body={"model": "claude-sonnet-5"})
    model.say(Reply(Call("task", description="Look", prompt="Task-look", agent="explore")))
    before = len(model.requests)
    plan.chat.ask("Look around.")

    assert {*map(used, model.requests[:before])} == {(FABLE, "max")}
    assert used(model.requests[before + 1]) == (HAIKU, None)


def test_a_complex_step_has_the_strong_model_beside_a_lesser_choice(propose, model):
    propose(delegated("hard", "read_file", complex=True), model=HAIKU).press("execute")
    assert [request.body["model"] for request in model.requests] == [HAIKU, OPUS, HAIKU]


def test_a_model_that_is_taken_off_the_list_gives_way_to_the_default(owner, model, settings):
    chat = owner.chat(model=OPUS)
    chat.ask("Hello.")
    settings.AGENTCHAT_MODELS = [SONNET]

    chat.ask("Again.")

    assert chat.ask("And again.")["model"] == model.requests[-1].body["model"] == SONNET
    assert chat.notices() == [f"This server no longer offers {OPUS}, so {SONNET} answers."]
    assert run("replay", chat.id, "--check") == MATCHES


def test_a_chosen_model_that_the_service_lacks_is_not_replaced_unasked(owner, model):
    chat = owner.chat(model=FABLE)
    model.say(HttpError(404, "not_found_error", f"model: {FABLE}"))

    assert chat.ask("Hello.")["outcome"] == "failed"

    assert (len(model.requests), "Choose another" in chat.notices()[-1]) == (1, True)


def test_a_window_that_one_model_refused_does_not_bind_the_next(chat, model):
    chat.ask("Hello.")
    Context.objects.update(tokens=19_000, window=20_000, window_refused=True)
    chat.call("PATCH", body={"model": OPUS})

    assert chat.ask("Again.")["window"] == 1_000_000
    assert len(model.requests) == 2
