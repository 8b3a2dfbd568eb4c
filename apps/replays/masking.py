"""Keeping the secrets that this server knows out of what leaves it."""

import json

from django.conf import settings

from apps.accounts.encryption import decrypt
from apps.accounts.models import GitToken
from apps.connectors.models import Connection
from apps.contexts.models import Context
from apps.installation.keys import api_key
from apps.text.redaction import Redactor

_MASK = "[secret]"
# Local model servers take any key, and masking one such as "x" would only garble the text.
_SHORTEST = 8


def masked(text: str, conversation: Context) -> str:
    """A file that the agent read, or a message, may have held one."""
    owner = conversation.owner_id
    stored = [
        *Connection.objects.filter(user=owner).values_list("encrypted_credential", flat=True),
        *GitToken.objects.filter(user=owner).values_list("encrypted_token", flat=True),
    ]
    credentials = map(decrypt, stored)
    for secret in (api_key(), settings.SECRET_KEY, settings.EMAIL_HOST_PASSWORD, *credentials):
        if len(secret) >= _SHORTEST:
            text = text.replace(json.dumps(secret)[1:-1], _MASK).replace(secret, _MASK)
    secrets = conversation.project.secrets().values() if conversation.project else ()
    return Redactor(*secrets, mark=_MASK).text(text) if secrets else text
