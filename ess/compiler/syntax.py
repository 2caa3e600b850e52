"""What a specification file may hold. These classes read the files, and `ess schema` is derived from them.

An attribute is a key, less any trailing underscore. One without a default is needed to make sense of the
rest; one marked `expected` is required too, but the declaration is still known without it.
"""

# The tables on the classes are never changed.
# ruff: noqa: RUF012

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, dataclass_transform

from attrs import frozen

from ess.compiler.diagnostics import Code, Hint
from ess.compiler.nodes import Node, Steps

# Each names its definition in the schema.
Data = Annotated[Any, "data"]
Predicate = Annotated[Any, "predicate"]
Source = Annotated[Any, "source"]
Emitted = Annotated[Any, "emitted"]
States = Annotated[Any, "states"]
Ranking = Annotated[Any, "ranking"]
Variants = Annotated[Any, "variants"]
OnFailure = Annotated[Any, "on_failure"]
Measure = Annotated[Any, "measure"]
Mapped = Annotated[Any, "mapped"]
Version = Annotated[Any, "version"]
Names = tuple[str, ...]
UndeclaredFields = Literal["ignored", "refused"]


@frozen
class Oddity:
    """Something that was not read."""

    steps: Steps
    node: Node
    code: Code
    message: str
    hint: Hint = None
    below: Steps = ()
    """The way on from `steps` to the fault itself."""


# Plain classes, since having attrs make these forty would take a twentieth of a small run.
@dataclass_transform(kw_only_default=True)
class Record:
    since: ClassVar[Mapping[str, int]] = {}
    """The format that brought each later key."""
    newest_key: ClassVar[int] = 1
    instead: ClassVar[Mapping[str, str]] = {}
    """For a key that people reach for and the language lacks, or that they leave out: what to write."""
    expected: ClassVar[Names] = ()
    bare_key: ClassVar[str | None] = None
    """The key that bare text stands for."""
    synonyms: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls) -> None:
        cls.newest_key = max(cls.since.values(), default=1)

    def __init__(self, **values: Any) -> None:
        self.__dict__ = values


class Holder(Record):
    """A record that keeps whatever was not read at or below it."""

    node: Node
    oddities: tuple[Oddity, ...]


class Naming(Record):
    """What something is called on the wire, for people and in generated code."""

    wire: str | None = None
    display: str | None = None
    summary: str | None = None
    code: str | None = None


class Variant(Naming):
    """A variant of an enum, or a state: a name, or a name with its spellings."""

    bare_key = "name"
    name: str
    attributes: Mapping[str, Data] | None = None


class Field(Naming):
    """A named, typed value."""

    expected = ("type",)
    since = {"presence": 15, "example": 11, "aggregate": 10, "expr": 27, "field": 28}
    instead = {
        **dict.fromkeys(
            ("required", "optional", "nullable"), "a field is required unless its type is `Optional<T>`"
        ),
        **dict.fromkeys(
            ("min", "max", "minimum", "maximum", "min_length", "max_length"),
            "give the field a newtype with `invariants`, such as `value >= 1` or `value.count <= 40`",
        ),
        "pattern": "there are no patterns; a newtype has `alphabet`, `prefix` and `invariants`",
        "default": "make the input `Optional`, and store it with `{input: x, else: <literal>}`",
        "unique": "refuse a repeat with `when_related: {entity: E, where: f == input.f, exists: true}`",
        "description": "write `summary`",
    }
    name: str
    type: str | None = None
    naming: Naming | None = None
    presence: Literal["null_when_absent", "omitted_when_absent", "omitted_or_null"] | None = None


class Input(Field):
    """One input of a command."""

    example: Data = None


class ClockOrigin(Record):
    """A clock that may have produced a time value."""

    role: str
    offset: str | None = None


class ClockReading(Record):
    """Which clock and formatter produced a time value."""

    bare_key = "encoding"
    encoding: str
    origins: tuple[ClockOrigin, ...] = ()


class Type(Holder):
    """A named type."""

    expected = ("kind",)
    since = {
        "reading": 3,
        "alphabet": 11,
        "prefix": 15,
        "attributes": 23,
        "undeclared_fields": 24,
        "shorthand": 27,
        "ordered": 36,
    }
    instead = {"pattern": Field.instead["pattern"], "values": "write `variants`"}
    name: str
    kind: Literal["newtype", "struct", "enum", "union"] | None = None
    of: str | None = None
    alphabet: str | None = None
    prefix: str | None = None
    fields: tuple[Field, ...] | None = None
    invariants: tuple[Predicate, ...] = ()
    variants: Variants = None
    tag: str | None = None
    attributes: tuple[Field, ...] = ()
    ordered: bool | None = None
    shorthand: str | None = None
    undeclared_fields: UndeclaredFields | None = None
    reading: ClockReading | None = None
    naming: Naming | None = None


