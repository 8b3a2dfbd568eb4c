import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import Call, Reply
from tests.support.product import Product
from tests.workers.visitor import Visitor

PROJECT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def installed(tmp_path):
    """The wheel's `agentchat`, in an environment that borrows only the dependencies from ours."""
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}")
    venv.create(folder := tmp_path / "venv", symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
    run(*pip, "install", "--no-deps", "--no-index", "--no-compile", *tmp_path.glob("*.whl"))
    # A folder named in a .pth file has its own .pth files ignored, the checkout's among them.
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/agentchat"


@pytest.mark.slow
def test_wheel_serves_a_whole_turn_outside_the_checkout(installed, tmp_path, model):
    model.say(
        Reply("Let me check the sum.", Call("execute_command", command="echo $((6 * 7))")),
        Reply("It is 42."),
    )
    with Product(tmp_path, model.url, installed, AGENTCHAT_SANDBOX="none") as product:
        visitor = Visitor(product)
        setup = visitor.become_administrator()
        visitor.submit("/setup/sandbox/", allow="yes")
        assets = {*re.findall(r'"(/static/[^"#]+)', setup.text), "/static/admin/css/base.css"}
        statuses = {visitor.request("GET", asset).status for asset in assets}
        chat = visitor.ask("What is six times seven?", autonomy="auto")
        shown = visitor.answers(chat)

    assert "Server set-up" in setup.text
    assert len(assets) > 1
    assert statuses == {200}
    assert shown == ["It is 42."]
    assert "42" in model.requests[-1].results[0]["text"]
    assert "Traceback" not in product.log.read_text()


def test_constraints_are_plain_pins():
    lines = (PROJECT / "constraints.txt").read_text().splitlines()

    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+", line)] == []
