"""`propose_correction`: a step asks for another check or scope, and waits for the answer.

The loop comes back to the call after each answer: the owner's, and then the reviewers', if any.
"""

from apps.agent import gate
from apps.agent.agent import Agent, Waiting
from apps.agent.prompt import prompts
from apps.contexts.models import Json
from apps.errors import Refusal
from apps.plans import validation
from apps.plans.models import Correction, Plan, Step
from apps.plans.placeholders import marks
from apps.plans.services import corrections
from apps.runs.models import Question, ToolCall
from apps.runs.services import calls, questions
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.conversation import Option
from apps.tools.correcting import PROPOSE_CORRECTION
from apps.tools.planning import Proposal

Status = ToolCall.Status


def on_call(agent: Agent, call: ToolCall) -> None:
    assert agent.step, "only a step has this tool"
    writes = agent.step.spec.writes
    try:
        with agent.lease.changing() as revision:
            if correction := agent.step.corrections.filter(call=call).first():
                _go_on(agent, call, correction, revision)
            else:
                _propose(agent, call, agent.step)
    except Refusal as refusal:
        calls.finish(agent.lease, call, Status.FAILED, str(refusal))
    if agent.step.spec.writes != writes:
        raise Waiting  # the step is taken up again once no running step may write the same files


def _propose(agent: Agent, call: ToolCall, step: Step) -> None:
    given, rights = PROPOSE_CORRECTION.parse(call.arguments), agent.rights
    if rights.needs_review and not Plan.objects.approved().filter(pk=step.plan_id).exists():
        raise Refusal(prompts.text("needs_review"))
    if given.check and (problem := rights.bar(EXECUTE_COMMAND, planned=True)):
        raise Refusal(f"No check can run. {problem}")
    wanted = given.model_dump(exclude={"reason"}, exclude_none=True)
    if marks.MARK.search(str(wanted)):
        raise Refusal("A correction can't have a placeholder. Give the value itself.")
    correction = corrections.propose(step, call, given.reason, _coerced(agent, step, wanted))
    accept = "Accept, and ask for a review" if rights.needs_review else "Accept"
    title = f"Correct this step’s {correction.subject}?"
    labels = {Question.ALLOW: accept, Question.DENY: "Decline"}
    _ask(agent, call, Question.About.CORRECTION, title, given.reason, labels)


def _coerced(agent: Agent, step: Step, wanted: Json) -> Json:
    """Write the globs as they would be written in a plan."""
    proposal = Proposal(goal=step.plan.goal, steps=[step.spec.model_copy(update=wanted)])
    (spec,) = validation.coerced(proposal, {}, agent.context.workspace.root).steps
    return spec.model_dump(include=set(wanted))


def _go_on(agent: Agent, call: ToolCall, correction: Correction, revision: int) -> None:
    card = call.questions.latest("card_id")
    if card.answer != Question.ALLOW:
        corrections.set_status(correction, Correction.Status.DECLINED, revision)
        text = gate.with_reason(prompts.text("correction_declined"), card)
        calls.close(call, revision, Status.DENIED, text)
    elif agent.rights.needs_review and card.about != Question.About.REVIEW:
        corrections.ask_reviewers(correction, revision)
        title, labels = "Do the plan’s reviewers approve it?", {Question.DENY: "Withdraw"}
        _ask(agent, call, Question.About.REVIEW, title, "", labels)
    else:
        corrections.apply(correction, revision)
        calls.close(call, revision, Status.DONE, prompts.text("correction_accepted"))


def _ask(
    agent: Agent, call: ToolCall, about: str, title: str, reason: str, labels: dict[str, str]
) -> None:
    options = [Option(value=value, label=label) for value, label in labels.items()]
    form = questions.approval(title, reason).model_copy(update={"options": options})
    questions.ask(agent.lease, agent.context, form, call, kind=Question.Kind.APPROVE, about=about)
