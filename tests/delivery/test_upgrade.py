from apps.changes.models import Baseline
from tests.support import Call, Reply


def test_a_conversation_from_before_baselines_warns_of_what_no_patch_has(owner, shop, model):
    chat = owner.chat(source=str(shop))

    def warnings():
        pages = (owner.browser.get(chat.url + page).text for page in ("changes/", "delete/"))
        return ["began in an earlier release" in page for page in pages]

    assert warnings() == [False, False]
    Baseline.objects.all().delete()
    assert warnings() == [True, True]
    model.say(Reply(Call("execute_command", command="true")), Reply("Done."))
    chat.ask("Go on.")

    assert warnings() == [True, True]
    owner.press(f"{chat.url}delete/")
    assert chat.workspace.exists()
