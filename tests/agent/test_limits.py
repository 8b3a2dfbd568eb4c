from tests.support import Call, Reply


def last_words(request):
    return str(request.body["messages"][-1])


def test_the_model_is_brought_to_an_end_and_can_continue(chat, model, settings):
    settings.AGENTCHAT_MAX_ITERATIONS = 10
    model.otherwise = lambda r: Reply(Call("list_dir")) if r.may_use_tools else Reply("So far: A.")

    assert chat.ask("Investigate.")["outcome"] == "max_iterations"

    said = list(map(last_words, model.requests))
    assert [n for n, text in enumerate(said) if "prepare your summary" in text] == [6]
    assert [n for n, text in enumerate(said) if "three to five next steps" in text] == [8, 9]
    assert [request.may_use_tools for request in model.requests] == [True] * 9 + [False]
    assert (chat.shown(), "limit of 10" in chat.notices()[0]) == (["So far: A."], True)

    model.say(Reply("Finished."))
    assert chat.call("POST", "/retry").status_code == 202
    assert chat.settle()["outcome"] == "completed"
    assert "no longer hold" in last_words(model.requests[-1])


def test_a_call_made_in_the_last_reply_is_not_run(chat, model, settings):
    settings.AGENTCHAT_MAX_ITERATIONS = 1
    model.say(Reply(Call("create_file", path="a.txt", content="x")))
    assert chat.ask("Go.")["outcome"] == "max_iterations"
    assert chat.file("a.txt") is None
