"""Refusals whose text is fit to show to a user or to the model."""

from apps import errors


class WorkspaceError(errors.Refusal):
    """The request can't be carried out; the text names the cause and what to do instead."""


class Missing(WorkspaceError, errors.Missing):
    """No such file or folder."""


class TooLarge(WorkspaceError, errors.TooLarge):
    """Past a size limit."""


class Exists(WorkspaceError):
    """A file is already there, and replacing it was not asked for."""
