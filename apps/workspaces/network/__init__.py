"""The hosts that commands may reach, and the proxy that enforces that list."""

from apps.workspaces.network.hosts import Policy
from apps.workspaces.network.proxy import Proxy

__all__ = ["Policy", "Proxy"]
