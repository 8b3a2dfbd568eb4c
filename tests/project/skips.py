"""A pytest plugin. In CI everything is installed, so a skip would only hide a fault."""

import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _strict((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _strict((yield))


def _strict(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr}"
        # pytest doesn't count a failure that is marked as expected.
        vars(report).pop("wasxfail", None)
    return report
