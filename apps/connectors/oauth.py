"""The adapter to the MCP SDK's OAuth client. It runs on the providers' event loop.

The SDK does discovery, registration, PKCE, refresh and revocation. It files tokens under the
server's exact URL, and follows a redirect only within an origin. It refuses a discovered address
that holds a login, is plain http, or is a private IP address of another kind than the provider's.
"""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress

import anyio
import httpx2
from django.conf import settings
from mcp.client import oauth as sdk

from apps.connectors import grants, transports
from apps.connectors.targets import CONNECT_AGAIN, Target, Unreachable
from apps.errors import Refusal

_NOT_BEGUN_HERE = "has no such sign-in from this browser, or it has expired. Press Connect again"
# For the reasons whose own message is written for a programmer.
_REASONS = {
    "access_denied": "was not connected, because access was denied at its sign-in page",
    "unknown_state": _NOT_BEGUN_HERE,
    "wrong_session": _NOT_BEGUN_HERE,
    "expired": _NOT_BEGUN_HERE,
    "insecure_server_url": "can use OAuth only if its address and agentchat’s own are https",
    "metadata_not_found": "doesn’t say how to sign in with OAuth. Ask an administrator to check it",
    "issuer_not_listed": "doesn’t use the issuer that an administrator entered for it",
    "resource_mismatch": "publishes OAuth metadata that is for another address",
    "insufficient_scope": "needs more scopes than you granted. An administrator can add them",
}


async def start(target: Target, browser: str, redirect_uri: str) -> str:
    """Return the address at which the user signs in."""
    with _explained(target):
        auth = _auth(target)
        return (await auth.start_authorization(session_id=browser, redirect_uri=redirect_uri)).url


async def finish(target: Target, browser: str, callback_url: str) -> None:
    """Exchange the callback's code for tokens, if this user began the sign-in in this browser."""
    with _explained(target):
        result = await _auth(target).finish_authorization(callback_url, session_id=browser)
    if result.repeated:
        raise Refusal("This sign-in has already been used.")


async def revoke(target: Target, store: sdk.OAuthStore | None = None) -> bool:
    """Delete the tokens. Return False if some may still be valid at the server."""
    with suppress(Unreachable), _explained(target):
        auth = _auth(target, store)
        had_tokens = await auth.get_tokens() is not None
        return await auth.delete_tokens() or not had_tokens
    return False


class Login(httpx2.Auth):
    """Sends the user's token, and reports each new one so that it can be taken out of results.

    The SDK refreshes a token that expires soon or is refused. It sends a request again only after
    the server has refused its token, and so has done nothing with it.
    """

    def __init__(self, target: Target, on_secrets: Callable[..., None]) -> None:
        self._auth, self._on_secrets = _auth(target), on_secrets
        self._header = ""

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        try:
            async with aclosing(self._auth.async_auth_flow(request)) as flow:
                with suppress(StopAsyncIteration):
                    attempt = await anext(flow)
                    while True:
                        await self._note(attempt.headers.get("Authorization", ""))
                        attempt = await flow.asend((yield attempt))
        except sdk.OAuthError as error:
            # A GET resumes a stream, whose call the server may have carried out.
            failure = transports.NotAuthorized if request.method == "POST" else transports.BadStatus
            raise failure(_cause(error)) from None

    async def _note(self, header: str) -> None:
        if not header:  # The SDK would go on with no login.
            raise sdk.AuthorizationRequiredError
        if header != self._header:
            tokens = await self._auth.get_tokens()
            refresh_token = tokens.refresh_token if tokens else None
            self._on_secrets(header.removeprefix("Bearer "), refresh_token or "")
            self._header = header


def _auth(target: Target, store: sdk.OAuthStore | None = None) -> sdk.UserAuth:
    assert target.oauth
    own, client = target.oauth, None
    if own.client_id:
        client = sdk.RegisteredClient(
            issuer=own.issuer, client_id=own.client_id, client_secret=own.client_secret or None
        )
    server = sdk.ServerSettings(client=client, scopes=own.scopes.split() or None)
    app = sdk.OAuthApp(
        "agentchat",
        store=store or grants.Store(target.provider_id, target.user_id),
        server_settings={target.url: server},
    )
    return app.auth(target.url, user_id=str(target.user_id))


@contextmanager
def _explained(target: Target) -> Iterator[None]:
    seconds = settings.AGENTCHAT_PROVIDER_SECONDS
    try:
        with anyio.fail_after(seconds):
            yield
    except TimeoutError:
        raise Unreachable(f"{target.name} gave no answer in {seconds} s.") from None
    except sdk.OAuthError as error:
        raise Unreachable(f"{target.name} {_cause(error)}.") from None


def _cause(error: sdk.OAuthError) -> str:
    """Leave out the server's `error_description`, which may quote a token."""
    # Any further sentence is advice on calling the SDK.
    detail = str(error).split(". ")[0]
    match error:
        case _ if error.reason in _REASONS:
            return _REASONS[error.reason]
        case sdk.AuthorizationRequiredError():
            return CONNECT_AGAIN
        case sdk.PreRegistrationRequiredError():
            return (
                f"needs a client ID. An administrator must register one with the issuer "
                f"{error.issuer} for the redirect URI {error.redirect_uri} and enter it in Admin"
            )
        case sdk.OAuthUnavailableError():
            return f"can’t check your sign-in at the moment. {detail}. Try again later"
    return f"could not sign you in. {detail}"
