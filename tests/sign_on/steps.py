import html
from urllib.parse import urlsplit

import requests
from django.contrib import auth

SITE = "http://localhost:8000"


def authorize(provider, url, subject="ada-1", **claims):
    """Log in at the provider, and return the callback that it sends the browser to."""
    provider.set_user(subject, **{"email": "ada@example.com", "email_verified": True} | claims)
    answer = requests.post(url, {"sub": subject}, allow_redirects=False)
    back = answer.headers["Location"]
    return urlsplit(back)._replace(scheme="", netloc="").geturl()


def sign_on(provider, client, subject="ada-1", next="", **claims):
    url = client.get("/sign-on/", {"next": next})["Location"]
    return client.get(authorize(provider, url, subject, **claims))


def link(provider, client, subject="ada-1", **claims):
    url = client.post("/sign-on/link/").context["url"]
    return client.get(authorize(provider, url, subject, **claims))


def refusal(response, status=403):
    """The text of the page, which must have left the visitor logged out."""
    assert response.status_code == status
    assert auth.SESSION_KEY not in response.client.session
    return html.unescape(response.text)
