"""A question about the code, answered from reads."""

from apps.demo.dialogue import Call, Dialogue, Reply, Result, reads

PROMPT = "Why does 100.00 split three ways add up to 99.99?"
FAULTY_LINE = "return [total // people] * people"

_ANSWER = """\
**`shares()` rounds each share down and drops the remainder**, at `split.py` line {number}:

```python
{code}
```

The bill is 10000 cents, and `10000 // 3` is 3333. Three of those make 9999, so nobody pays the \
last cent. Every bill that doesn't divide evenly comes up short in the same way."""


def play(dialogue: Dialogue) -> Reply:
    if not dialogue.result("search"):
        search = Call("search", {"pattern": r"shares\("})
        return ["Let me look at how the project is laid out.", Call("list_dir", {}), search]
    if not (split_py := dialogue.result("read_file", path="split.py")):
        calls = reads("split.py", "money.py", "receipt.py")
        return ["Now I'll read the code that does the sums.", *calls]
    if excuse := surprise(split_py):
        return [excuse]
    lines = split_py.lines
    number = next(n for n, line in enumerate(lines, 1) if FAULTY_LINE in line)
    return [_ANSWER.format(number=number, code="\n".join(lines[max(number - 5, 0) : number]))]


def surprise(split_py: Result) -> str:
    """Return why the script can't go on with this `split.py`, or ""."""
    if any(FAULTY_LINE in line for line in split_py.lines):
        return ""
    found = "can't be read" if split_py.failed else "no longer has the line that lost the cent"
    return (
        f"`split.py` {found}. I am a script, and know only the sample project as it starts out. "
        "**Start over** gives you a fresh copy."
    )
