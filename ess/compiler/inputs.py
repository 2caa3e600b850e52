"""Which files make up a specification: the one named, those of its manifest, or all below its folder."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import islice

from ess.compiler import limits, syntax
from ess.compiler.diagnostics import Code, Diagnostic, Severity, SpecificationError, refusal
from ess.compiler.findings import Findings
from ess.compiler.nodes import Again
from ess.compiler.places import Place
from ess.compiler.source_file import SourceFile, parse_ahead
from ess.compiler.structuring import structure
from ess.compiler.trees import Tree, too_large
from ess.errors import EssError, FileError, LimitError
from ess.files import decode

MANIFEST = "ess-inputs.yaml"
HEADER = "system.yaml"
_MANIFEST_FORMAT = re.compile(r"ess-inputs/([1-9]\d{0,5})")
_KNOWN_MANIFESTS = 2
_REQUIREMENT = re.compile(r"ess (\d{1,6})\.(\d{1,6})(\.\d{1,6})?", re.ASCII)
_NEWEST_RELEASE = (0, 99)
"""Of the Rust tool, which is what `requires` names: the last whose language we follow."""
_MISTYPED_FORMAT = re.compile(r"[\W\d_esv]*", re.IGNORECASE)
_KEYS = set(syntax.File.__annotations__)
_DECLARING_KEYS = _KEYS - {"format", "system", "version", "summary", "domains", "domain", "naming"}
_BINDING = "ess-http/"
_COMPANIONS = (_BINDING, "ess-scenario/")
"""The `type` of files that lie beside a specification, and are no part of it."""
_BAD_PATH = re.compile(r"[\\:\x00-\x1f\x7f]|(^|/)\.{0,2}(/|$)")


def gather(tree: Tree, parse: Callable[[str], SourceFile], findings: Findings) -> list[str]:
    """The names of the specification's files, which are read into `findings.files`."""
    if tree.only_file is not None:
        return _read(tree, [tree.only_file], parse, findings)
    if tree.holds(MANIFEST):
        _read(tree, [MANIFEST], parse, findings)
        listed = _listed(tree, findings, "specification")
        findings.raise_errors()
        names = _read(tree, listed, parse, findings)
        _mention_unlisted(tree, parse, findings)
        return names
    if not tree.holds(HEADER):
        message = f"{tree.label('')}: holds neither `{HEADER}` nor `{MANIFEST}`"
        raise refusal(
            Code.UNREADABLE_INPUT, message, "name a specification's folder, or start one with `ess init`"
        )
    found = list(islice(tree.yaml_files(), limits.FILES + 1))
    hidden = {name for name in found if posixpath.basename(name).startswith(".")}
    names = _read(tree, [name for name in found if name not in hidden], parse, findings)
    if hidden:
        known = {each for name in names for each in _declared(findings.files[name])}
        more = [name for name in hidden if _declares_more(tree, name, parse, known)]
        names = _read(tree, [*names, *more], parse, findings)
    return [name for name in names if name == HEADER or not _is_foreign(name, findings)]


def scenario_files(tree: Tree, findings: Findings) -> list[str]:
    """Authored scenarios: the file named, those of the manifest, or those in the folder itself.

    They are read into `findings.files`. Raises `SpecificationError` if there is none.
    """
    if tree.only_file is not None:
        return _read(tree, [tree.only_file], SourceFile, findings)
    if tree.holds(MANIFEST):
        _read(tree, [MANIFEST], SourceFile, findings)
        listed = _listed(tree, findings, "scenarios")
        findings.raise_errors()
        return _read(tree, listed, SourceFile, findings)
    own = (name for name in tree.yaml_files() if "/" not in name and not name.startswith("."))
    names = _read(tree, list(islice(own, limits.FILES + 1)), SourceFile, findings)
    if not (names := [name for name in names if not _is_something_else(findings.files[name])]):
        hint = f"folders below it are read only through the `scenarios` of an `{MANIFEST}`"
        raise refusal(Code.UNREADABLE_INPUT, f"{tree.label('')}: holds no scenario file", hint)
    return names


