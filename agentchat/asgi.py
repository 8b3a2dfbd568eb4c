"""The ASGI application that `agentchat serve` runs, once Django is set up."""

from channels.routing import ProtocolTypeRouter

from apps.web.socket.routing import sockets
from apps.workers.handler import Handler

application = ProtocolTypeRouter({"http": Handler(), "websocket": sockets})
