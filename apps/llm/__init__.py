"""The adapter for the Anthropic Messages API: a request in, a reply that is safe to send back out.

Nothing else in the project imports the SDK or knows the shape of its events and errors.
"""

from .assembler import Assembler, Listener
from .client import Client, close_shared_clients, shared_client
from .cloud_settings import Cloud
from .errors import (
    InternalError,
    ModelError,
    Overloaded,
    RequestRejected,
    RequestTooLarge,
    ThinkingRejected,
    Transient,
    UnknownModel,
    WindowExceeded,
)
from .models import EFFORTS
from .prices import KNOWN_MODELS, PRICES, Price, cost
from .reply import Reply, Stop, Usage
from .request import Request, Turn
from .values import Json, clean_json, parse_object

__all__ = [
    "EFFORTS",
    "KNOWN_MODELS",
    "PRICES",
    "Assembler",
    "Client",
    "Cloud",
    "InternalError",
    "Json",
    "Listener",
    "ModelError",
    "Overloaded",
    "Price",
    "Reply",
    "Request",
    "RequestRejected",
    "RequestTooLarge",
    "Stop",
    "ThinkingRejected",
    "Transient",
    "Turn",
    "UnknownModel",
    "Usage",
    "WindowExceeded",
    "clean_json",
    "close_shared_clients",
    "cost",
    "parse_object",
    "shared_client",
]
