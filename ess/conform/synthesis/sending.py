"""Adding one command to a story."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from ess.conform import steps
from ess.conform.steps import OutcomeName, Step
from ess.conform.synthesis.happening import decide, happen
from ess.conform.synthesis.reactions import Reactions, check_is_settled
from ess.conform.synthesis.stage import Role, Stage
from ess.conform.synthesis.stand_ins import NOW, Names, term
from ess.conform.synthesis.story import Aim, Happening, Scene, Story, Stuck
from ess.conform.terms import Instance, Terms
from ess.model.access import may_invoke
from ess.model.calls import Call, row_key
from ess.model.commands import Outcome
from ess.model.data import Value
from ess.model.members import Actor
from ess.model.scopes import unwrap
from ess.model.wiring import Precondition

Values = Mapping[str, Value]


class Sender:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.model, self.reactions = stage, stage.model, Reactions(stage)

    def call(self, story: Story, aim: Aim, inputs: Values, caller: Values) -> Call:
        forced = aim.branch.name if aim.branch.condition.external is not None else None
        return Call(inputs, story.rows, caller, NOW, forced)

    def send(self, story: Story, aim: Aim, call: Call, actor: Actor | None = None) -> Story | None:
        """`None` when the evaluator does not give the answer that was aimed at."""
        role = self.stage.roles[aim.command.name]
        if story.backlog.unsettled or story.backlog.contested:
            check_is_settled(story, role.touches, to_write=True)
        if decide(role, call, story.names) is not aim.answer:
            return None
        name, outcome = aim.command.name, aim.answer
        if stray := role.stray_instance:
            cause = f"`{name}` has no field `{stray.instance}` that can hold the identity of `{stray.entity}`"
            raise Stuck(cause, "declare that field, with the identity's type")
        sending: list[Step] = []
        if call.forced is not None:
            sending += self.reactions.drained(story, name)
            sending.append(steps.ConfigureExternalOutcome(OutcomeName(name, call.forced)))
        sending.append(execute(name, (actor or role.actor), call, story.names))
        if not isinstance(outcome, Outcome):
            scene = Scene(story, aim, call, Happening(story.rows, story.names), tuple(sending))
            return replace(
                story,
                steps=(*story.steps, *sending),
                source=(*story.source, role.ref),
                last=scene,
            )
        sending.append(steps.ExpectOutcome(OutcomeName(name, outcome.name)))
        happening = happen(role, outcome, call, story.names, captures=True)
        settled = self.reactions.settle(story, happening)
        closing = (*self._capture(story, outcome, happening), *settled.waits)
        return Story(
            (*story.steps, *sending, *closing),
            (*story.source, role.ref, role.outcome_refs[outcome.name]),
            settled.happening.rows,
            settled.happening.names,
            settled.events,
            settled.backlog,
            Scene(story, aim, call, happening, tuple(sending), closing),
            story.setup,
        )

    def _capture(self, story: Story, outcome: Outcome, happening: Happening) -> tuple[Step, ...]:
        if happening.names is story.names or outcome.effect is None:
            return ()
        name, carrier = happening.names[row_key(happening.identity)], self.model.identity_event(outcome)
        if not isinstance(name, Instance) or carrier is None:
            return ()
        return (steps.CaptureInstance(name.instance, outcome.effect.entity, carrier[0], carrier[1].name),)

    def opening(self) -> Story:
        """The preconditions, which every scenario starts with."""
        story = Story()
        for precondition in self.model.preconditions:
            story = self._precondition(story, precondition, self.stage.roles[precondition.command])
        return replace(story, last=None, setup=len(story.steps))

    def _precondition(self, story: Story, stated: Precondition, role: Role) -> Story:
        actor = self.model.actors[stated.actor] if stated.actor else role.actor
        required = [
            each
            for each in role.command.input
            if each.name not in stated.input and not unwrap(self.model, each.type).optional
        ]
        inputs = self.stage.supplies.plain(required) | {
            name: each.value for name, each in stated.input.items()
        }
        caller = self.stage.supplies.plain(actor.attributes, "caller.") if actor else {}
        call = Call(inputs, story.rows, caller, NOW)
        answer = decide(role, call, story.names)
        is_granted = may_invoke(self.model, actor.name if actor else None, stated.command)
        if not is_granted or not isinstance(answer, Outcome) or answer.error is not None:
            cause = f"the precondition `{stated.command}` does not select one accepting outcome"
            raise Stuck(cause, "give it an actor and an input that the command accepts")
        sent = self.send(story, Aim(role.command, answer, answer, {}), call, actor)
        assert sent is not None
        return sent


def execute(command: str, actor: Actor | None, call: Call, names: Names) -> Step:
    return steps.ExecuteCommand(
        command, actor.name if actor else None, sent(call.caller, names) or None, sent(call.input, names)
    )


def sent(values: Values, names: Names) -> Terms:
    terms = {}
    for name, value in values.items():
        if value is not None:
            if (found := term(value, names)) is None:
                raise Stuck(
                    f"`{name}` needs an identity that no event reveals", "emit the new identity in an event"
                )
            terms[name] = found
    return terms
