import pytest

from tests.saved_plans.steps import NOTE, imported
from tests.support.gitserver import put

FILES = ["README.md", "docs/read me.txt", "src/unread.py", "src/deep/cafe\u0301.py", "build/readme"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("", [".gitignore", "docs/", "README.md", "src/"]),
        ("read", ["README.md", "docs/read me.txt", "src/unread.py"]),
        ("read m", ["docs/read me.txt"]),
        ("src/", ["src/deep/", "src/unread.py", "src/deep/cafe\u0301.py"]),
        ("CAFÉ", ["src/deep/cafe\u0301.py"]),
        ("sunr", ["src/unread.py"]),
        ("src d", []),
        ("^]\\(\0", []),
    ],
)
def test_unignored_paths_are_offered_best_first(owner, chat, typed, offered):
    put(chat.workspace, dict.fromkeys(FILES, "") | {".gitignore": "build/"})
    found = owner.api.get(f"{chat.path}/paths", {"q": typed}).json()["paths"]
    assert (found if typed else found[:4]) == offered


def test_each_visit_sees_the_files_as_they_are_and_names_stay_text(owner, chat):
    owner.browser.get(f"{chat.url}offers/paths/", {"visit": "1"})
    put(chat.workspace, {'"><b>.txt': ""})
    html = owner.browser.get(f"{chat.url}offers/paths/", {"visit": "2"}).text
    assert ("&lt;b&gt;.txt" in html, "<b>" in html) == (True, False)


def test_only_templates_that_the_user_may_see_are_offered_and_used(owner, stranger, chat):
    private = imported(stranger, NOTE, name="Été private")
    shared = imported(stranger, NOTE, name="Été shared")
    stranger.call("PATCH", f"/v1/templates/{shared}", {"shared": True})

    html = owner.browser.get(f"{chat.url}offers/templates/", {"q": "été"}).text

    assert (html.count('role="option"'), shared in html) == (1, True)
    tried = [owner.press(f"{chat.url}template/", template=id) for id in ("x", private, shared)]
    assert [response.status_code for response in tried] == [400, 404, 204]
    assert chat.plan().state()["status"] == "proposed"
