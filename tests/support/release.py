"""The last release's own code, from the repository's history."""

import subprocess
import sys

from . import needs

COMMIT = "a161909d47c43cd66e55413a2452dbdc1e6f1abf"
_PROGRAM = """#!{python}
from pathlib import Path

import apps
from agentchat import cli, settings

for module in (apps, cli):
    assert Path(module.__file__).parents[1] == Path(__file__).parent, module
# Its layer needs channels-redis, which is no longer installed. A layer carries only hints.
settings.CHANNEL_LAYERS["default"] = {{"BACKEND": "apps.workers.layer.Layer"}}
cli.main()
"""


def unpack(folder):
    """Return the release's `agentchat` program, which refuses to run any other code."""
    subprocess.run(["tar", "-x", "-C", folder], input=needs.archive(COMMIT), check=True)
    (program := folder / "program").write_text(_PROGRAM.format(python=sys.executable))
    program.chmod(0o755)
    return program
