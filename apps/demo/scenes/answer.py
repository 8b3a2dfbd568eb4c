"""A question about the code, answered from reads."""

from apps.demo.dialogue import Call, Dialogue, Reply
from apps.demo.scenes import source

PROMPT = "Why does 100.00 split three ways add up to 99.99?"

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
        reads = source.read("split.py", "money.py", "receipt.py")
        return ["Now I'll read the code that does the sums.", *reads]
    if surprise := source.surprise(split_py):
        return [surprise]
    lines = source.lines(split_py)
    number = next(n for n, line in enumerate(lines, 1) if source.FAULTY_LINE in line)
    return [_ANSWER.format(number=number, code="\n".join(lines[max(number - 5, 0) : number]))]
