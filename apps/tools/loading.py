"""The tool that fetches more tools. The agent carries it out."""

from apps.tools.base import Arguments, Line, Signature


class LoadTools(Arguments):
    """Get the tools of one more category, from your next turn on."""

    category: Line


LOAD_TOOLS = Signature("load_tools", LoadTools, frozenset())
