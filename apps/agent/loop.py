"""The loop: read the rows, take one step, commit, and again.

Nothing that matters is only in memory, so any process can take a run up at any step.
"""

import logging
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import QuerySet

from apps import llm
from apps.agent import lifecycle, recording
from apps.agent.agent import Agent, Waiting
from apps.agent.calls import layering, out_of_scope, readiness, runner
from apps.agent.database import DatabaseAway, db
from apps.agent.model import limits, rounds
from apps.agent.plans import execute, propose, rehearse
from apps.agent.prompt import compaction
from apps.agent.store import Store
from apps.agent.world import LIVE, World
from apps.contexts import live, revisions
from apps.contexts.models import Message
from apps.plans.models import Plan
from apps.runs import leases
from apps.runs.leases import Lease, LeaseLost, StopRequested
from apps.runs.models import Ending, Outcome, Run
from apps.runs.services import calls, endings, queue
from apps.sql import Prepared

logger = logging.getLogger(__name__)

MAX_TAKEOVERS = 3


async def work(agent: Agent) -> Ending:
    """Do the most urgent thing until the model has nothing more to do, or raise Waiting."""
    store, history = agent.store, agent.history
    await readiness.before_run(agent)
    while True:
        await lifecycle.hold_if_draining()
        await store.refresh()
        agent.lease.check_not_stopped()
        has_queued = store.queued_intent is not None
        is_at_limit = store.answers >= agent.rights.profile.limit
        if agent.lease.wants_summary and not agent.parent:
            await compaction.on_request(agent)
        elif await out_of_scope.are_unsettled(agent):
            await out_of_scope.settle(agent)
        elif store.open_calls:
            await runner.run(agent, runner.next_batch(store.open_calls))
        elif store.is_asking:
            raise Waiting
        elif store.rehearsal_id:
            await rehearse.carry_out(agent, store.rehearsal_id)
        elif store.running_plan_id:
            await execute.carry_out(agent, store.running_plan_id)
        elif not has_queued and history.wants_plan():
            await propose.on_request(agent)
        elif not has_queued and not history.wants_reply():
            return Ending(Outcome.COMPLETED)
        elif is_at_limit and store.queued_intent != Message.Intent.PLAN:
            return limits.reached(agent)
        elif has_queued:
            await db(store.place_queued_messages)
        elif ending := await rounds.take(agent):
            return ending


async def advance(run_id: int, world: World = LIVE) -> None:
    """Carry a run to its end, or to a question, unless someone else is doing so."""
    await lifecycle.hold_if_draining()
    agent = None
    try:
        # Listening begins before the rows are read, so that no Stop can fall between the two.
        next_nudge = await lifecycle.listen(live.run_group(run_id))
        if not (claimed := await db(_claim, run_id, world)):
            return
        run, store = claimed
        agent = Agent(store, world, world.checkpoints(store.lease, store.context), work)
        ending = await _ending(run, agent, next_nudge)
        await agent.checkpoints.close()
        if ending:
            await layering.end_run(agent)
            await db(_finish, agent.lease, ending)
            logger.info("run %s: %s", run_id, ending.outcome)
        else:
            await db(queue.park, agent.lease)
    except LeaseLost:
        logger.info("run %s: taken over or deleted", run_id)
        if agent:
            await db(agent.lease.settle_after_loss)
    except DatabaseAway:
        logger.warning("run %s: the database is away, so its lease is left to run out", run_id)


def _claim(run_id: int, world: World) -> tuple[Run, Store] | None:
    """Take the lease and load the run's rows, unless someone else holds it."""
    with revisions.in_turn(), transaction.atomic():
        if not (claimed := leases.claim(run_id)):
            return None
        run, lease = claimed
        try:
            (store := Store(lease, world)).load()
            recording.note_facts(store, world)
        except (LeaseLost, DatabaseError):
            raise
        except Exception:
            _finish(lease, _fault(run))
            return None
    return run, store


def _finish(lease: Lease, ending: Ending) -> None:
    with lease.changing() as revision:
        if has_plans := _any_plan(lease.context_id):
            execute.interrupt(lease)
            rehearse.give_up(lease)
            # Redraw the plan's card: its report lists effects that were asked for after it.
            Plan.objects.filter(run=lease.run_id).update(revision=revision)
        endings.finish(lease, ending)
        # Execute may have been pressed just as the run was ending.
        if has_plans and execute.running_plans(lease).exists():
            queue.wake_or_start(lease.context_id)


@Prepared
def _any_plan(context_id: UUID) -> QuerySet[Plan, tuple[UUID]]:
    return Plan.objects.filter(context=context_id).values_list("pk")[:1]


async def _ending(run: Run, agent: Agent, next_nudge: lifecycle.NextHint) -> Ending | None:
    """Run the loop, and return how the run ends, or None if it has to wait for a person."""
    try:
        await layering.begin_run(agent)
        if run.takeovers:
            await db(calls.recover, agent.lease)
        if run.stalls > MAX_TAKEOVERS:
            times = run.takeovers
            return Ending(Outcome.FAILED, f"The server went down {times} times in this run.")
        return await lifecycle.work_until_stopped(agent, next_nudge)
    except Waiting:
        return None
    except StopRequested:
        return endings.STOPPED
    except llm.ModelError as error:
        return Ending(Outcome.FAILED, str(error))
    except (LeaseLost, DatabaseAway):
        raise
    except Exception:
        return _fault(run)


def _fault(run: Run) -> Ending:
    logger.exception("run %s crashed", run.pk)
    return Ending(
        Outcome.FAILED, f"agentchat hit a fault. The server's log has it, as run {run.pk}."
    )
