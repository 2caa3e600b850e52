"""The whole tree at once: which nodes there are, what is wrong with them, and the order of generation."""

from __future__ import annotations

import contextlib
import graphlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from ess.errors import EssError, did_you_mean
from ess.regen import names
from ess.regen.names import NODE_FILE, Reference
from ess.regen.node import FormatError, Node, Problem, Value, problem_at
from ess.regen.project import TREE, Project, RegenError
from ess.regen.tree import Tree


@frozen
class Outline:
    tree: Tree
    nodes: dict[str, Node]
    problems: list[Problem]
    ranks: dict[str, int]
    """Empty when there is any problem."""
    cycles: list[str]

    def artifacts(self) -> list[Node]:
        """The nodes that have an output, in the order to generate them."""
        nodes = [node for node in self.nodes.values() if node.output is not None]
        return sorted(nodes, key=lambda node: (self.ranks.get(node.name, 0), node.name))

    def find(self, written: str) -> str:
        """The node that a SPEC name, an ARTIFACT name or an output's path means, if it is fit to generate."""
        name = self._named(written)
        if blocking := [problem for problem in self.problems if problem.node in ("", name)]:
            raise FormatError(blocking)
        self.tree.output(name)
        return name

    def _named(self, written: str) -> str:
        if written.startswith(("SPEC/", "ARTIFACT/")) and names.spec_name(written) in self.nodes:
            return names.spec_name(written)
        for node in self.nodes.values():
            if node.output == written:
                return node.name
        if whole_tree := [problem for problem in self.problems if not problem.node]:
            raise FormatError(whole_tree)
        hint = did_you_mean(written, self.nodes, likeness=0.9)
        raise RegenError(f"no node `{written}`{hint or '; `ess regen status --all` lists the names'}")


def outline(project: Project) -> Outline:
    tree = Tree(project)
    found, problems = _scan(project)
    nodes = {name: tree.node(name) for name in sorted(found)}
    parents = {ancestor for name in nodes for ancestor in names.ancestors(name)}
    for node in nodes.values():
        problems += node.problems
        problems += _leaf_problems(node) if node.name in parents else ()
        problems += _reference_problems(node, nodes, tree)
    problems += _output_problems(project, nodes)
    ranks, cycles = _rank(nodes)
    problems += cycles
    members = sorted({problem.node for problem in cycles})
    return Outline(tree, nodes, sorted(problems), {} if problems else ranks, members)


def _scan(project: Project) -> tuple[list[str], list[Problem]]:
    found: list[str] = []
    problems: list[Problem] = []
    folders = [TREE]
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(project.root / folder))
        except OSError as problem:
            return [], [Problem(folder, 1, "scan", str(problem.strerror))]
        for entry in entries:
            if entry.is_symlink():
                problems.append(Problem(f"{folder}/{entry.name}", 1, "scan", "the tree may not hold a link"))
            elif entry.is_dir() and not entry.name.startswith("."):
                folders.append(f"{folder}/{entry.name}")
        if folder == TREE:
            continue
        name = names.spec_name(folder)
        if any(entry.name == NODE_FILE for entry in entries):
            found.append(name)
        else:
            problems.append(problem_at(name, 1, "missing_node_md", f"the folder has no {NODE_FILE}"))
    if not found:
        problems.append(Problem(TREE, 1, "scan", f"no nodes: no folder here holds a {NODE_FILE}"))
    return found, problems


def _leaf_problems(node: Node) -> Iterator[Problem]:
    fields = node.fields
    given = {
        "depends_on": next(iter(fields.depends_on), None),
        "input": fields.input,
        "output": fields.output,
    }
    for key, value in given.items():
        if value:
            yield problem_at(node.name, value.line, "leaf_only_fields", f"only a leaf may have `{key}`")
    if node.agent:
        yield problem_at(node.name, node.agent.line, "leaf_only_agent", "only a leaf may have `# Agent`")


def _reference_problems(node: Node, nodes: dict[str, Node], tree: Tree) -> Iterator[Problem]:
    for value in node.fields.references:
        rule = "input_target" if value is node.fields.input else "dependency_targets"
        try:
            reference = Reference.parse(value.text)
            if rule == "dependency_targets":
                _check_kinship(reference.name, node.name)
            _check_target(reference, nodes, tree)
        except FormatError:
            continue  # The target's own problems are listed where they are.
        except EssError as problem:
            yield problem_at(node.name, value.line, rule, str(problem))


