import pytest
from playwright.sync_api import expect

from tests.support.gitserver import GitServer, commit, git, put
from tests.support.product import EMBEDDED, Product

from .pages import Conversation, button, log_in, problem
from .probes import barriers_in_every_look

TOKEN = "ghp_only-the-forge-may-see-this"


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    with GitServer(tmp_path_factory.mktemp("forge")) as server:
        server.publish("shop", {"cart.py": "total = max(prices)\n"})
        server.require_token("shop", TOKEN)
        yield server


@pytest.fixture(scope="module")
def served(tmp_path_factory, standin, forge):
    """agentchat as `serve FOLDER` starts it, with its sources as the folder."""
    settings = {
        **EMBEDDED,
        "AGENTCHAT_SOURCE_ROOTS": "",
        "AGENTCHAT_GIT_HOSTS": forge.host,
        "GIT_SSL_CAINFO": str(forge.certificate),
        "no_proxy": "127.0.0.1",
    }
    product = Product(tmp_path_factory.mktemp("delivery"), standin.url, **settings)
    product.start(product.sources)
    try:
        product.add_user("ada")
        yield product
    finally:
        product.kill()


@pytest.fixture
def page(served, open_window):
    window = open_window(served.url)
    window.allow_status(409)
    log_in(page := window.tab(), "ada")
    return page


def changed(page, product, source):
    conversation = Conversation.start(page, product, source)
    put(conversation.workspace, {"cart.py": "total = sum(prices)\n"})
    return conversation


def test_from_a_token_to_a_branch_on_a_private_remote(page, served, forge):
    page.goto("/accounts/")
    page.get_by_label("Access token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(button(page, f"Remove the token for {forge.host}")).to_be_visible()
    assert barriers_in_every_look(page) == []

    changed(page, served, forge.url("shop"))
    page.get_by_role("tab", name="Changes").click()
    page.get_by_role("link", name="Push…").click()
    page.get_by_label("Commit message").fill("Sum the prices\n\nNot the largest.")
    page.get_by_label("Branch", exact=True).fill("main")
    button(page, "Push").click()
    expect(problem(page)).to_contain_text("already a branch named main")
    assert barriers_in_every_look(page) == []
    page.get_by_label("Branch", exact=True).fill("fix total")
    page.keyboard.press("Enter")

    expect(page.get_by_role("main")).to_contain_text("Pushed fix-total")
    shown = git(forge.repositories / "shop", "show", "--format=%an: %B", "fix-total")
    assert shown.startswith("ada: Sum the prices\n\nNot the largest.\n")
    assert "+total = sum(prices)" in shown


def test_from_the_warning_on_deleting_to_apply(page, served):
    shop = commit(served.sources / "shop", {"cart.py": "total = max(prices)\n"})
    conversation = changed(page, served, shop)
    page.once("dialog", lambda dialog: dialog.accept())
    conversation.open_menu()
    button(page, "Delete the conversation").click()
    expect(page.get_by_role("main")).to_contain_text("changes that have not been taken out")
    assert barriers_in_every_look(page) == []

    page.get_by_role("link", name="Apply").click()
    expect(page.get_by_role("region", name="The changes")).to_contain_text("sum(prices)")
    put(conversation.workspace, {"late.txt": "unseen"})
    button(page, "Apply").click()
    expect(problem(page)).to_contain_text("has changed since this diff was shown")
    assert barriers_in_every_look(page) == []
    page.reload()
    button(page, "Apply").click()

    expect(page.get_by_role("main")).to_contain_text(f"kept in {served.data}/applied/")
    assert git(shop, "status", "--short") == " M cart.py\n?? late.txt\n"
