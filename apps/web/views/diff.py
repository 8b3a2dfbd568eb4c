"""The page of a conversation's whole change, and what its owner does there."""

from typing import get_args
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_GET, require_POST

from apps.changes import baseline, reverting
from apps.contexts import access
from apps.delivery import review
from apps.errors import Missing, Refusal
from apps.runs.services import requests
from apps.text import clean
from apps.web.diff_page import comments, comparison, files, lines
from apps.web.http import Request, done, typed


class LinesForm(forms.Form):
    path = forms.CharField(strip=False)
    old = forms.RegexField("^[0-9a-f]{40}$", required=False)
    new = forms.RegexField("^[0-9a-f]{40}$", required=False)
    start = forms.IntegerField(required=False, min_value=0)
    stop = forms.IntegerField(required=False, min_value=0)
    show = forms.ChoiceField(required=False, choices=[(s, s) for s in get_args(comparison.Show)])


@require_GET
@never_cache
@ensure_csrf_cookie
def page(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    pending = baseline.pending(context)
    values = {
        "context": context,
        "overview": files.Overview(context, pending),
        "tree": pending.tree,
        "version": files.version(pending),
        "conflicts": review.open_conflicts(context),
        "late": baseline.is_late(context),
    }
    return render(request, "diff/page.html", values)


@require_GET
def part(request: Request, context_id: UUID) -> HttpResponse:
    """Some rows of one file, with placeholders for the rest."""
    context = access.context(request.user, context_id)
    if not (form := LinesForm(request.GET)).is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Refusal(f"These lines can't be shown. {name}: {problems[0]}")
    asked = form.cleaned_data
    compared = comparison.compare(context.workspace, asked["old"], asked["new"])
    if not (span := range(len(compared.rows))[asked["start"] : asked["stop"]]):
        raise Missing("This file has no such lines.")
    now, later = compared.parts(span, show := asked["show"] or "changes")
    drawn = lines.draw(compared, now, asked["path"].rpartition("/")[2])
    values = {"drawn": drawn, "later": later, "show": show, "step": comparison.MORE_LINES}
    return render(request, "diff/part.html", values)


@require_GET
@never_cache
def version(request: Request, context_id: UUID) -> HttpResponse:
    """What the page would show now. The files are not read if `revision` is still the latest."""
    context = access.context(request.user, context_id)
    if request.GET.get("revision") == str(context.revision):
        return done()
    current = files.version(baseline.pending(context))
    return JsonResponse({"revision": context.revision, "version": current})


@require_POST
def revert(request: Request, context_id: UUID) -> HttpResponse:
    context, path = access.context(request.user, context_id), clean(typed(request, "path"))
    reverted = reverting.revert(context, request.user, path, request.POST.get("tree", ""))
    messages.success(request, f"Reverted {path}.", extra_tags=str(reverted.run_id))
    return done()


@require_POST
def send(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    key = clean(request.POST.get("client_key", ""))[:64]
    if not requests.already_sent(context, key):
        found = comments.parse(request.POST.get("comments", ""))
        text = comments.message(context, found, typed(request, "note"))
        requests.send(context, text, client_key=key)
    return done()