def _check_kinship(target: str, name: str) -> None:
    if target == name or names.is_below(name, target) or names.is_below(target, name):
        raise RegenError(f"`{target}` is this node, its ancestor or its descendant")


def _check_target(reference: Reference, nodes: dict[str, Node], tree: Tree) -> None:
    if reference.kind == "ARTIFACT" and "(" in reference.path:
        raise RegenError(f"`{reference.name}`: an ARTIFACT name takes no qualifier")
    if reference.kind in ("SPEC", "ARTIFACT") and names.spec_name(reference.name) not in nodes:
        raise RegenError(f"`{reference.name}` names no node")
    if reference.kind == "ARTIFACT":
        tree.output(reference.name)  # Its file may be yet to come.
    else:
        tree.position(reference)


def _output_problems(project: Project, nodes: dict[str, Node]) -> Iterator[Problem]:
    claims: dict[str, list[tuple[str, Value]]] = {}
    for node in nodes.values():
        if output := node.fields.output:
            try:
                _check_is_no_input(project, node, output.text)
                claims.setdefault(_claim(project, output.text), []).append((node.name, output))
            except EssError as problem:
                yield problem_at(node.name, output.line, "output_paths", str(problem))
    for sharers in claims.values():
        for index, (name, output) in enumerate(sharers if len(sharers) > 1 else []):
            message = f"`{output.text}` is also the output of {sharers[index - 1][0]}"
            yield problem_at(name, output.line, "output_paths", message)


def _claim(project: Project, output: str) -> str:
    """The file that an output takes, under whatever spelling or link, on a disk that may ignore case."""
    if ";" in output:
        raise RegenError(f"`{output}` holds a `;`, which the manifest cannot record")
    claim = project.locate(output).relative_to(project.root).as_posix().casefold()
    parts = claim.split("/")
    if claim == "." or output.endswith("/"):
        raise RegenError(f"`{output}` is a folder")
    is_tree_file = parts[0] == TREE and (len(parts) == 1 or parts[1][0] == "." or parts[-1] == NODE_FILE)
    if is_tree_file or ".git" in parts:
        raise RegenError(f"`{output}` belongs to git or to the tree itself")
    return claim


def files_read(project: Project, node: Node) -> Iterator[Path]:
    """The files and specifications that a node names."""
    for value in node.fields.references:
        with contextlib.suppress(EssError):  # A bad reference is a problem of its own.
            reference = Reference.parse(value.text)
            if reference.kind in ("EXTERNAL", "ESS"):
                yield project.locate(reference.path)


def _check_is_no_input(project: Project, node: Node, output: str) -> None:
    file = project.locate(output)
    for source in files_read(project, node):
        is_in_specification = file.is_relative_to(source) and file.suffix.lower() in (".yaml", ".yml")
        if is_in_specification or str(file).casefold() == str(source).casefold():
            raise RegenError(f"`{output}` is also read by this node, and writing it would replace that input")


def _rank(nodes: Mapping[str, Node]) -> tuple[dict[str, int], list[Problem]]:
    """Every node's rank or, where there are cycles, a problem for each node on one."""
    graph: dict[str, list[str]] = {}
    for name, node in nodes.items():
        graph[name] = [*node.needs, *filter(None, [names.parent(name)])]
        graph[names.artifact_name(name)] = [name]
    ranks: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(graph).static_order():
            ranks[name] = 1 + max((ranks[needed] for needed in graph.get(name, ())), default=-1)
    except graphlib.CycleError:
        return {}, list(_cycles(graph, nodes))
    return ranks, []


def _cycles(graph: dict[str, list[str]], nodes: Mapping[str, Node]) -> Iterator[Problem]:
    import networkx  # Slow to import, and a sound tree never needs it.

    edges = networkx.DiGraph((name, needed) for name in graph for needed in graph[name])
    for members in networkx.strongly_connected_components(edges):
        for name in members & nodes.keys():
            for needed, line in nodes[name].needs.items():
                if needed in members:
                    yield problem_at(name, line, "ranking", f"a cycle: `{needed}` leads back to this node")
