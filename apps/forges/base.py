"""The shape of a forge, and of its answers. Their text is cut to size and safe to store."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, NamedTuple
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, Field

from apps.forges.client import Answer, Client, NotFound
from apps.text import clean, shorten

LINE_CHARACTERS = 500
TEXT_CHARACTERS = 4000
CODE_LINES = 4

Line = Annotated[
    str, BeforeValidator(lambda text: clean(" ".join((text or "").split()))[:LINE_CHARACTERS])
]
Text = Annotated[
    str, BeforeValidator(lambda text: shorten(clean(text or "").rstrip(), TEXT_CHARACTERS))
]
CheckState = Literal["pending", "passed", "failed", "skipped"]


class Repository(BaseModel):
    default_branch: Line
    takes_requests: bool
    """False if it is archived, or has pull requests turned off."""
    may_write: bool
    """Whether the token's user may. The token itself can have fewer rights."""


class Request(BaseModel):
    number: int = Field(gt=0, lt=2**31)
    title: Line
    state: Literal["open", "draft", "merged", "closed"]
    base: Line
    commit: str = Field(pattern="^[0-9a-f]{0,64}$")


class NewRequest(NamedTuple):
    title: str
    body: str
    branch: str
    base: str
    draft: bool


class Check(BaseModel):
    key: Line
    """A new run of the same check has a new key."""
    name: Line
    state: CheckState
    text: Text = ""
    url: Line = ""


class Comment(BaseModel):
    key: Line
    author: Line
    text: Text
    path: Line = ""
    line: int | None = None
    on_old_side: bool = False
    """The line is one that the request removes, and has its number from before."""
    code: Text = ""
    """The lines of the diff that end at the commented one."""


class Forge(ABC):
    """One repository on a forge."""

    name: ClassVar[str]
    needs: ClassVar[str]
    """The rights that a token must have, in the forge's own words."""
    probe: ClassVar[str]
    """A path in the API whose answer, even with no token, shows that this forge is there."""
    page: ClassVar[str]
    """What comes between a repository's URL and a request's number."""
    branches: ClassVar[str] = "/branches/"
    """What comes between a repository's path in the API and a branch's name."""

    def __init__(self, client: Client, path: str) -> None:
        self.client, self.root = client, self.root_of(path)

    @staticmethod
    @abstractmethod
    def api(host: str, path: str) -> str:
        """Return the API's address for the repository at https://host/path."""

    @staticmethod
    @abstractmethod
    def root_of(path: str) -> str:
        """Return the repository's path in the API."""

    @staticmethod
    @abstractmethod
    def recognises(answer: Answer) -> bool: ...

    @abstractmethod
    def repository(self) -> Repository: ...

    @abstractmethod
    def find(self, branch: str) -> Request | None:
        """Return the open request from this branch. One from a fork's branch doesn't count."""

    @abstractmethod
    def create(self, new: NewRequest) -> Request: ...

    @abstractmethod
    def request(self, number: int) -> Request: ...

    @abstractmethod
    def checks(self, request: Request) -> Iterator[Check]:
        """Yield the latest run of each check on the request's last commit."""

    @abstractmethod
    def comments(self, request: Request) -> Iterator[Comment]:
        """Yield what people wrote, but for reviews that they have not submitted yet.

        A dismissed review counts, since a later verdict or a push dismisses one unasked.
        """

    def has_branch(self, name: str) -> bool:
        try:
            found = self.client.get(f"{self.root}{self.branches}{quote(name, safe='')}")
        except NotFound:
            return False
        # A branch's former name redirects to it, but no request can go there.
        return bool(found["name"] == name)


def end_of_hunk(hunk: str | None) -> str:
    return "\n".join((hunk or "").splitlines()[-CODE_LINES:])
