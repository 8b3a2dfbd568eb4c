"""Finding a user's conversations by their words."""

import json
import re
import unicodedata

from django.db.models import Exists, OuterRef, Q, TextField
from django.db.models.functions import Cast

from apps.contexts.models import Context, ContextQuerySet, Message
from apps.text import clean

MAX_QUERY = 200
MAX_QUERY_WORDS = 10


def matching(user_id: int, query: str) -> ContextQuerySet:
    """Return the conversations whose title, shown text or attachments' names have each word."""
    found = Context.objects.owned_by(user_id)
    for word in clean(query)[:MAX_QUERY].split()[:MAX_QUERY_WORDS]:
        # SQLite's LIKE folds only ASCII. Its regular expressions fold the rest, but are slower.
        lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
        in_name = ~Q(names="[]") & Q(names__iregex=_in_json(word))
        said = Message.objects.alias(names=Cast("attachments", TextField())).filter(
            Q(**{f"text__{lookup}": value}) | in_name,
            context=OuterRef("pk"),
            type=Message.Type.TEXT,
            rewound_by=None,
        )
        found = found.filter(Q(**{f"title__{lookup}": value}) | Exists(said))
    return found


def _in_json(word: str) -> str:
    """Return a pattern for a word in a file's name. SQLite stores JSON with its accents escaped."""

    def either(character: str) -> str:
        cases = (character.lower(), character.upper())
        forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
        spellings = forms | {json.dumps(form)[1:-1] for form in forms}
        return f"({'|'.join(map(re.escape, sorted(spellings)))})"

    return "".join(map(either, word))
