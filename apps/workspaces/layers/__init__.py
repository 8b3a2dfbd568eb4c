"""A layer is a private, writable view of a workspace and its HOME.

What a command writes there reaches the workspace only if the server merges it. A path in a layer
starts with `files/` or `home/`.
"""

from apps.workspaces.layers.layer import Layer, can_overlay, exist, remove_all, unfinished
from apps.workspaces.layers.merges import recover
from apps.workspaces.layers.swapping import swap_back

__all__ = ["Layer", "can_overlay", "exist", "recover", "remove_all", "swap_back", "unfinished"]
