"""Set-up: the rows that a command needs, and the commands that make them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ess.conform.synthesis.solving import Solver
from ess.conform.synthesis.stage import Role
from ess.conform.synthesis.story import Aim, Move, Story, Stuck
from ess.logic import Path
from ess.model.commands import Act, Increment, Marker, Origin, Outcome, Read, RowByIdentity, RowCount
from ess.model.data import Value, fingerprint, with_value
from ess.model.members import STATE
from ess.model.precedence import Answer
from ess.model.scopes import fields_scope, find, unwrap
from ess.model.types import ListOf
from ess.semantics import value_at

FULL_EFFORT = 2
"""How deep a search for set-up may nest: one for a command, and one for the commands of its set-up."""
_DETOURS = (0, 8, 40)
"""By effort: how many other arrangements of the rows are tried."""
_REPEATS = (0, 4, 32)


class Held(NamedTuple):
    """A story, and the row that it is about."""

    story: Story
    entity: str = ""
    identity: Value = None


class Arranger:
    """With `links`, a row that names another is made after that one; without, it gets a made-up identity."""

    def __init__(self, solver: Solver, opening: Story, *, links: bool) -> None:
        self.solver, self.stage, self.model, self.opening = solver, solver.stage, solver.model, opening
        self.links = self.stage.links if links else {}
        self._making: list[str] = []

    def attempt(self, held: Held, move: Move, answer: Answer, effort: int) -> Story | None:
        """Send the command to the held row, after such further set-up as `effort` allows."""
        role = self.stage.roles[move.command.name]
        if role.is_closed:
            cause = f"a network serves `{move.command.name}` and no actor holds it, so nobody can send it"
            raise Stuck(cause, "grant it to an actor")
        if not move.outcome.condition.understood:
            raise Stuck(
                f"the condition of `{move}` is not modelled", "write it with the keys that `ess` models"
            )
        held = self._with_related_rows(held, role, move.outcome, effort)
        found = self._with_fresh_rows(held, role, move.outcome, answer)
        if found is None and effort:
            found = self._with_rows_apart(held, role, move.outcome, answer)
        if found is None and effort and (role.related or any(each.subject for each in role.conditions)):
            detours = (held._replace(story=story) for story in self._detours(held, role, effort))
            found = next(
                filter(None, (self._quietly(each, role, move.outcome, answer) for each in detours)), None
            )
        return found

    def optional(self, held: Held, move: Move, effort: int) -> Story | None:
        try:
            return self.attempt(held, move, move.outcome, effort)
        except Stuck:
            return None

    def creators(self, entity: str) -> list[Move]:
        return [
            move
            for move in self.stage.effects.get(entity, ())
            if move.outcome.effect and move.outcome.effect.act is Act.CREATES
        ]

    def _quietly(self, held: Held, role: Role, branch: Outcome, answer: Answer) -> Story | None:
        try:
            return self._with_fresh_rows(held, role, branch, answer)
        except Stuck:
            return None

    def _with_fresh_rows(self, held: Held, role: Role, branch: Outcome, answer: Answer) -> Story | None:
        """With the related rows that there are or, where earlier steps have used one up, a new one."""
        if found := self._direct(held, role, branch, answer):
            return found
        rivals = (guard for each in role.order.rivals(branch) for guard in each.condition.related)
        tested = [guard.entity for guard in rivals if isinstance(guard, RowByIdentity) and guard.predicate]
        changed = [entity for entity in dict.fromkeys(tested) if _was_changed(held.story, entity)]
        stories = (story for entity in changed for story in self._with_another(held.story, entity, 0))
        return next(
            filter(None, (self._direct(held._replace(story=each), role, branch, answer) for each in stories)),
            None,
        )

    def _with_rows_apart(self, held: Held, role: Role, branch: Outcome, answer: Answer) -> Story | None:
        """Inputs that name rows of one entity share a row. Here each gets its own, for guards that differ."""
        entities = list(self._needs(role, branch).values())
        if len(set(entities)) == len(entities):
            return None
        story = held.story
        for entity in (name for at, name in enumerate(entities) if name in entities[:at]):
            story = next(self._with_another(story, entity, 0), story)
        return self._direct(held._replace(story=story), role, branch, answer, apart=True)

    def _direct(
        self, held: Held, role: Role, branch: Outcome, answer: Answer, *, apart: bool = False
    ) -> Story | None:
        story, inputs = held.story, role.plain_input
        wired = self._wiring(held, role, branch, apart)
        for path, entity in role.identifiers.items():
            if path not in wired and story.rows.get(entity):
                inputs = self._made_up(story, inputs, path, entity)
        for path, identity in wired.items():
            inputs = with_value(inputs, path, identity)
        return self.solver.extended(
            story, Aim(role.command, branch, answer, wired), inputs, role.plain_caller
        )

    def _made_up(self, story: Story, inputs: dict[str, Value], path: Path, name: str) -> dict[str, Value]:
        entity, start = self.model.entities[name], value_at(inputs, path)
        if isinstance(start, list):
            return inputs
        taken = [row[entity.identity.name] for row in story.rows[name].values()]
        return with_value(inputs, path, self.stage.supplies.unused(entity, start, ".".join(path), taken))

    def _wiring(self, held: Held, role: Role, branch: Outcome, apart: bool) -> dict[Path, Value]:
        wired: dict[Path, Value] = {}
        taken = [held[1:]]
        for path, name in self._needs(role, branch).items():
            identities = (
                row[self.model.entities[name].identity.name] for row in held.story.addressable(name)
            )
            other = next((each for each in identities if (name, each) not in taken), None)
            taken += [(name, other)] if apart else []
            place = find(self.model, fields_scope(role.command.input), path)
            shape = None if isinstance(place, int) else unwrap(self.model, place.type)
            if other is not None:
                wired[path] = [other] if shape and isinstance(shape.shape, ListOf) else other
            elif shape and shape.optional:
                wired[path] = None
        for guard in branch.condition.related:
            if (
                isinstance(guard, RowByIdentity)
                and guard.predicate is None
                and value_at(role.plain_input, guard.via.path) == []
            ):
                entity = self.model.entities[guard.entity]
                wired[guard.via.path] = [self.stage.supplies.valid(entity.identity.type, "missing")]
        if held.entity:
            wired[self._subject_path(held, role, branch)] = held.identity
        return wired

    def _subject_path(self, held: Held, role: Role, branch: Outcome) -> Path:
        effect = branch.effect if branch.effect and branch.effect.addresses_row else role.order.subject
        if effect is not None and branch.condition.marker is not Marker.EXISTING_INSTANCE:
            return (effect.instance,)
        return next(path for path, entity in reversed(role.identifiers.items()) if entity == held.entity)

    def _needs(self, role: Role, branch: Outcome) -> dict[Path, str]:
        """The inputs that are to name some other stored row, with its entity."""
        if not role.vias and not self.links:
            return {}
        missing = [
            each.via
            for each in branch.condition.related
            if isinstance(each, RowByIdentity) and each.predicate is None
        ]
        needs = {
            via.path: entity
            for via, entity in role.vias.items()
            if via.origin is Origin.INPUT and via not in missing
        }
        if branch.effect is not None:
            for field, entity in self.links.get(branch.effect.entity, {}).items():
                source = branch.sets.get(field)
                if isinstance(source, Read) and source.origin is Origin.INPUT and source not in missing:
                    needs.setdefault(source.path, entity)
        return needs

    def _with_related_rows(self, held: Held, role: Role, branch: Outcome, effort: int) -> Held:
        for name in self._needs(role, branch).values():
            story = held.story
            if len(list(islice(story.addressable(name), 2))) <= (name == held.entity):
                held = held._replace(story=next(self._with_another(story, name, max(effort - 1, 0)), story))
        return held

    def _with_another(self, story: Story, entity: str, effort: int) -> Iterator[Story]:
        """For each way of creating one."""
        for move in () if entity in self._making else self.creators(entity):
            self._making.append(entity)
            try:
                made = self.optional(Held(story), move, effort)
            finally:
                self._making.pop()
            if made is not None:
                yield made

    def _detours(self, held: Held, role: Role, effort: int) -> Iterator[Story]:
        """Other arrangements of the rows that the guards read: one step repeated, then the nearest of all."""
        entities = list(
            dict.fromkeys([*([held.entity] if held.entity else []), *(each.entity for each in role.related)])
        )
        seen = {fingerprint(held.story.rows)}
        queue, budget = deque([held.story]), _DETOURS[effort]
        while queue and budget > 0:
            story = queue.popleft()
            for target, move in self._steps(story, held, role, entities):
                repeats = _useful_repeats(role, move, _REPEATS[effort]) if story is held.story else 1
                for number, then in enumerate(islice(self._repeated(target, move, effort - 1), repeats)):
                    if (mark := fingerprint(then.rows)) in seen or (
                        held.entity and then.row(*held[1:]) is None
                    ):
                        break
                    seen.add(mark)
                    queue += [then] if number == 0 else []
                    yield then
                budget -= 1

    def _steps(
        self, story: Story, held: Held, role: Role, entities: Iterable[str]
    ) -> Iterator[tuple[Held, Move]]:
        for name in entities:
            entity = self.model.entities[name]
            is_related = any(each.entity == name for each in role.related)
            rows = {fingerprint(row): row for row in islice(story.addressable(name), 2 * is_related)}
            if name == held.entity and (subject := story.row(name, held.identity)):
                rows[fingerprint(subject)] = subject
            for move in self.stage.effects.get(name, ()):
                effect = move.outcome.effect
                assert effect is not None
                if effect.act is Act.CREATES and is_related:
                    yield Held(story), move
                elif effect.act not in (Act.CREATES, Act.PRESERVES):
                    for row in rows.values():
                        if (
                            not effect.transition
                            or row[STATE] in entity.transitions[effect.transition].sources
                        ):
                            yield Held(story, name, row[entity.identity.name]), move

    def _repeated(self, held: Held, move: Move, effort: int) -> Iterator[Story]:
        while story := self.optional(held, move, effort):
            yield story
            held = held._replace(story=story)


def _useful_repeats(role: Role, move: Move, most: int) -> int:
    """How often doing it again may get a guard somewhere that doing it once does not."""
    effect = move.outcome.effect
    if effect is not None and effect.act is Act.CREATES:
        counts = [
            each.count for each in role.related if isinstance(each, RowCount) and each.entity == effect.entity
        ]
        return min(max(counts, default=0) + 1, most)
    return most if any(isinstance(source, Increment) for source in move.outcome.sets.values()) else 1


def _was_changed(story: Story, entity: str) -> bool:
    effects = (scene.aim.branch.effect for scene in story.scenes())
    return entity in story.backlog.rewritten or any(
        each is not None and each.entity == entity and each.addresses_row for each in effects
    )
