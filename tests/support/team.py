"""What administrators set for a user, and what a reviewer does."""

from django.contrib.auth.models import Group

from apps.accounts.models import ReviewRule, User


def require_review(person):
    group = Group.objects.create(name="Interns")
    ReviewRule.objects.create(group=group)
    person.user.groups.add(group)


def limit(person, **limits):
    User.objects.filter(pk=person.user.pk).update(**limits)


def ask(plan, reviewer, **terms):
    response = plan.post("reviewers", username=reviewer.user.username, **terms)
    assert response.status_code == 201, response.content
    return response.json()


def act(reviewer, plan, action, **body):
    return reviewer.call("POST", f"{plan.path}/{action}", body)


def get_approved(plan, reviewer, **terms):
    ask(plan, reviewer, **terms)
    assert act(reviewer, plan, "approve").status_code == 200