class Transition(Record):
    """A move between states."""

    since = {"summary": 33}
    name: str
    from_: Names
    to: str
    summary: str | None = None


class Lifecycle(Record):
    """An entity's states, and the moves between them."""

    initial: str
    states: tuple[Variant, ...]
    terminal: Names = ()
    transitions: tuple[Transition, ...] = ()


class Relation(Record):
    """An entity that this one owns or refers to."""

    name: str
    kind: Literal["owns", "references"]
    target: str
    cardinality: Literal["one", "many"]
    via: str


class Entity(Holder):
    """Something stored, with an identity and a lifecycle."""

    since = {"provided": 33}
    instead = {
        "unique": Field.instead["unique"],
        "states": "states go under `lifecycle`",
        "lifecycle": "without states, write `lifecycle: {initial: Live, states: [Live], terminal: [Live]}`",
    }
    name: str
    identity: Field
    lifecycle: Lifecycle
    fields: tuple[Field, ...] = ()
    invariants: tuple[Predicate, ...] = ()
    relations: tuple[Relation, ...] = ()
    provided: bool = False
    naming: Naming | None = None


class SubjectGuard(Record):
    """A test of the stored row that the command addresses."""

    since = {"predicate": 9}
    field: str | None = None
    equals: str | None = None
    predicate: Predicate = None


class RowGuard(Record):
    """A test of other rows: the one that `via` identifies, or those of `entity` that satisfy `where`."""

    since = {"entity": 22, "all": 28}
    via: str | None = None
    exists: bool | None = None
    predicate: Predicate = None
    entity: str | None = None
    where: Predicate = None
    count: Mapping[str, int] | None = None
    forall: Predicate = None


class RelatedGuard(RowGuard):
    """One test of other rows, or `all` of several."""

    all: tuple[RowGuard, ...] = ()


class Instances(Record):
    """Every row that satisfies `where`."""

    where: Predicate


class Each(Record):
    """The items of an input list, each of which names a row."""

    since = {"where": 27, "repeated": 35}
    in_: str
    as_: str
    where: Predicate = None
    repeated: Literal["last_wins"] | None = None


class Affected(Record):
    """Further rows that an outcome changes: those that satisfy `where`, or those that `each` names."""

    since = {"moves": 22, "deletes": 23, "each": 23}
    instead = {"creates": "an entry with `each` creates the rows that a list names; else use a binding"}
    entity: str
    where: Predicate = None
    each: Each | None = None
    instance: str | None = None
    moves: str | None = None
    deletes: str | None = None
    sets: Mapping[str, Source] | None = None


class EmittedForEach(Record):
    """An event that is published once for each row that `instances` changed."""

    event: str
    each: Literal["changed"]
    when_state: States = None


class Outcome(Holder):
    """One way in which a command can end: a condition, an effect and a result."""

    since = {
        "when_subject_state": 3,
        "when_state_changes": 4,
        "when_subject": 6,
        "preserves": 6,
        "replays": 7,
        **dict.fromkeys(("unknown_instance", "into", "deletes", "accepts"), 15),
        **dict.fromkeys(("existing_instance", "input_absent", "instances", "affects"), 16),
        "returns": 17,
        "when_related": 18,
        "one_time_response": 21,
        "compensates": 22,
        "before_row": 25,
    }
    instead = {
        **dict.fromkeys(("status", "http"), "routes and statuses go in the HTTP binding file"),
        **dict.fromkeys(("else", "otherwise", "default"), "the outcome without a condition is the default"),
        "unless": "write `when: {not: ...}`",
        "response": "declare `response` on the command, and write `returns: true` here",
    }
    name: str
    when: Predicate = None
    when_subject_state: States = None
    when_state_changes: bool | None = None
    when_subject: SubjectGuard | None = None
    when_related: RelatedGuard | None = None
    external: str | None = None
    before_row: bool = False
    wrong_state: bool = False
    unknown_instance: bool = False
    existing_instance: bool = False
    input_absent: bool = False
    refuses: bool = True
    creates: str | None = None
    moves: str | None = None
    updates: str | None = None
    preserves: str | None = None
    deletes: str | None = None
    instance: str | None = None
    instances: Instances | None = None
    into: str | None = None
    sets: Mapping[str, Source] | None = None
    affects: tuple[Affected, ...] = ()
    compensates: bool = False
    emits: tuple[Emitted, ...] = ()
    payload: Mapping[str, Mapping[str, Source]] | None = None
    error: str | None = None
    accepts: Literal["nothing"] | None = None
    returns: bool = False
    replays: str | None = None
    one_time_response: Names = ()
    summary: str | None = None
    refs: Names = ()


