from tests.support import Call, Reply
from tests.support.downloads import body


def test_the_servers_key_is_in_no_download_even_if_the_agent_read_it(owner, model, settings):
    key = settings.ANTHROPIC_API_KEY
    chat = owner.chat({"notes.txt": f"key={key}".encode()})
    model.say(Reply(Call("read_file", path="notes.txt")), Reply(f"The key is {key}."))
    chat.ask("Read the notes.")

    for name in ("export.json", "transcript.md"):
        text = body(owner.browser.get(chat.url + name)).decode()
        assert (key in text, "The key is [secret]." in text) == (False, True)


def test_the_secrets_of_sign_on_and_clouds_are_masked(owner, chat, model, settings, monkeypatch):
    secret = settings.AGENTCHAT_OIDC_CLIENT_SECRET = "the-client-secret"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "the-clouds-secret")
    model.say(Reply("Noted."))
    chat.ask(f"It is {secret} or the-clouds-secret.")

    text = body(owner.browser.get(chat.url + "export.json")).decode()

    assert (secret in text, "It is [secret] or [secret]." in text) == (False, True)
