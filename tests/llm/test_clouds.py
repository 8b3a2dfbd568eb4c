"""Claude through each cloud's own client in the SDK."""

import json
import os
import re
from functools import cache

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from agentchat.environment import Environment
from apps.llm import Cloud, cloud_settings
from apps.runs.models import ModelCall
from tests.support import Call, Reply
from tests.support.clouds import front

pytestmark = pytest.mark.slow
SECRET = "made-up-secret-0123456789"
ARN = "arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc"


@cache
def private_key():
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain).decode()


@pytest.fixture
def cloud(request, runner, model, settings, monkeypatch, tmp_path):
    for name in cloud_settings.VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with front(model) as site:
        url = f"http://{site.host}"
        account = {
            "type": "service_account",
            "client_email": "a@shop.test",
            "token_uri": f"{url}/token",
        }
        (tmp_path / "google.json").write_text(json.dumps(account | {"private_key": private_key()}))
        variables = {
            "no_proxy": "127.0.0.1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": "AKIAMADEUP",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "ANTHROPIC_BEDROCK_BASE_URL": url,
            "CLOUD_ML_REGION": "eu",
            "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
            "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "google.json"),
            "ANTHROPIC_VERTEX_BASE_URL": f"{url}/v1",
            "ANTHROPIC_FOUNDRY_API_KEY": SECRET,
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{url}/anthropic/",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings.AGENTCHAT_CLOUD = request.param
        # Clients are shared by their settings, and each test has a new address.
        settings.ANTHROPIC_BASE_URL = f"{url}/never-used"
        yield site


@pytest.mark.parametrize(
    ("cloud", "model_id", "header", "login"),
    [
        ("bedrock", "global.anthropic.claude-sonnet-5-6", "Authorization", "AWS4-HMAC-SHA256 "),
        ("vertex", "claude-sonnet-5-6", "Authorization", "Bearer from-google"),
        ("foundry", "claude-sonnet-5-6", "x-api-key", SECRET),
    ],
    indirect=["cloud"],
)
def test_a_tool_round_is_answered_and_priced(
    cloud, model_id, header, login, owner, model, settings
):
    model.say(Reply(Call("read_file", path="a.txt")), Reply("It says één."))
    chat = owner.chat({"a.txt": "één".encode()})

    assert chat.ask("Read a.txt.")["outcome"] == "completed"

    assert (chat.shown(), cloud.ids) == (["It says één."], [model_id] * 2)
    assert all(call.cost_usd for call in ModelCall.objects.all())
    for _, headers, _ in cloud.requests:
        assert headers[header].startswith(login) and settings.ANTHROPIC_API_KEY not in str(headers)


@pytest.mark.parametrize("cloud", ["bedrock"], indirect=True)
def test_bedrock_gets_what_was_signed_and_is_retried_after_a_fault(cloud, owner, settings):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    settings.AGENTCHAT_CLOUD_MODELS = {"claude-sonnet-5-6": ARN}
    cloud.faults.append("throttlingException")

    assert owner.chat().ask("Hello.")["outcome"] == "completed"

    assert cloud.ids == [ARN, ARN]
    path, headers, data = cloud.requests[-1]
    names, signature = re.search(
        r"Headers=(\S+), Signature=(\w+)", headers["Authorization"]
    ).groups()
    seen = AWSRequest(
        "POST", f"http://{cloud.host}{path}", {n: headers[n] for n in names.split(";")}, data
    )
    seen.context["timestamp"] = headers["X-Amz-Date"]
    aws = SigV4Auth(Credentials("AKIAMADEUP", SECRET), "bedrock", "eu-west-1")
    assert aws.signature(aws.string_to_sign(seen, aws.canonical_request(seen)), seen) == signature


@pytest.mark.parametrize(
    ("cloud", "status", "body", "remedy"),
    [
        ("bedrock", 403, {"message": f"The token {SECRET} is invalid."}, "check its credentials"),
        ("bedrock", 400, {"message": "The provided model identifier is invalid."}, "_CLOUD_MODELS"),
        ("vertex", 404, [{"error": {"message": "Publisher Model was not found."}}], "Publisher"),
        ("foundry", 404, {"error": {"code": "DeploymentNotFound"}}, "_CLOUD_MODELS"),
    ],
    indirect=["cloud"],
)
def test_a_fault_of_the_set_up_has_its_remedy_and_drops_no_message(
    cloud, status, body, remedy, owner, model
):
    cloud.refusals.append((status, body))
    chat = owner.chat()

    assert chat.ask("The first question.")["outcome"] == "failed"

    assert remedy in chat.notices()[-1] and SECRET not in chat.notices()[-1]
    chat.ask("Again.")
    assert "The first question." in model.requests[-1].text


@pytest.mark.parametrize("cloud", ["vertex"], indirect=True)
def test_a_missing_setting_is_named(cloud, owner, monkeypatch):
    monkeypatch.delenv("CLOUD_ML_REGION")

    (chat := owner.chat()).ask("Hello.")

    assert re.match("Google Vertex AI can't be used .*CLOUD_ML_REGION", chat.notices()[-1])


def test_an_operators_ids_replace_the_global_ones():
    regional = Cloud("bedrock", (("*", "eu.anthropic.*"), ("claude-a", "mine")))

    assert [*map(regional.id_of, ["claude-a", "claude-b", ARN])] == [
        "mine",
        "eu.anthropic.claude-b",
        ARN,
    ]
    assert Cloud("bedrock", (("claude-a", "mine"),)).id_of("claude-b") == "claude-b"


def test_a_clouds_variables_work_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_text("AWS_REGION=eu-west-1\nANTHROPIC_API_KEY=private\n")

    Environment().add_file(tmp_path / ".env")

    assert os.environ.get("AWS_REGION") == "eu-west-1" and "ANTHROPIC_API_KEY" not in os.environ
