"""Filling an empty workspace from a local folder or a git host. A failure leaves it empty."""

from apps.workspaces.sources.folder import copy_folder
from apps.workspaces.sources.remote import clone

__all__ = ["clone", "copy_folder"]
