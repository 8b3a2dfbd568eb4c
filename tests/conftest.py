import gc
import signal

import httpx2
import hypothesis
import pytest

from apps.installation import sandboxing
from apps.workspaces.layers import layer
from tests.support import Reply, StandIn, databases, mailserver
from tests.support.chat import Person
from tests.support.plans import plan_call
from tests.support.runner import Runner
from tests.support.sockets import Socket

WITHOUT_DJANGO = {"forges", "llm", "narration", "text", "tools", "workspaces"}

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the servers that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def standin():
    with StandIn() as server:
        yield server


@pytest.fixture
def model(standin):
    """The scripted model. A test also fails if the API would have refused a request's shape."""
    standin.reset()
    standin.window = 1_000_000
    yield standin
    assert [r for r in standin.refusals if not r.startswith("prompt is too long")] == []


@pytest.fixture(scope="session")
def empty_database(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        return databases.snapshot()


@pytest.fixture
def transactional_db(empty_database, django_db_blocker):
    """Like pytest-django's, which takes far longer to empty the database again."""
    with django_db_blocker.unblock():
        yield
        empty_database.restore()


@pytest.fixture(scope="session")
def event_thread():
    runner = Runner()
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def tls_context():
    return httpx2.create_ssl_context()


@pytest.fixture
def runner(transactional_db, settings, model, event_thread, tls_context, monkeypatch):
    """Carries out runs, as `serve` does, against the scripted model."""
    # Each start makes a new client, and reading the certificates takes longer than most runs.
    monkeypatch.setattr(httpx2, "create_ssl_context", lambda: tls_context)
    settings.ANTHROPIC_API_KEY = "sk-test-not-a-real-key"
    settings.ANTHROPIC_BASE_URL = model.url
    # What the service says of a model is remembered, so one test's window would be the next one's.
    settings.AGENTCHAT_CONTEXT_WINDOW = 1_000_000
    event_thread.start()
    yield event_thread
    event_thread.stop()


@pytest.fixture
def owner(runner):
    return Person("owner")


@pytest.fixture
def stranger(runner):
    return Person("stranger")


@pytest.fixture
def administrator(runner):
    return Person("administrator", is_staff=True, is_superuser=True)


@pytest.fixture
def chat(owner):
    return owner.chat()


@pytest.fixture
def propose(owner, model):
    """Have a new Planner conversation propose these steps, and return the plan."""

    def propose(*steps, files=None, by=owner, **fields):
        chat = by.chat(files, role="planner", **fields)
        model.say(Reply(plan_call(*steps)))
        assert chat.ask("Work it out.")["status"] == "waiting"
        return chat.plan()

    return propose


@pytest.fixture
def layer_form(request, settings, runner, monkeypatch):
    """An overlay, unless a mark from tests.support.layers names other forms."""
    form = getattr(request, "param", "overlay")
    if form == "swapped copy":
        settings.AGENTCHAT_SANDBOX = "landlock"
    elif form == "mounted copy":
        monkeypatch.setitem(layer._overlays, sandboxing.sandbox(), False)


@pytest.fixture(scope="session")
def mail_server():
    with mailserver.MailServer() as server:
        yield server


@pytest.fixture
def mail(mail_server, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mail_server.port
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = mailserver.LOGIN
    mail_server.letters.clear()
    return mail_server


@pytest.fixture
def listen(runner):
    """Open a person's socket, and read its first frame."""
    opened = []

    def listen(person, path="/ws/inbox/"):
        opened.append(socket := Socket(runner, person.browser.cookies, path))
        socket.first = socket.read_until("#inbox-count") if socket.accepted else None
        return socket

    yield listen
    for socket in opened:
        runner.run(socket.wire.disconnect(timeout=20))


def pytest_collection_finish():
    gc.freeze()  # what is loaded by now stays for good, so no garbage collection need walk it


def pytest_itemcollected(item):
    if item.path.parent.name == "browser":
        item.add_marker("slow")
    uses_database = {"db", "transactional_db"} & set(item.fixturenames)
    starts_agentchat = hasattr(item.module, "Product")
    if item.path.parent.name in WITHOUT_DJANGO and not (uses_database or starts_agentchat):
        item.add_marker("no_database")
