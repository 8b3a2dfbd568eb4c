import os
import subprocess
import sys

import pytest

from apps.forges import hosts
from apps.forges.client import ForgeError


@pytest.mark.parametrize(
    ("url", "api", "link"),
    [
        ("https://GitHub.com/a/b.git", "https://api.github.com", "https://github.com/a/b/pull/3"),
        ("https://co.ghe.com/a/b", "https://api.co.ghe.com", "https://co.ghe.com/a/b/pull/3"),
        ("https://gitlab.com/a/b/c/", "https://gitlab.com/api/v4", "/a/b/c/-/merge_requests/3"),
        ("https://codeberg.org/a/b", "https://codeberg.org/api/v1", "/a/b/pulls/3"),
        ("https://own.test/git/a/b", "https://own.test/git/api/v1", "/git/a/b/pulls/3"),
    ],
)
def test_a_known_or_configured_host_is_not_asked(url, api, link):
    remote = hosts.locate(url, {"own.test": "gitea"})

    assert hosts.KINDS[remote.kind].api(remote.host, remote.path) == api
    assert remote.link(3).endswith(link)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("https://bitbucket.org/a/b", "on Bitbucket"),
        ("https://github.com/a", "no repository"),
        ("https://github.com/a/%2e%2e/user", "no repository"),
    ],
)
def test_what_can_have_no_request_is_refused(url, said):
    with pytest.raises(hosts.Unsupported, match=said):
        hosts.locate(url, {})


def test_another_host_is_asked_without_the_token(mock):
    assert hosts.locate(mock.url, {}).kind == mock.kind
    assert {authorization for _, authorization in mock.seen} == {None}


def test_a_host_that_is_down_is_not_taken_for_an_unknown_one(github):
    github.next_answers = [(503, {}, b""), *[(404, {}, b"")] * 3]

    with pytest.raises(ForgeError, match="not available"):
        hosts.locate(github.url, {})
    with pytest.raises(hosts.Unsupported, match="AGENTCHAT_FORGES"):
        hosts.locate(github.url, {})


@pytest.mark.slow
def test_the_setting_takes_only_allowed_hosts_and_known_kinds(tmp_path):
    def read(value):
        code = "from agentchat import settings; print(settings.AGENTCHAT_FORGES)"
        given = {"AGENTCHAT_GIT_HOSTS": "own.test:8443", "AGENTCHAT_DATA_DIR": str(tmp_path)}
        env = os.environ | given | {"AGENTCHAT_FORGES": value}
        return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)

    assert read("Own.test:8443 = GitLab").stdout == "{'own.test:8443': 'gitlab'}\n"
    assert "must list host=kind" in read("own.test:8443=bitbucket").stderr
