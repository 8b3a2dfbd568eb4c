"""What the model is told. Each prompt is a text file here, with $names for its values."""

from functools import cache
from importlib.resources import files
from string import Template


def text(name: str, /, **values: object) -> str:
    return _template(name).substitute(values)


@cache
def _template(name: str) -> Template:
    return Template((files(__name__) / f"{name}.md").read_text(encoding="utf-8").strip())
