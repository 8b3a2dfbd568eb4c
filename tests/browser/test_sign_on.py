import pytest
from playwright.sync_api import expect

from tests.support import Reply
from tests.support.product import Product
from tests.support.sign_on import Provider

from .pages import Conversation, button, log_in
from .probes import barriers_in_every_look


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        provider.set_user("ada", email="ada@example.com", email_verified=True)
        provider.set_user("boss", email="boss@example.com", email_verified=True)
        provider.set_user("eve", email="eve@example.com", email_verified=False)
        yield provider


@pytest.fixture(scope="module")
def product(tmp_path_factory, standin, provider):
    product = Product(tmp_path_factory.mktemp("sign-on"), standin.url)
    product.env |= provider.register(product.url) | {"AGENTCHAT_OIDC_DOMAINS": "example.com"}
    with product:
        product.add_user("admin", admin=True)
        yield product


@pytest.fixture
def visitor(open_window):
    window = open_window()
    window.allow("ERR_NAME_NOT_RESOLVED|favicon.ico")  # the provider's own page
    return window


def authorize(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    button(page, "Authorize").click()


def sign_on(page, subject):
    page.get_by_role("link", name="Log in with single sign-on").click()
    authorize(page, subject)


def test_after_a_refusal_a_newcomer_reaches_their_page_and_converses(visitor, product, model):
    visitor.allow_status(403)
    page = visitor.tab("/accounts/")
    assert barriers_in_every_look(page) == []
    sign_on(page, "eve")
    expect(page.get_by_text("no verified e-mail address")).to_be_visible()

    page.goto("/accounts/")
    sign_on(page, "ada")
    expect(page.get_by_text("has no password of its own")).to_be_visible()
    conversation = Conversation.start(page, product)
    model.say(Reply("Hello, Ada."))
    conversation.ask("Hello")
    expect(conversation.messages.last).to_have_text("Hello, Ada.")


def test_an_administrator_links_their_account_and_then_reaches_the_admin(visitor, product):
    log_in(page := visitor.tab(), "admin")
    page.goto("/accounts/")
    button(page, "Link single sign-on").click()
    authorize(page, "boss")
    expect(page.get_by_text("You can now log in with single sign-on.")).to_be_visible()
    with page.expect_navigation():
        button(page, "Log out").click()

    page.goto("/admin/accounts/identity/")
    sign_on(page, "boss")

    expect(page.get_by_role("cell", name="boss", exact=True)).to_be_visible()
    assert product.env["AGENTCHAT_OIDC_CLIENT_SECRET"] not in product.log.read_text()
