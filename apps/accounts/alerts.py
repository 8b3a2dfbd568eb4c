"""Word to a user's open pages, in every process, that their inbox or their login has changed."""

from functools import partial

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string


def on_commit(*user_ids: int) -> None:
    for user_id in set(user_ids):
        transaction.on_commit(partial(import_string(settings.AGENTCHAT_ALERT), user_id))
