from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.plans.scope import globs
from apps.plans.scope.commands import matches_a_prefix


@pytest.mark.parametrize(
    ("written", "inside", "outside"),
    [
        ("docs/**", ["docs/a.md", "docs/x/.y"], ["docs.md", "docs2/a", "x/docs/a"]),
        ("./docs/", ["docs/x/a.md"], ["docsy"]),
        ("/docs", ["docs", "docs/a"], ["a/docs"]),
        ("*.py", ["a.py"], ["src/a.py", "a.pyc", "a.py/b"]),
        ("**/*.{py,md}", ["a.py", "x/y/b.md"], ["a.txt"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/x/page.tsx"]),
        ("app/[id]", ["app/[id]/page.tsx"], ["app/x/page.tsx"]),
        ("(a)/[...all].*", ["(a)/[...all].ts"], ["a/[...all].ts", "(a)/all.ts"]),
        ("{{kit}}/[[id]].{js,ts}", ["{{kit}}/[[id]].ts"], ["kit/[[id]].ts"]),
        ("src/** !src/secret.py", ["src/a.py"], ["src/secret.py"]),
        (".", ["a", "b/c"], []),
        ("../x/**", [], ["x/a"]),
        ("*a" * 200 + "b", [], ["a" * 255]),
        ("{a,b}" * 90, ["a" * 90], ["c"]),
    ],
)
def test_a_glob_starts_at_the_root(written, inside, outside):
    assert [path for path in inside + outside if globs.match(written.split(), path)] == inside


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("docs/**", "src/**", False),
        ("docs/*.md", "docs/*.py", False),
        ("a.py", "b.py", False),
        ("src/**", "**/*.py", True),
        ("docs", "docs/a/b.md", True),
        ("test_*", "*.py", True),
    ],
)
def test_overlap(one, other, expected):
    assert globs.overlap([one], [other]) == globs.overlap([other], [one]) == expected


def joined(*names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)


GLOB = joined("a", "b", "ab", "*", "**", "a*", "*b", "?", "[ab]", "{a,b}")


@given(GLOB, GLOB, st.lists(joined("a", "b", "ab"), min_size=10))
def test_globs_that_share_a_path_always_overlap(one, other, paths):
    shared = any(globs.match([one], path) and globs.match([other], path) for path in paths)
    assert globs.overlap([one], [other]) or not shared


PREFIXES = ["pytest", "git status", "cd web && npm test"]


@pytest.mark.parametrize(
    "command",
    [
        "pytest -x -k 'a or $(b); c' 2>&1",
        "git  'status' \\\n -s # && rm x",
        "cd web; npm test | pytest",
    ],
)
def test_every_part_begins_with_a_prefix(command):
    assert matches_a_prefix(PREFIXES, command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest2",
        "git",
        "git stash",
        "./pytest",
        "PATH=. pytest",
        *(f"pytest {joint} rm x" for joint in ("&&", "||", ";", "|", "&", "\n", "|&")),
        "pytest a#b; rm x",
        "pytest $(pytest)",
        'pytest "`pytest`"',
        "pytest $HOME",
        "pytest $'\\x41'",
        "pytest <(pytest)",
        "pytest > $(pytest)",
        "pytest() (pytest); pytest",
        "pytest <<END\nx\nEND",
        "pytest 'open",
        "> app.py",
    ],
)
def test_anything_else_is_outside(command):
    assert not matches_a_prefix(PREFIXES, command)


def test_a_blank_prefix_allows_nothing():
    assert not matches_a_prefix(["", " ", "#"], "rm x")


def test_a_dollar_that_expands_nothing_is_plain_text():
    plain = ['grep "foo$" f', "grep foo$ f", r'grep "a$\|b$" f', "grep a$"]
    expanding = ['grep "$a" f', 'grep $"a"', "grep $'a'", 'grep "$\\\na"', 'grep "a$" $(b)']
    assert [each for each in plain + expanding if matches_a_prefix(["grep"], each)] == plain


ODD_GLOB = st.lists(st.sampled_from([*"ab./*?{},![]", "**", "{a,b/}", "*.a"]), max_size=6).map(
    "".join
)


@given(st.lists(st.lists(GLOB | ODD_GLOB, max_size=3).map(tuple), max_size=6), st.data())
def test_a_plans_overlaps_miss_no_shared_path_and_add_no_pair(lists, data):
    paths = data.draw(st.lists(joined("a", "b", "ab", "b.a"), min_size=10))
    found = globs.overlaps(tuple(lists))
    for (i, one), (j, other) in permutations(enumerate(lists), 2):
        if any(globs.match(one, path) and globs.match(other, path) for path in paths):
            assert j in found[i]
        if not globs.overlap(one, other):
            assert j not in found[i]


@pytest.mark.parametrize(
    "shape", ["lib/part{n}/f{i}.rs", "lib/p{n}_{i}_*.rs", "**/*.x{n}y{i}z", "lib/{n}/{{a,b}}/{i}"]
)
def test_the_widest_plan_has_only_its_real_overlap(shape):
    lists = [tuple(shape.format(n=n, i=i) for i in range(50)) for n in range(100)]
    lists[90] = (*lists[90][1:], lists[7][3])

    found = globs.overlaps(tuple(lists))

    assert {n: others for n, others in enumerate(found) if others} == {7: {90}, 90: {7}}


def test_past_the_limit_steps_whose_globs_look_alike_take_turns(monkeypatch):
    monkeypatch.setattr(globs, "MAX_COMPARISONS", 0)
    lists = (("kit/*/one/*.c",), ("kit/*/two/*.c",), ("kit/*/two/*.h",))

    assert globs.overlaps(lists) == [{1}, {0}, set()]
