from benchmarks import table
from benchmarks.rows import FEATURES, ROWS, SCALED


def row_about(work, ours, theirs):
    (row,) = (row for row in ROWS if work in row.work)
    results = {row.ours.job: ours, row.against.job: theirs}
    return table.targets([row], results).splitlines()[-1].strip("| ").split(" | ")


def test_a_row_is_judged_by_the_medians_of_its_repeats():
    ours, theirs = [{"wall_ms": ms} for ms in (4, 5, 90)], [{"wall_ms": 10}]

    assert row_about("A tool round", ours, theirs)[1:] == [
        "5.0 ms",
        "LangGraph 10.0 ms",
        "half the peer's",
        "met",
    ]
    assert row_about("A tool round", ours, [{"wall_ms": 9.9}])[-1] == "**missed**"
    assert row_about("A tool round", ours, [{}])[-1] == "unknown"


def test_a_run_that_fails_or_loses_text_never_meets_its_target():
    theirs = [{"wall_s": 20}]

    for ours in ([{}], [{"wall_s": 5, "intact": False}], [{"wall_s": 5}, {}]):
        assert row_about("until the last has ended", ours, theirs)[-1] == "**missed**"


def test_scaled_mode_shows_each_process_or_why_it_was_skipped():
    one = {"rounds_per_s": 100, "worker_cpu_ms_per_round": 9, "cores": {"worker 1": 0.9}}
    two = one | {"rounds_per_s": 150, "cores": {"worker 1": 0.7, "worker 2": 0.6}}

    shown = table.scaled({SCALED: [{"workers": [one, two]}]})

    assert "| Tool rounds a second | 100 | 150 |" in shown
    assert "| Cores used: worker 2 |  | 0.60 |" in shown
    skipped = table.scaled({SCALED: [{"skipped": "initdb is missing"}]})
    assert skipped == "Scaled mode is skipped, because initdb is missing"


def test_a_size_that_failed_is_not_mistaken_for_a_missing_route():
    small, large = FEATURES

    shown = table.features({small: [{"features": {"Export": {"page": [12, 9]}}}], large: [{}]})

    assert shown.endswith("| Export | 12 ms | no result |  | no result |")
