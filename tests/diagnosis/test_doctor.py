import asyncio
import base64
import io
import threading
from datetime import timedelta

import pytest
from django.utils import timezone
from PIL import Image, ImageColor

from apps.diagnosis.calling import Bill
from apps.diagnosis.doctor import checks, server
from apps.diagnosis.doctor.findings import Fault, Skipped
from apps.diagnosis.doctor.model import COLOURS
from apps.diagnosis.models import Checkup
from apps.workspaces import reserve
from tests.support import Call, HttpError, Reply
from tests.support.mailserver import free_port
from tests.support.plans import exact, plan_call
from tests.support.product import EMBEDDED, Product
from tests.support.waiting import eventually

URL = "/setup/doctor/"


def able(request):
    """Answer as a capable model would."""
    if request.results:
        return Reply(request.results[0]["text"])
    if "read_file" in request.tool_names:
        return Reply(Call("read_file", path="251.txt"))
    if request.tool_names:
        return Reply(plan_call(exact("a", "create_file", path="a.txt", content="A")))
    for block in request.media.values():
        pixel = Image.open(io.BytesIO(base64.b64decode(block["source"]["data"]))).getpixel((0, 0))
        return Reply(next(name for name in COLOURS if ImageColor.getrgb(name) == pixel))
    return Reply("One, two, three, four, five.")


def findings():
    async def collect():
        return {found.name: found async for found in checks.run(Bill())}

    return asyncio.run(collect())


def faults(found):
    assert all(bool(each.remedy) == (each.status == "fault") for each in found.values())
    return {name: each.detail for name, each in found.items() if each.status == "fault"}


@pytest.mark.slow
def test_a_sound_installation_has_no_fault(runner, model, mail):
    model.otherwise = able
    model.say(HttpError(529, "overloaded_error", "Overloaded"))

    found = findings()

    assert {each.status for each in found.values()} == {"ok"}
    assert "took its thinking back" in found["Tools"].detail
    assert "Logged in" in found["Mail"].detail
    assert mail.letters == []


def test_each_failing_of_a_weak_model_is_named(runner, model):
    def weak(request):
        request.usage["cache_read_input_tokens"] = 0
        return Reply("I would rather talk about it.")

    model.otherwise = weak

    assert faults(findings()).keys() == {"Tools", "Cache", "Picture", "Plan"}


def test_an_invalid_plan_is_a_fault(runner, model):
    invalid = Reply(plan_call(exact("a", "make_file")))
    model.otherwise = lambda r: invalid if "agent_create_plan" in r.tool_names else able(r)

    assert "make_file" in faults(findings())["Plan"]


def test_a_refused_key_ends_the_checks_of_the_model(runner, model):
    model.api_key = "another-key"

    assert list(faults(found := findings())) == list(found)[-1:] == ["Model"]
    assert model.requests == []


def test_what_is_not_configured_is_no_fault(runner, settings):
    settings.ANTHROPIC_API_KEY, settings.AGENTCHAT_SANDBOX = "", "none"

    skipped = [name for name, found in findings().items() if found.status == "skipped"]

    assert skipped == ["Sandbox", "Layers", "Mail", "Model"]


def test_mail_faults_are_told_apart(mail, settings):
    settings.EMAIL_HOST_PASSWORD = "wrong"
    with pytest.raises(Fault, match="refused the login"):
        server.mail()
    settings.EMAIL_USE_TLS = True
    with pytest.raises(Fault, match="No secure login"):
        server.mail()
    settings.EMAIL_PORT = free_port()
    with pytest.raises(Fault, match="can't be reached"):
        server.mail()
    settings.EMAIL_HOST = ""
    with pytest.raises(Skipped):
        server.mail()


def test_a_missing_or_old_git_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Fault, match="could not be run"):
        server.git_version()
    (git := tmp_path / "git").write_text("#!/bin/sh\necho git version 2.9.5\n")
    git.chmod(0o700)
    with pytest.raises(Fault, match="too old"):
        server.git_version()


def test_a_full_disk_is_a_fault(monkeypatch):
    monkeypatch.setattr(reserve, "disk", lambda folder: reserve.Disk(2**29, 2**30))
    with pytest.raises(Fault, match=r"Only 0\.5 GB free"):
        server.disk()


def test_the_button_shows_results_as_they_come_and_runs_once(administrator, model):
    may_answer = threading.Event()
    model.otherwise = lambda request: may_answer.wait(20) and able(request)

    def page():
        return administrator.browser.get(URL).text

    administrator.press(URL)
    eventually(lambda: model.requests, "the first call")
    so_far = administrator.press(URL).text
    may_answer.set()

    assert "accepts requests" in so_far and "Checking…" in so_far
    eventually(lambda: "No faults. The checks took 7 model calls, $0.0" in page(), "the end")
    assert len(model.requests) == 7
    assert "every 1s" not in page()


def test_checks_that_a_restart_cut_off_say_so(administrator):
    past = timezone.now() - timedelta(minutes=1)
    Checkup.objects.create(pk=1, started_at=past, lease_expires_at=past)

    assert "Run them again" in administrator.browser.get(URL).text


def test_only_an_administrator_has_the_button(owner):
    assert owner.press(URL).status_code == owner.browser.get(URL).status_code == 404
    assert not Checkup.objects.exists()


@pytest.mark.slow
def test_the_command_works_before_the_first_start(tmp_path, model):
    product = Product(tmp_path, f"http://127.0.0.1:{free_port()}", **EMBEDDED)

    dead, skipped = product.command("doctor"), product.command("doctor", "--skip-model")

    assert (dead.returncode, skipped.returncode) == (1, 0)
    assert "Remedy:" in dead.stdout and "1 fault." in dead.stderr
    assert "No faults. The checks took 0 model calls" in skipped.stdout
    assert [path.name for path in product.data.iterdir()] == ["secret_key"]


def test_a_check_that_breaks_is_a_fault_of_its_own():
    async def broken():
        raise KeyError("private")

    found = asyncio.run(checks.finding("Disk", broken()))

    assert (found.status, found.detail) == ("fault", "The check itself failed with KeyError.")
