"""A real OpenID Connect provider on loopback, whose answers a test can spoil."""

import threading

import flask
import jwt
import oidc_provider_mock
import requests
from werkzeug.serving import make_server


class Provider:
    """`edits` maps a path to a function that changes its JSON. `asked` has each path's form."""

    def __init__(self):
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.after_request(self._edit)
        self.edits, self.asked = {}, []
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def register(self, site):
        """Return the settings of a new client for the site at this address."""
        body = {"redirect_uris": [f"{site}/sign-on/callback/"]}
        client = requests.post(f"{self.url}/oauth2/clients", json=body).json()
        return {
            "AGENTCHAT_OIDC_ISSUER": self.url,
            "AGENTCHAT_OIDC_CLIENT_ID": client["client_id"],
            "AGENTCHAT_OIDC_CLIENT_SECRET": client["client_secret"],
        }

    def set_user(self, subject, **claims):
        requests.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def spoil_token(self, key=None, algorithm="RS256", **changes):
        """Sign ID tokens again with these claims changed. None leaves a claim out."""

        def edit(answer):
            token = answer["id_token"]
            claims = jwt.decode(token, options={"verify_signature": False}) | changes
            claims = {name: value for name, value in claims.items() if value is not None}
            own = flask.g.oidc_provider_mock_storage.jwk.get_private_key()
            header = jwt.get_unverified_header(token) | {"alg": algorithm}
            signed = jwt.encode(claims, own if key is None else key, algorithm, header)
            return answer | {"id_token": signed}

        self.edits["/oauth2/token"] = edit

    def _edit(self, response):
        self.asked.append((flask.request.path, flask.request.form.to_dict()))
        if edit := self.edits.get(flask.request.path):
            response.set_data(flask.json.dumps(edit(response.json)))
        return response
