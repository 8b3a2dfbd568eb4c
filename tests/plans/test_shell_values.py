"""Values in commands, tried on the real shell."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.plans.placeholders import marks
from apps.tools.base import ToolError
from tests.support import needs


def filled(command, value="x"):
    arguments = {"command": command.replace("@", "{{PLACEHOLDER_v}}")}
    return marks.replaced("execute_command", arguments, {}, lambda _: value)["command"]


PRINTS = {
    "printf %s @": "{}",
    "printf %s '<@>'": "<{}>",
    'printf %s "<@>$NOTHING"': "<{}>",
    "printf %s \"it's @\" '\"@'@": "it's {0}\"{0}{0}",
    'printf %s "$@"': "${}",
    "printf %s \\'@ # it's": "'{}",
    "printf %s \"$(echo \")'\")@\" $'\\''@": ")'{0}'{0}",
    'V=@; printf %s "$V" 2>&1 | cat': "{}",
    "cat <<< @": "{}\n",
    "if true; then env A=@ timeout 5 printenv A; fi": "{}\n",
}
nasty = st.lists(
    st.sampled_from(
        [*"'\"\\`$ \n;&|#*!~(){}<>é", "$(echo x)", "$HOME", "{{PLACEHOLDER_v}}", "\\'"]
    ),
    min_size=1,
    max_size=8,
).map("".join)


@settings(max_examples=40)
@given(value=nasty)
def test_a_value_comes_out_as_it_went_in(value):
    script = "\nprintf '\\0'\n".join(filled(command, value) for command in PRINTS)
    bash = needs.program("bash", "install bash")
    printed = subprocess.run([bash, "--norc", "-c", script], capture_output=True, text=True).stdout
    assert printed.split("\0") == [expected.format(value) for expected in PRINTS.values()]


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m @ && git log -1 > @",
        "sh make.sh @",
        "python3 -c 'import sys; print(sys.argv)' @",
        "python3 -m pytest -k @",
        "awk -v name=@ '{print name}' a.txt",
        'for name in @ b; do echo "$name"; done',
        "[ -e @ ] || mkdir -p ${TMPDIR:-/tmp}/@",
        "grep -c @ a.txt",
    ],
)
def test_ordinary_commands_take_values(command):
    assert "'x'" in filled(command)


@pytest.mark.parametrize(
    "command",
    [
        "@",
        "true; A=1 sudo @ now",
        "eval echo @",
        "command 'ev'al @",
        "sh -c 'echo @'",
        'find . -exec /bin/bash -ec "echo @" \\;',
        "$SHELL -c @",
        "echo @ | bash",
        "echo @ | python3 -",
        "cat <<END\n@\nEND",
        "echo `echo @`",
        "echo $(echo @)",
        "echo $((@))",
        "echo ${A:-@}",
        "echo $'@'",
        "echo $@",
        "echo \\@",
        "echo a # @",
        "echo '@",
        "[[ @ -eq 1 ]]",
        "A=@; $A",
        "A=@; echo $A",
        "read @",
        "ssh host echo @",
        "python3 -c 'print(\"@\")'",
        "sed -i 's/a/@/' a.txt",
        "printf @",
        "echo >& @",
        "awk -F , '$1==\"@\"' a.csv",
        "find . -exec sed -i 's/x/@/' {} +",
        "echo @ | xargs -I {} sed 's/x/{}/' a",
        "N=@; python3 -c \"print('$N')\"",
        'N=@; sed "s/a/$N/" a',
        "echo @ | bash -euo pipefail",
        "echo @ | python3 -u - x",
        'function f { eval "$1"; }; f @',
        'f() { python3 -c "$1"; }; f @',
        "env -u FOO @",
        "timeout -s KILL 5 @",
        "find . -exec @ {} +",
        "git rebase --exec 'echo @'",
        "RANDOM=@",
        "echo @ > r.sh && bash r.sh",
    ],
)
def test_a_place_where_a_value_could_become_code_is_refused(command):
    with pytest.raises(ToolError, match="literal text"):
        filled(command)
