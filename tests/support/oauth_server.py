"""The mcp package's own authorization server, with a consent page and rotating refresh tokens.

POST /control changes `state` and returns it, with the events so far.
"""

import secrets
import time

import anyio
from mcp.server.auth import provider as auth
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.routing import Route

CONSENT = """<!doctype html><title>Sign in</title><link rel="icon" href="data:,">
<form method="post"><label>Name <input name="name"></label>
<button name="allow" value="yes">Allow</button><button>Deny</button></form>"""


class Authority:
    def __init__(self, origin):
        self.origin = origin
        self.clients, self.asked, self.codes = {}, {}, {}
        self.reset()

    def reset(self):
        # `answers` replaces the answer at a path with [status, JSON].
        self.state = {"access": {}, "refresh": {}, "events": [], "answers": {}}

    async def control(self, request):
        changes = await request.json()
        if changes.pop("reset", False):
            self.reset()
        if client := changes.pop("client", None):
            await self.register_client(OAuthClientInformationFull(**client))
        self.state |= changes
        return JSONResponse(self.state)

    async def consent(self, request):
        if request.method == "GET":
            return HTMLResponse(CONSENT)
        form, answer = await request.form(), {"error": "access_denied"}
        client, params = self.asked[request.query_params["id"]]
        if form.get("allow"):
            answer = {"code": secrets.token_hex(16)}
            self.codes[answer["code"]] = auth.AuthorizationCode(
                **params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []},
                **answer,
                client_id=client.client_id,
                expires_at=time.time() + 60,
                subject=form["name"],
            )
        back = auth.construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)
        return RedirectResponse(back, 303)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        key = secrets.token_hex(8)
        self.asked[key] = client, params
        return f"{self.origin}/consent?id={key}"

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue("signed in", authorization_code)

    async def load_refresh_token(self, client, refresh_token):
        if grant := self.state["refresh"].pop(refresh_token, None):
            return auth.RefreshToken(token=refresh_token, **grant)
        self.state["events"].append("refused a refresh")
        return None

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        await anyio.sleep(0.2)  # long enough for refreshes to overlap
        return self._issue("refreshed", refresh_token)

    async def load_access_token(self, token):
        grant = self.state["access"].get(token)
        return grant and auth.AccessToken(token=token, **grant)

    async def revoke_token(self, token):
        self.state["events"].append(f"revoked {token.subject}")
        for kind in ("access", "refresh"):
            grants = self.state[kind].items()
            self.state[kind] = {key: g for key, g in grants if g["subject"] != token.subject}

    def _issue(self, event, source):
        """A token ends with its user's initial, which the tool "about" reports."""
        grant = source.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access, refresh = (secrets.token_hex(16) + source.subject[0] for _ in range(2))
        self.state["access"][access] = self.state["refresh"][refresh] = grant
        self.state["events"].append(f"{event} {source.subject}")
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


def protect(server, origin):
    authority = Authority(origin)
    app = server.streamable_http_app(
        auth=AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=True,
            required_scopes=["notes"],
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        ),
        auth_server_provider=authority,
        token_verifier=auth.ProviderTokenVerifier(authority),
        custom_starlette_routes=[
            Route("/control", authority.control, methods=["POST"]),
            Route("/consent", authority.consent, methods=["GET", "POST"]),
        ],
    )

    async def answer(scope, receive, send):
        if replaced := authority.state["answers"].get(scope.get("path")):
            return await JSONResponse(replaced[1], replaced[0])(scope, receive, send)
        if scope["type"] == "http" and dict(scope["headers"]).get(b"mcp-name") == b"notes.add":
            token = dict(scope["headers"]).get(b"authorization", b"").decode().split()[-1]
            authority.state["events"].append(
                "added" if token in authority.state["access"] else "401"
            )
        return await app(scope, receive, send)

    return answer
