"""What the composer offers after `@` and `/`."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from apps.agent.plans import from_template
from apps.contexts import access
from apps.saved_plans import access as templates
from apps.saved_plans import shipped
from apps.saved_plans.models import Template
from apps.web.forms import TemplateChoiceForm, cleaned
from apps.web.http import Request, done
from apps.workspaces.completion import MAX_OFFERS, Paths


@require_GET
@never_cache
def offer_paths(request: Request, context_id: UUID) -> HttpResponse:
    workspace = access.context(request.user, context_id).workspace
    visit = request.GET.get("visit", "")[:64]
    paths = Paths.during(workspace.base, visit) if visit else Paths(workspace)
    found = paths.matching(request.GET.get("q", ""))
    return render(request, "chat/offered_paths.html", {"paths": found})


@require_GET
@never_cache
def offer_templates(request: Request, context_id: UUID) -> HttpResponse:
    access.context(request.user, context_id)
    typed = request.GET.get("q", "").casefold()

    def rank(template: Template) -> tuple[bool, bool, str]:
        name = template.name.casefold()
        return not name.startswith(typed), template.owner_id != request.user.pk, name

    # SQLite folds the case of ASCII only, so the names are compared here.
    visible = [*templates.stored(request.user).defer("proposal_json"), *shipped.by_id().values()]
    found = sorted((each for each in visible if typed in each.name.casefold()), key=rank)
    return render(request, "chat/offered_templates.html", {"templates": found[:MAX_OFFERS]})


@require_POST
def use_template(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    chosen = cleaned(TemplateChoiceForm(request.POST))["template"]
    from_template.use(context, templates.template(request.user, chosen))
    return done()
