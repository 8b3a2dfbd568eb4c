"""The Changes tab, with Undo and Redo."""

from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.changes import baseline, undoing
from apps.contexts import access
from apps.contexts.models import Context
from apps.delivery import review
from apps.errors import Missing
from apps.plans.models import Step
from apps.web import changes_tab
from apps.web.http import Request, done

PAGE_SIZE = 10


class ChoiceForm(forms.Form):
    step = forms.IntegerField(required=False, min_value=1)
    turn = forms.IntegerField(required=False, min_value=1)


@require_GET
def tab(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    page = Paginator(changes_tab.of(context), PAGE_SIZE).get_page(request.GET.get("page"))
    changes_tab.unfold(list(page))
    pending = baseline.pending(context)
    values = {
        "context": context,
        "page": page,
        "total": changes_tab.total(context, pending),
        "conflicts": review.open_conflicts(context),
        "of_others": len(pending.of_others),
        "beside": changes_tab.beside_turns(context, pending),
    }
    return render(request, "changes/tab.html", values | {"late": baseline.is_late(context)})


@require_GET
def count(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    total = changes_tab.total(context, baseline.pending(context))
    return render(request, "changes/count.html", {"total": total})


@require_GET
def files(request: Request, context_id: UUID, change_id: int) -> HttpResponse:
    """What was folded: a group's files, or the diff of one of them."""
    row = changes_tab.row(access.context(request.user, context_id), change_id)
    if name := request.GET.get("path"):
        values = {"file": changes_tab.file(row, name), "position": 1}
        return render(request, "changes/lines.html", values)
    listed = {"context": row.context, "listing": changes_tab.listing(row)}
    return render(request, "changes/listing.html", listed)


@require_POST
def undo(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    step, run_id = _chosen(request, context)
    undoing.undo(context, request.user, step=step, run_id=run_id)
    return done()


@require_POST
def redo(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    step, run_id = _chosen(request, context)
    undoing.redo(context, request.user, step=step, run_id=run_id)
    return done()


@require_POST
def restore(request: Request, context_id: UUID, change_id: int) -> HttpResponse:
    undoing.restore(access.context(request.user, context_id), request.user, change_id)
    return done()


def _chosen(request: Request, context: Context) -> tuple[Step | None, int | None]:
    """A button names its step or turn, so a stale page can't undo one that it doesn't show."""
    form = ChoiceForm(request.GET)
    if form.is_valid():
        steps, wanted = Step.objects.filter(plan__context=context), form.cleaned_data["step"]
        run = context.runs.filter(pk=form.cleaned_data["turn"]).first()
        if run and ((step := steps.filter(pk=wanted).first()) or not wanted):
            return step, run.pk
    raise Missing("There is no such step or turn in this conversation.")
