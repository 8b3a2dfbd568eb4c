"""The sub-agent that adds a rule to the README."""

from apps.demo.dialogue import Call, Dialogue, Note, Reply
from apps.demo.scenes import source

ACTION = "Add a rule to the README: "


def play(dialogue: Dialogue) -> Reply:
    readme = dialogue.result("read_file")
    # A note opens the step, and another one a resumed step, whose earlier read may be stale.
    if not readme or any(isinstance(event, Note) for event in dialogue.news):
        return [*source.read("README.md")]
    edit = dialogue.result("update_file")
    if edit and edit in dialogue.news:
        return [f"The README was not changed. {edit.text}" if edit.failed else edit.text]
    rule = f"- {dialogue.said.partition(ACTION)[2].splitlines()[0]}"
    rules = [line for line in source.lines(readme) if line.startswith("- ")]
    if not rules:
        return ["The README was not changed: I found no list of rules."]
    if rule in rules:
        return ["The README already has this rule."]
    change = {"old_text": rules[-1], "new_text": f"{rules[-1]}\n{rule}"}
    return [Call("update_file", {"path": "README.md", **change})]
