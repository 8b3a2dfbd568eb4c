"""Push: making the conversation's branch in the source, or adding to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db.models import Q
from django.utils.text import slugify

from apps.accounts.models import User
from apps.audit import trail, unconfirmed
from apps.changes import baseline, following, sources
from apps.changes.baseline import Pending
from apps.changes.following import Followed
from apps.changes.models import Baseline, Change, deltas_of, paths_of
from apps.contexts import quota
from apps.contexts.models import Context, Upload
from apps.delivery import branches, review, targets
from apps.delivery.models import Push
from apps.errors import Refusal, Stale, TooLarge
from apps.plans.models import Plan
from apps.text import clean, listing
from apps.workspaces import snapshots
from apps.workspaces.branching import agent_git, commits
from apps.workspaces.branching.commits import Commit, Goal
from apps.workspaces.branching.mirror import Author, Mirror
from apps.workspaces.branching.places import Folder, NoAnswer, Overtaken, Place, Remote, branch_name
from apps.workspaces.snapshots import Delta

MAX_MESSAGE = 10_000


class NothingNew(Stale):
    """The branch has all of the conversation's work already."""


@dataclass(frozen=True)
class Draft:
    """A push that is ready to be committed and sent."""

    mirror: Mirror
    head: str
    pending: Pending
    tips: list[tuple[Place, str]]
    """Where it goes, and the branch's commit there now."""
    onto: str
    """The branch and the base together."""
    goal: Goal
    commits: list[Commit]
    """The agent's."""
    rest: list[Delta]
    """What those leave for one more commit."""

    @property
    def is_new(self) -> bool:
        """Whether the branch lacks something even without those commits."""
        return any(tip and tip != self.onto for _, tip in self.tips)


def push(
    user: User,
    context: Context,
    *,
    branch: str = "",
    message: str = "",
    tree: str | None = None,
    squash: bool = False,
    remote: bool | None = None,
) -> Push:
    """Bring the branch up to the workspace. `remote` sends a folder's branch to its remote too."""
    branch, message = branch_name(branch or suggested_branch(context)), _typed_message(message)
    with drafted(user, context, branch, tree=tree, squash=squash, remote=remote) as draft:
        mirror, message = draft.mirror, message or suggested_message(context, draft.rest)
        made = commits.write(
            mirror, draft.onto, draft.commits, draft.goal.tree, message, author(user)
        )
        tip = made[-1] if made else draft.onto
        if not (behind := [(place, old) for place, old in draft.tips if old != tip]):
            raise NothingNew(f"The branch {branch} has all of these changes already.")
        if not any(old for _, old in draft.tips) and mirror.contains(["--all"], tip):
            only = " that git would store: they are in submodules, or only to line ends"
            raise Refusal(f"There are no changes to take out{only * bool(draft.pending.deltas)}.")
        mirror.mark_as_pushed(made)
        row = context.pushes.create(
            branch=branch,
            commit=tip,
            head=draft.head,
            url=next((place.url for place, _ in draft.tips if isinstance(place, Remote)), ""),
            left_out=draft.goal.left_out,
            paths="\n".join(paths_of(draft.pending.deltas)),
            arrived=False,
        )
        subject = f"{tip} to {branch} of {' and '.join(str(place) for place, _ in behind)}"
        try:
            with unconfirmed.if_cut_off(trail.Action.PUSHED, context, subject):
                _send(row, behind)
        except NoAnswer:
            unconfirmed.record(trail.Action.PUSHED, context, subject, row.paths)
            raise
    if not row.left_out:
        baseline.note_taken_out(context, draft.pending.tree)
    quota.record(context.pk, quota.size(context.workspace))
    return row


@contextmanager
def drafted(
    user: User,
    context: Context,
    branch: str,
    *,
    tree: str | None = None,
    squash: bool = False,
    remote: bool | None = None,
) -> Iterator[Draft]:
    """Check and prepare a push. Nothing is sent, and nobody else can push until the block ends."""
    source = check_pushable(context)
    places = _places(user, context, source, branch, remote)
    with following.opened(context, source) as followed:
        mirror, row = followed.mirror, Baseline.objects.get(context=context)
        review.check(context, pending := baseline.as_followed(context), tree, pending.deltas)
        _check_base(source, followed)
        if marked := agent_git.conflicted(mirror):
            raise Stale(
                f"The agent's git has left conflicts in {clean(listing(marked))}. "
                "Have the agent resolve them first."
            )
        tips = [(place, branches.fetch(context, place, branch)) for place in places]
        pushes = (
            list(context.pushes.arrived().filter(branch=branch)) if any(t for _, t in tips) else []
        )
        ours = [commit for each in pushes if (commit := mirror.commit_at(each.commit))]
        for place, tip in tips:
            if not mirror.contains([*ours, followed.head, *followed.start.merged], tip):
                raise Overtaken(branch)
            place.check(branch)
        applied = snapshots.loads(row.applied_json) if isinstance(source, Folder) else None
        goal = commits.goal(mirror, followed.base, pending.deltas, applied)
        parents = [*(tip for _, tip in tips), *ours[:1], *followed.base.commits]
        message = f"Merge {base_branch(context) or 'the source'} into {branch}"
        onto = mirror.join(parents, message, author(user), prefer=goal.tree)
        own = [] if squash else _agents_commits(context, followed, pushes, onto, goal)
        versions = {path: version for each in own for path, version in each.versions.items()}
        rest = mirror.between(mirror.changed(mirror.tree_of(onto), versions), goal.tree)
        yield Draft(mirror, followed.head, pending, tips, onto, goal, own, rest)