def lists_scenarios(findings: Findings) -> bool:
    """Whether the specification that was gathered has a manifest which does."""
    return MANIFEST in findings.files and bool(findings.files[MANIFEST].get("scenarios"))


def _is_something_else(file: SourceFile) -> bool:
    """A file of the specification, or a binding. Any other may be a scenario with a mistake in it."""
    root = file.document.root
    is_of_the_specification = (
        isinstance(root, dict) and root.keys() <= _KEYS and bool(root.keys() - {"domain", "summary"})
    )
    return is_of_the_specification or str(file.get("type")).startswith(_BINDING)


def possible_files(tree: Tree) -> Iterator[str]:
    """Every name that compiling may read. It answers for a specification that would be refused, too."""
    if tree.only_file is not None:
        yield tree.only_file
        return
    yield from (HEADER, MANIFEST)
    with contextlib.suppress(EssError):
        if tree.holds(MANIFEST):
            manifest = SourceFile(_texts(tree, [MANIFEST])[0])
            for paths in map(manifest.get, ("specification", "scenarios")):
                if isinstance(paths, list):
                    yield from (path for path in paths if isinstance(path, str) and "\0" not in path)
    with contextlib.suppress(EssError):
        if tree.holds(HEADER) or tree.holds(MANIFEST):
            yield from tree.yaml_files()


def _read(tree: Tree, names: list[str], parse: Callable[[str], SourceFile], findings: Findings) -> list[str]:
    if len(names) > limits.FILES:
        raise refusal(
            Code.LIMIT_EXCEEDED, f"{tree.label('')}: has more than the limit of {limits.FILES:,} files"
        )
    names, alias_values = sorted(names), 0
    files = [parse(text) for text in _texts(tree, names)]
    parse_ahead(files)
    for name, file in zip(names, files, strict=True):
        findings.files[name] = file
        alias_values += file.document.alias_values
        if alias_values > limits.ALIAS_VALUES:
            message = (
                f"{tree.label(name)}: aliases expand to more than the limit of {limits.ALIAS_VALUES:,} values"
            )
            raise refusal(Code.LIMIT_EXCEEDED, message)
    return names


def _texts(tree: Tree, names: list[str]) -> list[str]:
    texts, size = [], 0
    try:
        for name, content in zip(names, tree.contents(names), strict=True):
            size += len(content)
            if size > limits.TOTAL_BYTES:
                raise too_large(tree.label(""))
            texts.append(decode(content, tree.label(name)))
    except (FileError, LimitError) as problem:
        code = Code.LIMIT_EXCEEDED if isinstance(problem, LimitError) else Code.UNREADABLE_INPUT
        raise SpecificationError([Diagnostic(Severity.ERROR, code, str(problem))]) from problem
    return texts


def _declared(file: SourceFile) -> Iterator[str]:
    """The name of each declaration, and the whole of one that has none."""
    for written in filter(None, map(file.get, _DECLARING_KEYS)):
        for each in written if isinstance(written, list) else [written]:
            yield str(each.get("name") or each.get("id") or each) if isinstance(each, dict) else str(each)


def _declares_more(tree: Tree, name: str, parse: Callable[[str], SourceFile], known: set[str]) -> bool:
    """Editors and file systems leave hidden locks and copies. Any other hidden file may hold a grant."""
    try:
        file = parse(_texts(tree, [name])[0])
    except SpecificationError:
        return False
    return file.get("system") is None and not known.issuperset(_declared(file))


def _mention_unlisted(tree: Tree, parse: Callable[[str], SourceFile], findings: Findings) -> None:
    """A file that the manifest leaves out means nothing, though its author may think that it does."""
    files = findings.files.values()
    prefixes = tuple(f"{system}." for file in files if (system := file.get("system")))
    known = {each for file in files for each in _declared(file)}
    with contextlib.suppress(EssError):
        for name in sorted(set(islice(tree.yaml_files(), limits.FILES)) - findings.files.keys()):
            with contextlib.suppress(SpecificationError):
                file = parse(_texts(tree, [name])[0])
                more = set(_declared(file)) - known
                if file.get("system") is None and any(each.startswith(prefixes) for each in more):
                    message = f"`{name}` declares a part of this system, and is not listed"
                    findings.top_of(MANIFEST).warn(Code.NO_EFFECT, message, "specification")


