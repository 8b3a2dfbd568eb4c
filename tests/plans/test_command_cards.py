"""Which commands of a step raise a card, and what its answer can add."""

import pytest

from apps.audit.models import Record
from apps.plans.scope import commands
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.plans import delegated
from tests.support.team import get_approved, require_review

FILTERS = r"""
tail -5
tail -n +2 2>&1
head -c 100 | cat -n >/dev/null
grep -iE 'a|b' --color -A3
grep -v "a\|b$"
grep -e -x -e y
sort -k2,2 -t: -rn | uniq -c | wc -l
cut -d' ' -f1 | tr a-z A-Z
sed -n '5,$p'
"""
OTHERS = r"""
sort -o out
sort -ro out
sort --output=out
sort --o=out
sort --compress-program=sh
sort -t {a,-oout}
sort -k *
uniq in out
uniq - out
uniq "\-c" "\-d"
uniq "1">/dev/null "2">/dev/null
tee out
sed -i s/a/b/ file
sed -n 'w out'
sed -n '1p;w out'
sed 1e
awk 1
xargs rm
tail > out
tail 2>out
tail >&out
tail 2>&1x
tail < secret
tail -f
tail secret
tail -5c secret
grep -r key
grep key secret
grep -e key secret
grep --color key secret
grep -f secret
grep $(rm x)
grep "`rm x`"
grep <(rm x)
./tail
A=b tail
tail; tail
tail || tail
tail | sh
"""


def test_a_listed_command_may_be_piped_only_into_filters_that_read_the_pipe():
    filters, others = FILTERS.strip().split("\n"), OTHERS.strip().split("\n")
    for pipe in (" | ", " 2>&1 |", " |& ", " |\n "):
        passing = [f for f in filters + others if commands.matches_a_prefix(["ls"], f"ls{pipe}{f}")]
        assert passing == filters
    assert not commands.matches_a_prefix(["ls"], "tail -5 | ls")
    assert not commands.matches_a_prefix([], ">emptied | cat")


@pytest.mark.parametrize(
    ("command", "named", "prefix"),
    [
        (
            "cd web && npm run lint src | tail",
            "“cd web”, “npm run lint src”.",
            "cd web && npm run lint",
        ),
        ("ls; python -m pytest -q", "“python -m pytest -q”.", "python -m pytest"),
        ("ruff -q | head", "“ruff -q”.", "ruff"),
        ("ls && python -c 'print(1)'", "“python -c 'print(1)'”.", "python -c 'print(1)'"),
        ("ls -l; ls $HOME", "What “ls $HOME” would run", ""),
        ("ls `rm x`", "What this command would run", ""),
    ],
)
def test_the_part_that_does_not_match_is_named_and_a_prefix_suggested(command, named, prefix):
    assert named in commands.mismatch_in_words(["ls"], command)
    assert commands.suggested_prefix(["ls"], command) == prefix


def shell(command, **more):
    return Call("execute_command", command=command, **more)


def answer(chat, text, **more):
    body = {"text": text, "question_id": chat.question()["id"], **more}
    response = chat.call("POST", "/messages", body)
    chat.wait()
    return response.status_code


@pytest.mark.parametrize(("scope", "autonomy"), [({"commands": ["true"]}, "auto"), ({}, "ask")])
def test_an_allowed_prefix_holds_for_the_rest_of_the_plan(propose, model, scope, autonomy):
    first = delegated("a", "execute_command", **scope)
    plan = propose(
        first, delegated("b", "execute_command", after=["a"], **scope), autonomy=autonomy
    )
    model.when("Your step: Task-a", Reply(shell("echo one")))
    model.when("Your step: Task-b", Reply(shell("echo two | wc -l"), shell("echo; touch x")))
    plan.press("execute")
    chat = plan.chat
    assert chat.question()["suggested_prefix"] == "echo one"
    refused = [answer(chat, "allow", allow_prefix=p) for p in ("", "ec", "echo; rm", "e" * 501)]
    assert [*refused, answer(chat, "deny", allow_prefix="echo")] == [400, 400, 400, 413, 400]

    assert answer(chat, "allow", allow_prefix="echo") == 202

    assert chat.question()["arguments"]["command"] == "echo; touch x"
    assert ("not match: “touch x”" in chat.question()["context"]) == bool(scope)
    chat.answer("deny")
    assert plan.steps("deviations")["a"][-1] == "Allowed for the rest of the plan: echo"
    assert Record.objects.get(action="allowed_prefix").subject == "echo"
    assert run("replay", chat.id, "--check") == MATCHES


def test_a_rewind_takes_a_prefix_back(propose, model):
    plan = propose(delegated("a", "execute_command", commands=[], check="no-such-program"))
    plan.press("execute")
    (chat := plan.chat).ask("A wrong turn.")
    turn = chat.messages("user")[-1]["id"]
    model.when("Task-a", Reply(shell("echo 1")))
    plan.press("resume")
    answer(chat, "allow", allow_prefix="echo")
    model.when("Task-a", Reply(shell("echo 2")))

    assert chat.call("POST", "/rewind", {"message_id": turn}).status_code == 200

    plan.press("resume")
    assert chat.question()["arguments"]["command"] == "echo 2"


def test_a_prefix_waives_neither_the_network_nor_a_reviewed_scope(
    propose, model, administrator, stranger
):
    require_review(administrator)
    listed = delegated("b", "execute_command", after=["a"], commands=["true"])
    plan = propose(delegated("a", "execute_command"), listed, autonomy="ask", by=administrator)
    model.when("Your step: Task-a", Reply(shell("touch a"), shell("touch n", network=True)))
    model.when("Your step: Task-b", Reply(shell("touch b")))
    get_approved(plan, stranger)
    plan.press("execute")

    answer(plan.chat, "allow", allow_prefix="touch")

    assert answer(plan.chat, "allow", allow_prefix="touch") == 400
    plan.chat.answer("allow")
    assert [plan.chat.file(name) for name in "anb"] == ["", "", None]
    assert "not match: “touch b”" in str(model.requests[-2].results)


def test_the_model_reads_why_a_call_was_denied(owner, model):
    chat = owner.chat(autonomy="ask")
    model.say(Reply(shell("touch a")))
    chat.ask("Go on.")
    assert answer(chat, "allow", reason="No.") == answer(chat, "allow", allow_prefix="touch") == 400
    assert answer(chat, "deny", reason="x" * 2001) == 413

    answer(chat, "deny", reason="Use <make>.")

    assert "Use <make>." in str(model.requests[-1].results)
    assert "Use &lt;make&gt;." in chat.page()
    assert "Reason: Use <make>." in Record.objects.get(action="denied").details
    assert run("replay", chat.id, "--check") == MATCHES


def test_the_model_reads_why_a_change_was_left_out(propose, model):
    plan = propose(delegated("a", "execute_command", writes=[]))
    model.when("Task-a", Reply(shell("touch a")))
    plan.press("execute")
    answer(plan.chat, "deny", reason="It is generated.")
    assert "It is generated." in model.requests[-2].text
