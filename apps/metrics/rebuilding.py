"""The body that a model call sent, from the rows and by the code that made it."""

import json
from dataclasses import replace

from apps import llm
from apps.agent.prompt import blocks
from apps.agent.prompt.history import History
from apps.contexts.models import Message, Rewind
from apps.llm.models import Abilities
from apps.llm.request import build_body
from apps.runs.models import ModelCall


def body(call: ModelCall) -> llm.Json:
    """A call that did not record `max_tokens` and `thinking` gets neither, and not a guess."""
    options = json.loads(call.options_json or "{}")
    request = replace(
        _request(call), effort=options.get("effort", ""), is_last=options.get("is_last", False)
    )
    if appended := options.get("appended"):
        request = replace(request, messages=blocks.ending_in(request.messages, appended))
    abilities = Abilities(
        max_output=call.max_tokens or 0,
        thinks=bool(call.thinks),
        writes_updates=options.get("writes_updates", False),
    )
    rebuilt = build_body(request, abilities)
    if call.max_tokens is None:
        del rebuilt["max_tokens"]
    return rebuilt


def is_possible(call: ModelCall) -> bool:
    return bool(call.prefix_id or call.aside_json)


def _request(call: ModelCall) -> llm.Request:
    if not call.prefix:
        aside = json.loads(call.aside_json)
        return llm.Request(call.model, aside["system"], [], aside["messages"])
    history = History()
    history.extend(_messages(call))
    tools, turns = json.loads(call.prefix.tools_json), history.turns(call.prefix)
    return llm.Request(call.model, call.prefix.system, tools, turns, call.may_use_tools)


def _messages(call: ModelCall) -> list[Message]:
    """The messages that stood when the call was made, whatever has been rewound or restored."""
    rewinds = Rewind.objects.filter(context=call.context.root_id, revision__lte=call.revision)
    in_force = rewinds.exclude(restored_revision__lte=call.revision)
    rewound = {pk for ids in in_force.values_list("message_ids", flat=True) for pk in ids}
    made = Message.objects.filter(context=call.context, queued=False, revision__lte=call.revision)
    return [message for message in made.order_by("revision", "id") if message.pk not in rewound]
