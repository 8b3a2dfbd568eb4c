import pytest

from tests.support import Call, Reply


@pytest.fixture(autouse=True)
def no_sandbox(settings):
    settings.AGENTCHAT_SANDBOX = "none"


def try_a_command(chat, model):
    model.say(Reply(Call("execute_command", command="touch ran")), Reply("Done."))
    if chat.ask("Run it")["questions"]:
        assert "no sandbox" in chat.question()["context"]
        chat.answer("allow")
    return (chat.workspace / "ran").exists()


def test_commands_are_off_and_the_pages_say_why(administrator, chat, model):
    assert not try_a_command(chat, model)
    assert "execute_command" not in model.requests[0].tool_names
    assert "AGENTCHAT_SANDBOX is set to none" in chat.page()
    assert "AGENTCHAT_SANDBOX is set to none" in administrator.browser.get("/setup/").text


def test_opting_out_turns_commands_on_with_a_warning(administrator, chat, model):
    administrator.press("/setup/sandbox/", allow="yes")

    assert try_a_command(chat, model)
    assert "execute_command" in model.requests[0].tool_names
    assert "without a sandbox" in chat.page()
    assert len(chat.messages(type="question")) == 1


def test_opting_out_can_be_taken_back(administrator, chat, model):
    administrator.press("/setup/sandbox/", allow="yes")
    administrator.press("/setup/sandbox/")

    assert not try_a_command(chat, model)