class Command(Holder):
    """Something that the system can be asked to do."""

    expected = ("outcomes",)
    since = {"response": 4, "fixture_inputs": 13, "undeclared_fields": 24, "await_within": 27}
    instead = dict.fromkeys(("actor", "actors", "roles"), "list the command under the `may` of an actor")
    name: str
    input: tuple[Input, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    response: tuple[Field, ...] = ()
    undeclared_fields: UndeclaredFields | None = None
    fixture_inputs: Mapping[str, str] | None = None
    await_within: str | None = None
    naming: Naming | None = None
    refs: Names = ()


class OutcomeGroup(Record):
    """Outcomes written once for many commands."""

    name: str
    outcomes: tuple[Outcome, ...]
    commands: Names | None = None
    actor: str | None = None
    domain: str | None = None
    except_: Names = ()


class Event(Holder):
    """Something that happened."""

    name: str
    fields: tuple[Field, ...] = ()
    naming: Naming | None = None


class Error(Event):
    """A reason for which a command is refused."""

    summary: str | None = None


class Aggregate(Record):
    """One function over the rows of a group."""

    since = {"skip_absent": 15, "where": 22}
    count: Mapping[str, Data] | None = None
    count_distinct: Measure = None
    sum: Measure = None
    min: Measure = None
    max: Measure = None
    avg: Measure = None
    where: Predicate = None
    skip_absent: bool = False


class Reference(Record):
    """A field of the row that the source's field `via` names."""

    via: str
    field: str


class Referenced(Record):
    """Where a view's field comes from."""

    related: Reference


class ViewField(Field):
    """A field of the source or of a row that it refers to, a calculation, or an aggregate."""

    aggregate: Aggregate | None = None
    expr: str | None = None
    field: Referenced | None = None


class Absent(Record):
    """What an unknown identity reads as."""

    row: Mapping[str, Data]


class Paging(Record):
    """The two params that choose a page of rows."""

    page: str
    size: str
    first_page: int = 0
    total: bool = False


class View(Holder):
    """What can be read of an entity."""

    since = {"group_by": 10, "paging": 16, "absent": 25}
    instead = {
        "where": "write `filter`",
        "limit": "there is only `paging: {page: <param>, size: <param>}`",
        "join": "a field of another row is `field: {related: {via: <reference>, field: <field>}}`",
    }
    name: str
    source: str
    fields: tuple[ViewField, ...] | None = None
    shape: str | None = None
    filter: Predicate = None
    consistency: Literal["eventual", "read_your_writes"] = "eventual"
    params: tuple[Field, ...] = ()
    order_by: tuple[Ranking, ...] = ()
    group_by: Names = ()
    paging: Paging | None = None
    absent: Absent | None = None
    naming: Naming | None = None


class Actor(Holder):
    """Someone who may send commands and read views."""

    since = {"attributes": 16, "system": 27}
    name: str
    may: Names = ()
    system: bool = False
    attributes: tuple[Field, ...] = ()
    naming: Naming | None = None


class Owns(Record):
    """The domains that a component owns."""

    domains: Names = ()


class Accepts(Record):
    """The commands that a component accepts."""

    commands: Names = ()


class Publishes(Record):
    """The events that a component publishes."""

    events: Names = ()


class CommandGroup(Record):
    """Commands and views under one word of a command line."""

    name: str
    summary: str | None = None
    commands: Names = ()
    views: Names = ()


class CommandLine(Record):
    """Where each command and view stands on a component's command line."""

    binary: str
    commands: Names = ()
    views: Names = ()
    groups: tuple[CommandGroup, ...] = ()


class Setting(Record):
    """One value of a component's configuration."""

    name: str
    type: str
    required: bool | None = None
    secret: bool = False
    value: Data = None
    summary: str | None = None


class Step(Record):
    """A command that a component runs by itself: for each row of a view, or at an interval."""

    form: Literal["level", "time"]
    command: str
    view: str | None = None
    actor: str | None = None
    every: str | None = None


class Component(Holder):
    """A part of the system that runs by itself."""

    synonyms = {"component": "name"}
    since = {"steps": 38}
    name: str
    summary: str | None = None
    owns: Owns | None = None
    accepts: Accepts | None = None
    publishes: Publishes | None = None
    reached_by: Literal["in_process", "network", "command_line"] = "in_process"
    cli: CommandLine | None = None
    settings: tuple[Setting, ...] = ()
    steps: tuple[Step, ...] = ()
    naming: Naming | None = None
    refs: Names = ()


class Host(Record):
    """What runs a periodic binding, and the facts that it supplies."""

    owner: str
    authority: str
    eligibility: str | None = None
    context_fields: tuple[Field, ...] = ()
    read_fields: tuple[Field, ...] = ()


class Periodic(Record):
    """A tick at an interval."""

    every: str
    host: Host
    anchor: str | None = None
    first: str | None = None
    cadence: str | None = None
    overlap: str | None = None
    missed: str | None = None
    lifetime: str | None = None
    cancellation: str | None = None


class Trigger(Record):
    """What a binding reacts to."""

    since = {"periodic": 3, "context_fields": 18, "where": 22}
    event: str | None = None
    where: Predicate = None
    context_fields: tuple[Field, ...] = ()
    context_authority: str | None = None
    periodic: Periodic | None = None


class SelectionInput(Record):
    """A list of the event, for selections to pick from."""

    name: str
    from_: str
    as_: str


class First(Record):
    """The first item that satisfies `where`, and that no selection in `excluding` picked."""

    in_: str
    where: Predicate = None
    excluding: Names = ()


class Selection(Record):
    """An item of a list of the event."""

    name: str
    first: First | None = None
    first_present: Names = ()


class Invocation(Record):
    """The command that a binding sends."""

    command: str


class Refusals(Record):
    """The refusals that a policy is for: those in `outcomes`, or all but those in `except`."""

    outcomes: Names | None = None
    except_: Names | None = None


class Escalation(Refusals):
    """The event that says that a binding gave up."""

    emits: str


class Retry(Refusals):
    """How often a binding tries, and the refusals that stop it."""

    attempts: int | None = None
    final: Names = ()


class FailurePolicy(Record):
    """What a binding does when its command fails."""

    drop: Refusals | None = None
    escalate: Escalation | None = None
    retry: Retry | None = None


class Binding(Holder):
    """A command that is sent whenever an event happens."""

    synonyms = {"id": "name"}
    since = {"selections": 3}
    expected = ("when", "invoke", "delivery", "on_failure")
    name: str
    summary: str | None = None
    when: Trigger | None = None
    invoke: Invocation | None = None
    selection_inputs: tuple[SelectionInput, ...] = ()
    selections: tuple[Selection, ...] = ()
    mapping: Mapping[str, Mapped] | None = None
    delivery: Literal["at_least_once", "at_most_once"] = "at_least_once"
    on_failure: OnFailure = None
    naming: Naming | None = None
    refs: Names = ()


class Conversion(Holder):
    """Leave for a value of one type to fill another."""

    expected = ("because",)
    from_: str
    to: str
    because: str = ""


class Replicas(Record):
    """How many copies of a component run."""

    min: int = 1
    max: int | None = None


class Workload(Holder):
    """How one component runs."""

    replicas: Replicas | None = None
    stateless: bool = True
    requires: tuple[Mapping[str, str], ...] = ()


class Topology(Record):
    """How the components run."""

    workloads: Mapping[str, Workload] | None = None


class Precondition(Record):
    """A command that runs ahead of every scenario."""

    command: str
    as_: str | None = None
    input: Mapping[str, Data] | None = None


class File(Holder):
    """One file of a specification. Any file may hold any of these keys."""

    since = {"outcome_groups": 12, "preconditions": 15}
    format: str | None = None
    system: str | None = None
    version: Version = None
    summary: str | None = None
    domains: Names = ()
    preconditions: tuple[Precondition, ...] = ()
    domain: str | None = None
    naming: Naming | None = None
    types: tuple[Type, ...] = ()
    entities: tuple[Entity, ...] = ()
    commands: tuple[Command, ...] = ()
    events: tuple[Event, ...] = ()
    errors: tuple[Error, ...] = ()
    views: tuple[View, ...] = ()
    actors: tuple[Actor, ...] = ()
    outcome_groups: tuple[OutcomeGroup, ...] = ()
    components: tuple[Component, ...] = ()
    bindings: tuple[Binding, ...] = ()
    conversions: tuple[Conversion, ...] = ()
    topology: Topology | None = None


class Manifest(Record):
    """`ess-inputs.yaml`: the files that make up a specification."""

    format: str
    specification: Names
    scenarios: Names
    requires: str | None = None
