from io import BytesIO
from zipfile import ZipFile

from tests.support.downloads import body
from tests.support.gitserver import git, put

FILES = {"cart.py": b"new\n", "logo.png": b"\0\xff", "x.log": b"ignored"}


def test_patch_is_one_that_git_applies(owner, shop, tmp_path):
    assert body(owner.chat(source=str(shop)).call("GET", "/diff")) == b""
    response = owner.chat(FILES, source=str(shop)).call("GET", "/diff")

    git(shop, "apply", put(tmp_path, {"shop.patch": body(response)}) / "shop.patch")

    assert response["Content-Disposition"] == 'attachment; filename="shop.patch"'
    assert git(shop, "status", "--short", "--ignored") == " M cart.py\n?? logo.png\n"


def test_zip_has_all_that_is_not_ignored(owner, shop):
    archive = ZipFile(BytesIO(body(owner.chat(FILES, source=str(shop)).call("GET", "/zip"))))

    assert set(archive.namelist()) == {
        ".gitignore",
        "cart.py",
        "gone.txt",
        "lib/tax.py",
        "logo.png",
    }
    assert archive.read("cart.py") == b"new\n"


def test_deleting_warns_until_the_changes_are_taken_out(owner, shop):
    taken, discarded, by_api = chats = [owner.chat(FILES, source=str(shop)) for _ in range(3)]
    folders = [chat.context.workspace.base for chat in chats]

    warning = owner.press(f"{taken.url}delete/")["HX-Redirect"]
    assert "have not been taken out" in owner.browser.get(warning).text
    body(owner.browser.get(f"{taken.url}patch/"))

    assert owner.press(f"{taken.url}delete/")["HX-Redirect"] == "/"
    assert owner.press(f"{discarded.url}delete/", discard="yes")["HX-Redirect"] == "/"
    assert by_api.call("DELETE").status_code == 204
    assert not any(folder.exists() for folder in folders)
