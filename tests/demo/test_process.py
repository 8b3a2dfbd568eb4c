import re
import signal

import pytest

from tests.workers.visitor import Visitor

from .process import Demo

pytestmark = pytest.mark.slow

DISCLOSURE = "The model is scripted; everything else is real."


def test_demo_keeps_apart_from_the_real_installation(tmp_path, model):
    real = {"DATABASE_URL": "sqlite:///real.sqlite3", "AGENTCHAT_URL": "https://real.invalid"}
    with Demo(tmp_path, model.url, **real) as demo:
        visitor = Visitor(demo)
        refused = [visitor.request("GET", path) for path in ("/demo/enter/wrong/", "/v1/contexts")]
        doors = [visitor.request("GET", path) for path in ("/", "/admin/login/", "/nothing/")]
        doors.append(visitor.request("POST", "/accounts/login/", headers={"X-CSRFToken": "old"}))
        landing, again = visitor.request("GET", demo.path), visitor.request("GET", demo.path)
        pages = [visitor.request("GET", path) for path in ("/", "/setup/", "/admin/")]
        assets = set(re.findall(r'"(/static/demo/[^"]+)', landing.text))
        statuses = {visitor.request("GET", asset).status for asset in assets}
        (tour,) = visitor.api("GET", "/v1/contexts")["items"]
        (answer,) = visitor.answers(chat := visitor.ask("Hello"))
        usage = visitor.api("GET", chat)["usage"]
        elsewhere = visitor.submit("/contexts/", source=demo.sources)
        assert list(demo.temp.iterdir())
        demo.end(signal.SIGTERM)

    assert [answer.status for answer in refused] == [404, 401]
    assert [answer.status for answer in doors] == [200, 200, 404, 403]
    every_page = (refused[0], *doors, landing, again, *pages)
    assert {page.text.count(DISCLOSURE) for page in every_page} == {1}
    assert statuses == {200}
    assert (tour["role"], tour["source"].rpartition("/")[2]) == ("planner", "tabsplit")
    assert answer.startswith("I am a script")
    assert usage["cost_usd"] == 0
    assert elsewhere.status == 400
    assert model.requests == []
    assert not demo.data.exists()
    assert list(demo.temp.iterdir()) == []
    assert "Traceback" not in demo.log.read_text()
