"""The ASGI application that `agentchat serve` runs, once Django is set up."""

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

from apps.web.socket.routing import sockets

application = ProtocolTypeRouter({"http": get_asgi_application(), "websocket": sockets})
