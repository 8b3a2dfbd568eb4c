"""The authorization code flow, from the redirect to the provider to its checked claims.

mozilla-django-oidc keeps the state, exchanges the code, finds the key and checks the nonce. We add
what it leaves out: discovery, timeouts, and the token's issuer, audience and required expiry. Its
views are not used, as they can't say why a login failed, and any link to their callback with
`?error=` logs the user out.
"""

import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import jwt
import requests
from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest
from django.urls import reverse
from mozilla_django_oidc import utils
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from apps.errors import Refusal
from apps.sign_on.claims import Claims

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
ATTEMPT_SECONDS = 15 * 60
_DISCOVERY_SECONDS = 10 * 60
_CLOCK_SKEW_SECONDS = 60
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
Json = dict[str, Any]


class ProviderFailed(Refusal):
    status = 502

    def __init__(self, problem: str) -> None:
        super().__init__(f"The sign-on provider {problem}. Try again, or tell an administrator.")


def begin(request: HttpRequest, **kept: object) -> str:
    """Return where to send the browser. `take_attempt` gives `kept` back when it returns."""
    with _explained():
        endpoint = _discover()["authorization_endpoint"]
    state, nonce, verifier = (secrets.token_urlsafe(48) for _ in range(3))
    query = {
        "response_type": "code",
        "client_id": settings.AGENTCHAT_OIDC_CLIENT_ID,
        "scope": " ".join(dict.fromkeys(["openid", *settings.AGENTCHAT_OIDC_SCOPES])),
        "redirect_uri": _callback(request),
        "state": state,
        "nonce": nonce,
        "code_challenge": utils.generate_code_challenge(verifier, "S256"),
        "code_challenge_method": "S256",
    }
    utils.add_state_and_verifier_and_nonce_to_session(request, state, query, verifier)
    request.session["oidc_states"][state].update(kept)
    request.session.modified = True
    return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}"


def take_attempt(request: HttpRequest) -> Json:
    """Return what `begin` stored in this browser's session for the callback's state, only once."""
    if not request.GET.get("code"):
        # Some providers leave the state out of an error. Anyone can write one, so show only a code.
        error = request.GET.get("error", "")
        reason = f" ({error})" if re.fullmatch(r"[a-z_]{1,40}", error) else ""
        raise Refusal(f"The sign-on provider did not log you in{reason}.")
    attempt: Json = request.session.get("oidc_states", {}).pop(request.GET.get("state"), {})
    if not attempt or time.time() - attempt["added_on"] > ATTEMPT_SECONDS:
        raise Refusal("This sign-on is used, too old, or from another browser. Start again.")
    request.session.save()
    return attempt


def finish(request: HttpRequest, attempt: Json) -> Claims:
    """Exchange the callback's code for what the provider says about the person."""
    with _explained():
        client = _Client(metadata := _discover())
        tokens = client.exchange(request.GET["code"], attempt["code_verifier"], _callback(request))
        token = client.verify_token(tokens["id_token"], nonce=attempt["nonce"])
        user_info = token
        if metadata.get("userinfo_endpoint"):
            user_info = client.get_userinfo(tokens["access_token"], tokens["id_token"], token)
        if user_info["sub"] != token["sub"]:
            raise ProviderFailed("described someone other than the person who logged in")
        return Claims.read(token, user_info)


def _callback(request: HttpRequest) -> str:
    return request.build_absolute_uri(settings.AGENTCHAT_URL + reverse("sign_on_callback"))


def _discover() -> Json:
    """Read the provider's metadata at first use, so that the server starts while it is down."""
    issuer = settings.AGENTCHAT_OIDC_ISSUER
    url = f"{issuer}/.well-known/openid-configuration"
    if cached := cache.get(url):
        return dict(cached)
    response = requests.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    metadata: Json = response.json()
    if metadata["issuer"].rstrip("/") != issuer:
        raise ProviderFailed(f"calls itself {metadata['issuer']!r:.200}, not {issuer!r}")
    endpoints = [*(metadata[name] for name in _ENDPOINTS), metadata.get("userinfo_endpoint")]
    schemes = ("https://",) if issuer.startswith("https:") else ("https://", "http://")
    if not all(endpoint.startswith(schemes) for endpoint in endpoints if endpoint is not None):
        raise ProviderFailed("names an endpoint that is not https")
    cache.set(url, metadata, _DISCOVERY_SECONDS)
    return metadata


@contextmanager
def _explained() -> Iterator[None]:
    """Word each failure. A response's body is never quoted, as it may repeat the client secret."""
    try:
        yield
    except requests.HTTPError as error:
        assert error.response is not None
        problem = f"answered with status {error.response.status_code} at {error.response.url}"
        if "invalid_client" in error.response.text:
            problem = "does not accept this server's client id and secret"
    except (jwt.PyJWTError, SuspiciousOperation) as error:
        problem = f"sent a token that is not valid ({str(error).rstrip('.')})"
    except (ValueError, LookupError, TypeError, AttributeError):
        problem = "sent an answer that is not OpenID Connect"
    except requests.RequestException as error:
        problem = f"can't be reached ({type(error).__name__})"
    else:
        return
    logger.warning("The sign-on provider %s.", problem)
    raise ProviderFailed(problem)


class _Client(OIDCAuthenticationBackend):  # type: ignore[misc]
    """Used only as a client. Sessions name Django's own backend, which keeps inactive users out."""

    def __init__(self, metadata: Json) -> None:
        methods = metadata.get("token_endpoint_auth_methods_supported")
        self.issuer = metadata["issuer"]
        self.options = {
            "OIDC_OP_TOKEN_ENDPOINT": metadata["token_endpoint"],
            "OIDC_OP_USER_ENDPOINT": metadata.get("userinfo_endpoint"),
            "OIDC_OP_JWKS_ENDPOINT": metadata["jwks_uri"],
            "OIDC_RP_CLIENT_ID": settings.AGENTCHAT_OIDC_CLIENT_ID,
            "OIDC_RP_CLIENT_SECRET": settings.AGENTCHAT_OIDC_CLIENT_SECRET,
            "OIDC_RP_SIGN_ALGO": "RS256",  # makes it look for the key among the published ones
            "OIDC_TOKEN_USE_BASIC_AUTH": not methods or "client_secret_basic" in methods,
            "OIDC_TIMEOUT": TIMEOUT_SECONDS,
        }
        super().__init__()

    def get_settings(self, name: str, default: object = None) -> object:
        return self.options.get(name, default)

    def exchange(self, code: str, verifier: str, callback: str) -> Any:
        secret = self.OIDC_RP_CLIENT_SECRET
        if self.options["OIDC_TOKEN_USE_BASIC_AUTH"]:
            secret = quote(secret, safe="")  # RFC 6749, section 2.3.1
        client = {"client_id": self.OIDC_RP_CLIENT_ID, "client_secret": secret}
        grant = {"code": code, "code_verifier": verifier, "redirect_uri": callback}
        return self.get_token({"grant_type": "authorization_code", **client, **grant})

    def get_payload_data(self, token: str, key: jwt.PyJWK) -> Json:
        payload = jwt.decode(
            token,
            key,
            _ALGORITHMS,
            options={"require": ["exp", "iat", "sub"]},
            audience=self.OIDC_RP_CLIENT_ID,
            issuer=self.issuer,
            leeway=_CLOCK_SKEW_SECONDS,
        )
        if payload.get("azp", self.OIDC_RP_CLIENT_ID) != self.OIDC_RP_CLIENT_ID:
            raise jwt.InvalidAudienceError("It was issued to another client")
        return payload
