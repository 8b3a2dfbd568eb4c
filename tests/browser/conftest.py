import pytest

from tests.support.product import Product

from . import chromium
from .pages import Conversation, log_in

SETTINGS = {
    "AGENTCHAT_RETRY_MS": "300",
    "AGENTCHAT_UPLOAD_MB": "1",
    "AGENTCHAT_LOGIN_FAILURES": "2",
}


@pytest.fixture(scope="session")
def product(tmp_path_factory, standin):
    home = tmp_path_factory.mktemp("browser")
    with Product(home, standin.url, **SETTINGS) as product:
        product.add_user("admin", admin=True)
        yield product


@pytest.fixture(scope="module")
def browser():
    """Per module, as no other test can use asyncio or the ORM while Playwright's loop runs."""
    with chromium.launch() as browser:
        yield browser


@pytest.fixture(scope="module")
def logged_in(browser, product):
    """One window for the module, since a warm cache halves the time that a page takes."""
    window = chromium.Window(browser, product.url)
    log_in(window.tab(), "admin")
    assert window.clear() == []
    return window


@pytest.fixture
def no_runs_left(product, model):
    """A run that outlived its test would take the replies scripted for the next."""
    yield
    product.stop_runs()


@pytest.fixture
def window(logged_in, no_runs_left):
    """The administrator's window. An error in it fails the test, unless the test allows it."""
    yield logged_in
    assert logged_in.clear() == []


@pytest.fixture
def open_window(browser, product, no_runs_left):
    """Opens further windows, which have no cookies and are watched in the same way."""
    windows = []

    def open_window(url=product.url, **options):
        windows.append(chromium.Window(browser, url, **options))
        return windows[-1]

    yield open_window
    assert [error for window in windows for error in window.clear()] == []


@pytest.fixture
def page(window):
    return window.tab()


@pytest.fixture
def conversation(page, product):
    return Conversation.start(page, product)
