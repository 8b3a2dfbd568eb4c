"""A conversation's downloads."""

from io import BytesIO
from uuid import UUID

from django.http import HttpRequest, StreamingHttpResponse
from django.urls import path
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from apps.accounts.models import User
from apps.contexts import access, downloads
from apps.contexts.models import Context
from apps.replays import exporting, record, transcripts


class Request(HttpRequest):
    user: User


@require_GET
def export(request: Request, context_id: UUID) -> StreamingHttpResponse:
    context = access.context(request.user, context_id)
    return _download(context, "json", record.dump(exporting.export(context)))


@require_GET
def transcript(request: Request, context_id: UUID) -> StreamingHttpResponse:
    context = access.context(request.user, context_id)
    text = transcripts.markdown(str(context), transcripts.of(context))
    return _download(context, "md", exporting.masked(text, context))


def _download(context: Context, suffix: str, text: str) -> StreamingHttpResponse:
    name = slugify(context.title, allow_unicode=True)[:60] or "conversation"
    return downloads.response(BytesIO(text.encode()), f"{name}.{suffix}")


urlpatterns = [
    path("export.json", export, name="export_context"),
    path("transcript.md", transcript, name="export_transcript"),
]
