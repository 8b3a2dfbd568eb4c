"""The programs that a listed command may be piped into: they read the pipe, print, and no more.

Only the options named here pass, and no operand may name a file. That leaves out `sort -o`,
`sort --compress-program`, `uniq IN OUT`, `grep -r`, `tail -f`, and nearly all of `sed`.
"""

import re
import shlex
from getopt import GetoptError, gnu_getopt
from typing import NamedTuple

# Words that the shell passes on as they are. A glob or braces could expand to an option.
_PLAIN = re.compile(
    r"""(?:\\\n)?
    (?P<words>(?: [\w \t,.:+=/@%^-] | \\. | '[^']*' | "(?: [^"\\$`] | \\. | \$(?=["|)\\]) )*" )+?)
    (?: (?<=[ \t]) (?: 2>&1 | 2?>[ ]?/dev/null ) [ \t]* )*""",
    re.VERBOSE,
)


class _Filter(NamedTuple):
    short: str
    """Its options as getopt takes them: a colon follows each that has a value."""
    long: str = ""
    """The same, with an equals sign."""
    operands: str = ""
    """A pattern for all of its operands, each followed by NUL."""


_ANY = r"[^\0]*\0"
_ENDS = _Filter("n:c:q", "lines= bytes= quiet")
_GREP = _Filter(
    "EFGPivwxcnoqsahHbe:m:A:B:C:",
    "extended-regexp fixed-strings perl-regexp ignore-case invert-match word-regexp line-regexp "
    "count line-number only-matching quiet text line-buffered color= regexp= max-count= "
    "after-context= before-context= context=",
    _ANY,
)
_FILTERS = {
    "cat": _Filter("AbEensTtv"),
    "cut": _Filter("b:c:d:f:s", "bytes= characters= delimiter= fields= complement"),
    "egrep": _GREP,
    "fgrep": _GREP,
    "grep": _GREP,
    "head": _ENDS,
    "nl": _Filter("b:"),
    "sed": _Filter("n", "quiet", r"\d+(,(\d+|\$))?[pq]\0"),
    "sort": _Filter("bdfghnrsuVk:t:", "numeric-sort reverse unique key= field-separator="),
    "tail": _ENDS,
    "tr": _Filter("cds", "", f"({_ANY}){{1,2}}"),
    "uniq": _Filter("cdiu", "count repeated unique ignore-case"),
    "wc": _Filter("clmwL", "bytes chars lines words"),
}


def only_reads(source: str) -> bool:
    """Whether one part of a pipeline, as it is written, is such a filter."""
    if not (plain := _PLAIN.fullmatch(source)):
        return False
    program, *words = shlex.split(plain["words"]) or [""]
    if not (known := _FILTERS.get(program)):
        return False
    # getopt knows neither a count such as -5 nor an optional value, so a plain flag stands in.
    words = ["-q" if re.fullmatch(r"-\d+|--color", word) else word for word in words]
    # The program might complete an abbreviation to an option that is not named here.
    whole = ["--", *(f"--{name.rstrip('=')}" for name in known.long.split())]
    if any(word.startswith("--") and word.partition("=")[0] not in whole for word in words):
        return False
    try:
        options, operands = gnu_getopt(words, known.short, known.long.split())
    except GetoptError:
        return False
    has_pattern = known is _GREP and any(name in ("-e", "--regexp") for name, _ in options)
    wanted = "" if has_pattern else known.operands
    return bool(re.fullmatch(wanted, "".join(f"{operand}\0" for operand in operands)))
