"""Links that a scoped step makes are handed on only if they stay within its scope."""

import pytest

from tests.support.layers import in_overlay_and_copy
from tests.support.plans import shell

from .steps import results

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("layer_form")]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("dist/out", "../data/results.csv"),
        ("dist/out", "$PWD/data/results.csv"),
        ("dist/out", "/proc/self/cwd/data/results.csv"),
        ("dist/out", "../.git/config"),
        ("~/.m2/out", "$PWD/data/results.csv"),
    ],
)
@in_overlay_and_copy
def test_an_ignored_link_that_leads_out_of_the_scope_is_dropped(execute, link, target):
    linking = f"mkdir dist ~/.m2; ln -s {target} {link}"
    writing = shell("b", f"echo bad > {link}", after=["a"])

    plan = execute(["dist/", "~/.m2", ".git"], linking, then=[writing])

    assert (plan.state()["status"], plan.chat.file("data/results.csv")) == ("completed", "work\n")
    assert "[core]" in (plan.chat.workspace / ".git/config").read_text()
    assert plan.steps("deviations")["a"] == [
        f"Outside its scope, so dropped when the step ended: {link}"
    ]


@in_overlay_and_copy
def test_a_virtualenv_and_links_within_the_scope_are_handed_on(execute):
    links = "mkdir dist; echo 1 > dist/a; ln -s a dist/near; ln -s $PWD/dist/a dist/full"
    using = shell("b", "cat dist/near dist/full; .venv/bin/python -c 'print(2)'", after=["a"])

    plan = execute(
        ["dist/", ".venv"], f"{links}; python3 -m venv --without-pip .venv", then=[using]
    )

    assert (results()[1], plan.steps("deviations")["a"]) == ("1\n1\n2\n", [])


@in_overlay_and_copy
def test_a_link_that_leads_out_of_the_scope_is_held(execute):
    links = "ln -s a/one.md docs/in; ln -s ../app.py docs/out; ln -s $PWD/app.py docs/whole"
    plan = execute(["docs"], f"{links}; ln -s .. docs/up", then=[shell("b", ":>docs/out", ["a"])])

    plan.chat.answer("deny")

    docs = plan.chat.workspace / "docs"
    assert [path.name for path in docs.iterdir() if path.is_symlink()] == ["in"]
    assert plan.chat.file("app.py") == "good\n"