def _is_foreign(name: str, findings: Findings) -> bool:
    file = findings.files[name]
    stated, kind = file.get("format"), file.get("type")
    if stated is None and isinstance(kind, str) and kind.startswith(_COMPANIONS):
        return True
    if not isinstance(stated, str) or stated.lower().startswith("ess/") or _MISTYPED_FORMAT.fullmatch(stated):
        return False
    if _looks_like_ours(file, findings):
        return False
    message = f"this file is left alone, since its format is `{stated}`"
    findings.top_of(name).warn(Code.FOREIGN_FILE, message, "format")
    return True


def _looks_like_ours(file: SourceFile, findings: Findings) -> bool:
    """Whatever its `format` says, a file that declares a part of this system is not passed over."""
    declared, root = list(_declared(file)), file.document.root
    if declared and isinstance(root, dict) and root.keys() <= _KEYS:
        return True
    prefix = f"{findings.files[HEADER].get('system')}."
    return any(each.startswith(prefix) for each in declared)


def _listed(tree: Tree, findings: Findings, wanted: str) -> list[str]:
    """The files under one key. Those under the other need not be there."""
    file = findings.files[MANIFEST]
    findings.add_flaws(MANIFEST)
    if file.document.is_broken:
        return []
    version = _MANIFEST_FORMAT.fullmatch(str(file.get("format")))
    at = findings.top_of(MANIFEST, is_future=version is not None and int(version[1]) > _KNOWN_MANIFESTS)
    manifest, oddities = structure(file.document.root, syntax.Manifest, mend=True)
    at.absorb(oddities)
    if manifest is None:
        if at.log.lenient:
            at.error(Code.INVALID_MANIFEST, "this manifest does not list the specification's files")
        return []
    if version is None:
        at.error(Code.INVALID_MANIFEST, f"`{manifest.format}` is not `ess-inputs/1` or later", "format")
    lists = {"specification": manifest.specification, "scenarios": manifest.scenarios}
    if not lists[wanted]:
        at.error(Code.INVALID_MANIFEST, f"`{wanted}` lists no file", wanted)
    _check_requirement(manifest.requires, at)
    seen: set[str] = set()
    for key, paths in lists.items():
        for path in paths:
            if path in seen:
                at.error(Code.INVALID_MANIFEST, f"`{path}` is listed twice", key, Again(path, 1))
            else:
                _check_path(tree, path, key, at, is_read=key == wanted)
            seen.add(path)
    return list(lists[wanted])


def _check_requirement(requires: str | None, at: Place) -> None:
    if requires is None:
        return
    release = _REQUIREMENT.fullmatch(requires)
    if release is None:
        at.warn(Code.UNMET_REQUIREMENT, f"`{requires}` names no release, as `ess 0.40` does", "requires")
    elif (int(release[1]), int(release[2])) > _NEWEST_RELEASE:
        followed = ".".join(map(str, _NEWEST_RELEASE))
        message = f"`{requires}` is later than {followed}, the last release of the Rust tool that we follow"
        at.warn(Code.UNMET_REQUIREMENT, message, "requires")


def _check_path(tree: Tree, path: str, key: str, at: Place, *, is_read: bool) -> None:
    if _BAD_PATH.search(path):
        hint = "a path is relative, with `/` between its segments, and has no `.`, `..` or `:`"
        at.error(Code.INVALID_MANIFEST, f"`{path}` cannot be listed", key, path, hint=hint)
    elif is_read and not tree.holds(path):
        at.error(Code.INVALID_MANIFEST, f"there is no file `{path}`", key, path)
    elif is_read and tree.is_link(path):
        at.error(Code.INVALID_MANIFEST, f"`{path}` leads through a symbolic link", key, path)
