"""Editing an earlier message, and restoring what that rewound."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from apps.contexts import access, continued
from apps.rewinds import access as rewinds
from apps.rewinds import previews, services
from apps.web.chat.updates import cursor_from
from apps.web.http import Request, done, go_to, typed


@require_http_methods(["GET", "POST"])
@never_cache
def edit(request: Request, context_id: UUID, message_id: int) -> HttpResponse:
    """If the preview no longer holds, the form comes back with a new one, and what was typed."""
    context = access.context(request.user, context_id)
    message = rewinds.message(context, message_id)
    text, kept, problem = previews.draft(context, message), message.attachments, ""
    if request.method == "POST":
        text, seen = typed(request, "text"), cursor_from(request.POST.get("revision", ""))
        kept = [path for n, path in enumerate(kept) if str(n) in request.POST.getlist("attached")]
        try:
            if "only" in request.POST:
                services.rewind(context, message, seen)
            else:
                services.edit(context, message, text, kept, seen)
            return done()
        except services.MovedOn as error:
            problem = str(error)
            context.refresh_from_db()
    values = {"context": context, "message": message, "text": text, "kept": kept}
    values |= {"preview": previews.of_rewind(context, message), "problem": problem}
    return render(request, "rewinds/edit.html", values)


@require_http_methods(["GET", "POST"])
@never_cache
def restore(request: Request, context_id: UUID, rewind_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    rewind = rewinds.rewind(context, rewind_id)
    if request.method == "POST":
        services.restore(context, rewind, cursor_from(request.POST.get("revision", "")))
        return go_to(request, context.get_absolute_url())
    values = {
        "context": context,
        "rewind": rewind,
        "said": [continued.whole(message) for message in previews.messages_in(rewind)],
        "limit": previews.MAX_MESSAGES,
        "preview": previews.of_restore(context, rewind),
    }
    return render(request, "rewinds/restore.html", values)