def check_pushable(context: Context) -> Place:
    if not (source := sources.repository(context)):
        raise Refusal(
            "This conversation did not start from a git URL or from the top of a repository, "
            "so it has no remote and no branch. Download a patch instead."
        )
    return source


def _places(
    user: User, context: Context, source: Place, branch: str, remote: bool | None
) -> list[Place]:
    """Return where the push goes. The remote is first, as it is the likelier to refuse."""
    if isinstance(source, Remote):
        return [source]
    if remote is None:
        remote = len(branches.places_of(context, source, branch)) > 1
    if not remote:
        targets.check_repository(user, context, source.repository)
        return [source]
    if not (url := sources.remote_url(context)):
        raise Refusal(f"{source} has no remote on an allowed git host.")
    places: list[Place] = [sources.remote(context, url)]
    with suppress(Refusal):
        targets.check_repository(user, context, source.repository)
        places.append(source)
    return places


def _check_base(source: Place, followed: Followed) -> None:
    start = followed.start
    if isinstance(source, Folder) and followed.source_tip and not start.commit:
        raise Stale(
            "The commit that this folder was copied at is not known. Update from the source."
        )
    # A push would otherwise publish the dropped commits again.
    if not followed.mirror.contains(["--all"], start.commit):
        raise Stale(
            f"{source} no longer has the commit that this conversation builds on. "
            "Update from the source, and push again."
        )


def _agents_commits(
    context: Context, followed: Followed, pushes: list[Push], onto: str, goal: Goal
) -> list[Commit]:
    changes = Change.objects.filter(run__context=context)
    gone = Q(status=Change.Status.UNDONE) | Q(stray__in=Change.NOT_MADE) | ~Q(rewound_by=None)
    gone |= ~Q(revert_of="")
    edits = deltas_of(changes.filter(run__is_edit=True))
    start, mirror = followed.start, followed.mirror
    uploaded = Upload.objects.filter(context=context).values_list("path", flat=True)
    # A commit may hold the person's own work, which they have since changed in their folder.
    uncommitted = json.loads(Baseline.objects.get(context=context).uncommitted_json)
    # What an earlier branch has delivered to the source is not for this one to repeat.
    earlier = context.pushes.arrived().exclude(pk__in=[each.pk for each in pushes])
    landed = [each for each in earlier if mirror.has_landed(each.commit, onto)]
    pushed = [mirror.commit_at(each.head) for each in (*pushes, *landed) if each.head]
    return commits.of_agent(
        mirror,
        followed.head,
        [start.first_commit, start.commit, *start.merged, *pushed],
        onto,
        goal,
        taken_back={delta.path for delta in deltas_of(changes.filter(gone))},
        edited={*(delta.path for delta in edits), *uploaded, *uncommitted},
    )


def _send(row: Push, behind: list[tuple[Place, str]]) -> None:
    """The row is stored first. So if the answer is lost, the branch is still known to be ours."""
    reached: list[Place] = []
    try:
        for place, old in behind:
            place.send(row.branch, row.commit, old)
            reached.append(place)
    except Refusal as refusal:
        if reached:
            raise Refusal(
                f"The branch is on {reached[0]}, but not in the folder. {refusal} Push again."
            ) from refusal
        raise
    finally:
        if reached:
            branches.confirm(row, reached)


def author(user: User) -> Author:
    unknown = user.username if "@" in user.username else f"{user.username}@agentchat.invalid"
    return Author(user.display_name, user.email or unknown)


def base_branch(context: Context) -> str:
    """Return the source's branch, or "" if it had none checked out."""
    if context.is_clone:
        return context.cloned_branch
    return Baseline.objects.filter(context=context).values_list("branch", flat=True).first() or ""


def suggested_branch(context: Context) -> str:
    if last := branches.last_push(context):
        return last.branch
    return f"agentchat/{slugify(context.title)[:40].strip('-') or context.pk.hex[:8]}"


def suggested_message(context: Context, deltas: list[Delta]) -> str:
    """Return the goal of the plan that has completed since the last push, or name the files."""
    plans = context.plans.filter(status=Plan.Status.COMPLETED)
    if last := branches.last_push(context):
        plans = plans.filter(started_at__gt=last.created_at)
    if plan := plans.order_by("started_at").last():
        return " ".join(plan.goal.split())
    verbs = {"Add" if not d.before else "Update" if d.after else "Remove" for d in deltas}
    names = [clean(PurePosixPath(delta.path).name) for delta in deltas]
    return f"{verbs.pop() if len(verbs) == 1 else 'Update'} {listing(names, 3)}"


def _typed_message(typed: str) -> str:
    if len(typed) > MAX_MESSAGE:
        raise TooLarge(
            f"A commit message can have {MAX_MESSAGE:,} characters; this one has {len(typed):,}."
        )
    return "\n".join(map(str.rstrip, clean(typed).replace("\r\n", "\n").strip().split("\n")))
