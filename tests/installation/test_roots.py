import pytest

from apps.installation.models import SourceRoot
from tests.support.gitserver import put


@pytest.fixture
def code(tmp_path):
    files = ["shop/cart.py", "payroll/pay.py", "payroll/handbook/leave.md"]
    return put(tmp_path / "code", dict.fromkeys(files, "text"))


@pytest.fixture
def finance(owner):
    return owner.user.groups.create(name="finance")


@pytest.fixture
def add(administrator):
    def post(path, group=None):
        fields = {"path": path, "group": group.pk if group else ""}
        return administrator.browser.post("/setup/roots/", fields)

    return post


def copied(person, source):
    """Return the names of the files that the person gets, or None if they are refused."""
    if person.call("POST", "/v1/contexts", {"source": str(source)}).status_code == 400:
        return None
    workspace = person.user.contexts.latest("created_at").workspace.root
    return {path.name for path in workspace.rglob("*") if path.is_file()}


def test_root_is_open_until_it_is_removed(add, administrator, stranger, code):
    add(f"“{code}”")
    assert copied(stranger, code / "shop") == {"cart.py"}

    administrator.press(f"/setup/roots/{SourceRoot.objects.get().pk}/remove/")
    assert copied(stranger, code / "shop") is None


def test_groups_root_is_for_its_members(add, owner, stranger, finance, code):
    add(code / "payroll", finance)

    refusal = stranger.call("POST", "/v1/contexts", {"source": f"{code}/payroll"}).json()["error"]

    assert "limited to a group" in refusal
    assert "payroll" not in stranger.browser.get("/").text
    assert copied(owner, code / "payroll") == {"pay.py", "leave.md"}


def test_groups_root_stays_closed_inside_an_open_one(add, stranger, finance, code):
    add(code)
    add(code / "payroll", finance)
    (code / "shortcut").symlink_to("payroll")

    assert copied(stranger, code / "payroll/handbook") is None
    assert copied(stranger, code / "shortcut") is None
    assert copied(stranger, code) == {"cart.py"}


def test_open_root_inside_a_groups_opens_only_itself(add, stranger, finance, code):
    add(code)
    add(code / "payroll", finance)
    add(code / "payroll/handbook")

    assert copied(stranger, code / "payroll/handbook") == {"leave.md"}
    assert copied(stranger, code / "payroll") is None
    assert "pay.py" not in copied(stranger, code)


def test_what_cannot_be_a_root_is_refused(add, code, settings):
    for path in (code / "absent", code / "shop/cart.py", settings.AGENTCHAT_DATA_DIR, "", "a\0"):
        assert add(path).status_code == 400, path
    assert not SourceRoot.objects.exists()
