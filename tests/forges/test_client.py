import socket
import time

import pytest

from apps.forges import client
from apps.forges.client import ForgeError, RateLimited
from tests.support.forges import TOKEN, GitLabMock

HOURLY = {"X-RateLimit-Remaining": "4000", "X-RateLimit-Reset": "9" * 10}


def failure(mock, *answers):
    mock.next_answers += answers
    with pytest.raises(ForgeError) as raised, mock.connect() as forge:
        forge.repository()
    return raised.value


@pytest.mark.parametrize(
    ("status", "headers", "body", "minutes"),
    [
        (429, {"Retry-After": "120"}, b"Retry later", 2),
        (403, HOURLY, {"message": "You have exceeded a secondary rate limit."}, 1),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9" * 30}, {}, 60),
    ],
)
def test_a_rate_limit_says_how_long_to_wait(mock, status, headers, body, minutes):
    error = failure(mock, (status, headers, body))

    assert isinstance(error, RateLimited)
    assert str(error).endswith(f"Try again in {minutes} min.")
    assert len(mock.seen) == 1


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((500, {}, {"message": f"No {TOKEN}\0"}), "has a fault: “No [token]�”."),
        ((200, {}, b"<html>Log in</html>"), "did not answer with JSON."),
        ((200, {}, ["a list"]), "did not answer as GitHub does."),
        ((200, {}, b" " * (client.MAX_BYTES + 1)), "sent more than 8 MB."),
    ],
    ids=["fault", "html", "shape", "size"],
)
def test_a_useless_answer_is_named(github, answer, said):
    assert str(failure(github, answer)) == f"{github.host} {said}"


def test_an_error_nested_too_deeply_is_no_crash(github):
    assert failure(github, (500, {}, b"[" * 1200 + b"]" * 1200)).status == 502


def test_the_token_follows_a_redirect_only_within_the_api(github, tmp_path):
    (tmp_path / "other").mkdir()
    with GitLabMock(tmp_path / "other") as other:
        for place in (f"https://{other.host}{github.root}", "/login", "/api/v3/../../login"):
            assert "does not follow" in str(failure(github, (307, {"Location": place}, {})))
    assert (other.seen, len(github.seen)) == ([], 3)

    github.next_answers.append((301, {"Location": github.root}, {}))
    with github.connect() as forge:
        assert forge.repository().default_branch == "main"


def test_a_list_without_end_is_cut_off(github):
    endless = (200, {"Link": '<next>; rel="next"'}, [1])
    github.next_answers = [endless] * 30

    with pytest.raises(ForgeError, match="over 20 pages"), github.connect() as forge:
        list(forge.client.each("/list"))


def test_an_unknown_certificate_is_refused_before_the_token_is_sent(github, monkeypatch):
    monkeypatch.delenv("GIT_SSL_CAINFO")
    assert "CERTIFICATE_VERIFY_FAILED" in str(failure(github))
    assert github.seen == []

    monkeypatch.setenv("SSL_CERT_FILE", str(github.certificate))
    with github.connect() as forge:
        assert forge.has_branch("main")


def test_calls_go_through_the_servers_proxy_and_do_not_wait_for_ever(github, monkeypatch):
    monkeypatch.setattr(client, "TOTAL_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        began = time.monotonic()

        assert "did not answer in time" in str(failure(github))

        assert time.monotonic() - began < 5
        with silent.accept()[0] as connection:
            asked = connection.recv(4096).decode()
    assert asked.startswith(f"CONNECT {github.host} ")
    assert TOKEN not in asked
