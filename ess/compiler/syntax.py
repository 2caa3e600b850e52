"""What a specification file may hold. These classes read the files, and `ess schema` is derived from them.

An attribute is a key, less any trailing underscore. One without a default is needed to make sense of the
rest; one marked `expected` is required too, but the declaration is still known without it.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, dataclass_transform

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
Version = Annotated[Any, "version"]
Names = tuple[str, ...]


class Oddity(NamedTuple):
    """Something that was not read. Without a `code` it is part of the language, and only carried."""

    steps: Steps
    node: Node
    code: Code | None = None
    message: str = ""
    hint: Hint = None
    below: Steps = ()
    """The way on from `steps` to the fault itself."""


# Plain classes, since having attrs make these forty would take a twentieth of a small run.
@dataclass_transform(kw_only_default=True)
class Record:
    carried_keys: ClassVar[Names] = ()
    """Keys of the language whose meaning is not modelled."""
    expected: ClassVar[Names] = ()
    shorthand: ClassVar[str | None] = None
    """The key that bare text stands for."""
    synonyms: ClassVar[Mapping[str, str]] = {}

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

    shorthand = "name"
    carried_keys = ("attributes",)
    name: str


class Field(Naming):
    """A named, typed value."""

    expected = ("type",)
    name: str
    type: str | None = None
    naming: Naming | None = None
    presence: Literal["null_when_absent", "omitted_when_absent", "omitted_or_null"] | None = None


class Input(Field):
    """One input of a command."""

    example: Data = None


class Type(Holder):
    """A named type."""

    expected = ("kind",)
    carried_keys = ("reading", "undeclared_fields", "shorthand", "attributes", "ordered")
    name: str
    kind: Literal["newtype", "struct", "enum", "union"] | None = None
    of: str | None = None
    alphabet: str | None = None
    prefix: str | None = None
    fields: tuple[Field, ...] | None = None
    invariants: tuple[Predicate, ...] = ()
    variants: Variants = None
    tag: str | None = None
    naming: Naming | None = None


class Transition(Record):
    """A move between states."""

    carried_keys = ("summary",)
    name: str
    from_: Names
    to: str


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

    carried_keys = ("provided",)
    name: str
    identity: Field
    lifecycle: Lifecycle
    fields: tuple[Field, ...] = ()
    invariants: tuple[Predicate, ...] = ()
    relations: tuple[Relation, ...] = ()
    naming: Naming | None = None


class SubjectGuard(Record):
    """A test of the stored row that the command addresses."""

    field: str | None = None
    equals: str | None = None
    predicate: Predicate = None


class RowGuard(Record):
    """A test of other rows: the one that `via` identifies, or those of `entity` that satisfy `where`."""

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


class Outcome(Holder):
    """One way in which a command can end: a condition, an effect and a result."""

    carried_keys = (
        *("when_state_changes", "replays", "input_absent", "instances", "affects"),
        *("one_time_response", "compensates"),
    )
    name: str
    when: Predicate = None
    when_subject_state: States = None
    when_subject: SubjectGuard | None = None
    when_related: RelatedGuard | None = None
    external: str | None = None
    before_row: bool = False
    wrong_state: bool = False
    unknown_instance: bool = False
    existing_instance: bool = False
    refuses: bool = True
    creates: str | None = None
    moves: str | None = None
    updates: str | None = None
    preserves: str | None = None
    deletes: str | None = None
    instance: str | None = None
    into: str | None = None
    sets: Mapping[str, Source] | None = None
    emits: tuple[Emitted, ...] = ()
    payload: Mapping[str, Mapping[str, Source]] | None = None
    error: str | None = None
    accepts: Literal["nothing"] | None = None
    returns: bool = False
    summary: str | None = None
    refs: Names = ()


class Command(Holder):
    """Something that the system can be asked to do."""

    expected = ("outcomes",)
    carried_keys = ("fixture_inputs", "undeclared_fields", "await_within")
    name: str
    input: tuple[Input, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    response: tuple[Field, ...] = ()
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

    count: Mapping[str, Data] | None = None
    count_distinct: str | None = None
    sum: str | None = None
    min: str | None = None
    max: str | None = None
    avg: str | None = None
    where: Predicate = None
    skip_absent: bool = False


class ViewField(Field):
    """A field of the source, or an aggregate."""

    carried_keys = ("expr", "field")
    aggregate: Aggregate | None = None


class Paging(Record):
    """The two params that choose a page of rows."""

    page: str
    size: str
    first_page: int = 0
    total: bool = False


class View(Holder):
    """What can be read of an entity."""

    carried_keys = ("absent",)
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
    naming: Naming | None = None


class Actor(Holder):
    """Someone who may send commands and read views."""

    carried_keys = ("system",)
    name: str
    may: Names = ()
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


class Component(Holder):
    """A part of the system that runs by itself."""

    synonyms = {"component": "name"}  # noqa: RUF012
    carried_keys = ("cli", "settings", "steps")
    name: str
    summary: str | None = None
    owns: Owns | None = None
    accepts: Accepts | None = None
    publishes: Publishes | None = None
    reached_by: Literal["in_process", "network", "command_line"] = "in_process"
    naming: Naming | None = None
    refs: Names = ()


class Trigger(Record):
    """What a binding reacts to."""

    carried_keys = ("periodic", "context_fields", "context_authority", "where")
    event: str | None = None


class Invocation(Record):
    """The command that a binding sends."""

    command: str


class Escalation(Record):
    """The event that says that a binding gave up."""

    emits: str


class Retry(Record):
    """How often a binding tries, and the refusals that stop it."""

    attempts: int
    final: Names = ()


class FailurePolicy(Record):
    """What a binding does when its command fails."""

    escalate: Escalation | None = None
    retry: Retry | None = None


class Binding(Holder):
    """A command that is sent whenever an event happens."""

    synonyms = {"id": "name"}  # noqa: RUF012
    expected = ("when", "invoke", "delivery", "on_failure")
    carried_keys = ("selection_inputs", "selections")
    name: str
    summary: str | None = None
    when: Trigger | None = None
    invoke: Invocation | None = None
    mapping: Mapping[str, Source] | None = None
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
