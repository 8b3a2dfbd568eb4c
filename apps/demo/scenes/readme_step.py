"""The sub-agent that adds a rule to the README, and first tries a file outside its scope."""

from apps.demo.dialogue import Call, Dialogue, Note, Reply, Result, reads

ACTION = "Add a rule to the README: "
_DOCSTRING = "Dividing a bill."


def play(dialogue: Dialogue) -> Reply:
    readme = dialogue.result("read_file")
    # A note opens the step, and another one a resumed step, whose earlier read may be stale.
    if not readme or any(isinstance(event, Note) for event in dialogue.news):
        return reads("README.md")
    sentence = dialogue.said.partition(ACTION)[2].splitlines()[0]
    if not (aside := dialogue.result("update_file", path="split.py")):
        change = {"old_text": _DOCSTRING, "new_text": f"{_DOCSTRING} {sentence}"}
        return [Call("update_file", {"path": "split.py", **change})]
    edit = dialogue.result("update_file", path="README.md")
    if edit and edit in dialogue.news:
        return [_outcome(edit, aside)]
    rule = f"- {sentence}"
    rules = [line for line in readme.lines if line.startswith("- ")]
    if not rules:
        return ["The README was not changed: I found no list of rules."]
    if rule in rules:
        return ["The README already has this rule."]
    change = {"old_text": rules[-1], "new_text": f"{rules[-1]}\n{rule}"}
    return [Call("update_file", {"path": "README.md", **change})]


def _outcome(edit: Result, aside: Result) -> str:
    if edit.failed:
        return f"The README was not changed. {edit.text}"
    docstring = "is as it was" if aside.failed else "has it too"
    return f"The README has the rule, and the docstring of split.py {docstring}."
