from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from apps.accounts.models import User
from apps.accounts.services import token_user


class ApiRequest(HttpRequest):
    auth: User


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return token_user(token)


class Session(SessionAuth):
    def __call__(self, request: HttpRequest) -> object:
        # Ninja checks CSRF first, which would answer 403 to a caller with no login at all.
        return super().__call__(request) if request.user.is_authenticated else None
