"""Claude through Amazon Bedrock, Google Vertex AI or Microsoft Foundry, by the SDK's own clients.

Each finds its region and its credentials in the environment, as its cloud's other tools do. The
rest of agentchat goes on using Anthropic's names for models, so prices and budgets still hold.
"""

import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import anthropic

from apps.text import clean, shorten

from .cloud_settings import SECRETS, Cloud
from .errors import Complaint, ModelError, ThinkingUnsupported, UnknownModel, UnknownRoute, classify
from .service import Service
from .values import Json

_NO_SUCH_MODEL = re.compile(r"model identifier|on-demand throughput|inference profile", re.I)
# Bedrock's errors in mid-stream, by the API's names for them.
_KINDS = {
    "validationException": "invalid_request_error",
    "throttlingException": "rate_limit_error",
    "serviceUnavailableException": "overloaded_error",
}


class CloudService(Service):
    """No Anthropic key is needed, and none is ever sent."""

    def __init__(self, cloud: Cloud, read_seconds: float) -> None:
        super().__init__("", None, read_seconds, "")
        self._cloud, self._headers = cloud, {}
        self._secrets = [os.environ.get(name, "") for name in SECRETS]

    async def get(self, path: str) -> object:
        raise UnknownRoute(f"{self._cloud} has no Models API.")

    async def _post(self, path: str, body: Json, **options: Any) -> Any:
        # These clients move the model into the address, so they take the body as a dict.
        body = body | {"model": self._cloud.id_of(body["model"])}
        try:
            return await self._connect().post(path, cast_to=object, body=body, **options)
        except anthropic.APIError:
            raise
        except Exception as error:  # Each cloud's library has errors of its own for a bad set-up.
            said = self._without_secrets(shorten(" ".join(clean(str(error)).split()), 500))
            raise ModelError(
                f"{self._cloud} can't be used ({said}). Ask an administrator to check its region "
                f"and credentials, and that agentchat has its libraries for {self._cloud.name}."
            ) from None

    def _new_sdk(self, **options: Any) -> Any:
        match self._cloud.name:
            case "bedrock":
                import_module("botocore")  # Otherwise it is missed only once a reply is paid for.
                # With any middleware, this client turns AWS's event stream into server-sent events.
                return anthropic.AsyncAnthropicBedrock(middleware=[_pass_on], **options)
            case "vertex":
                return anthropic.AsyncAnthropicVertex(**options)
        return anthropic.AsyncAnthropicFoundry(**options)

    def _read(
        self, body: object, status: int | None = None, wait: float | None = None
    ) -> Complaint:
        # Vertex puts a stream's error in a list.
        said = Complaint.read(body[0] if isinstance(body, list) and body else body, status, wait)
        return replace(said, kind=_KINDS.get(said.kind, said.kind))

    def _classify(self, said: Complaint) -> ModelError:
        """Tell a fault of the set-up from one in the messages, which would be left out."""
        if said.status in (401, 403):
            advice = "Ask an administrator to check its credentials, and their access to the model."
            return ModelError(said.explain(f"{self._cloud} denied access", advice))
        if said.status == 404 or (said.status == 400 and _NO_SUCH_MODEL.search(said.message)):
            advice = "Ask an administrator to check the region and AGENTCHAT_CLOUD_MODELS."
            return UnknownModel(said.explain(f"{self._cloud} does not have this model", advice))
        if said.status == 400 and re.search(r"beta flag|anthropic.beta", said.message):
            # The only beta that is asked for is a way to show thinking.
            return ThinkingUnsupported(said.explain(f"{self._cloud} lacks a beta feature"))
        return classify(said)


async def _pass_on(request: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    return await call_next(request)
