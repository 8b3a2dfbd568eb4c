"""Allowing a prefix, denying with a reason, and mending a check."""

from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.plans import delegated, plan_call, shell

from .pages import button, problem
from .probes import barriers_in_every_look


def run(command):
    return Call("execute_command", command=command)


def test_a_plan_is_steered_from_its_cards(conversation, window, page, model):
    window.allow_status(400)
    step = delegated("a", "execute_command", commands=["true"], check="pytest tests/")
    last = shell("b", "touch b", after=["a"]) | {"check": "no-such-program"}
    correction = Call("propose_correction", reason="There is no pytest here.", check="true")
    model.when("Your step: Task-a", Reply(run("true && echo one | tail -1"), run("echo 2; id")))
    model.when("Your step: Task-a", Reply(correction))
    model.say(Reply(plan_call(step, last)))
    conversation.role("Planner").check()
    conversation.ask("Work it out")
    button(conversation.plans, "Execute plan").click()
    first, second, third = (conversation.questions.nth(index) for index in range(3))

    expect(first).to_contain_text("This does not match: “echo one”.")
    first.get_by_label("Prefix").fill("ech")
    button(first, "Allow the prefix").click()
    expect(problem(first)).to_contain_text("first whole words")
    assert barriers_in_every_look(page) == []
    first.get_by_label("Prefix").fill("echo")
    button(first, "Allow the prefix").click()

    expect(second).to_contain_text("This does not match: “id”.")
    second.get_by_text("Say why not").click()
    second.get_by_label("Your reason").fill("You don't need it.")
    button(second, "Deny").click()
    expect(second).to_contain_text("Reason: You don't need it.")

    expect(third).to_contain_text("There is no pytest here.")
    expect(third.locator(".comparison .facts")).to_have_css("row-gap", "6px")
    assert barriers_in_every_look(page) == []
    button(third, "Accept").click()

    expect(conversation.plans).to_contain_text("Check could not run")
    conversation.settle()
    assert barriers_in_every_look(page) == []
    button(conversation.plans, "Accept despite its check").click()
    expect(conversation.plans).to_contain_text("Completed, 2 of 2 done")
    expect(conversation.plans).to_contain_text("Done despite its failed check “no-such-program”")
