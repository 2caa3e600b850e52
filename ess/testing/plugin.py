"""The pytest plugin. pytest imports it in every run, so it imports the rest of ess only when it is used."""

from __future__ import annotations

import inspect
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ess.testing.obligations import Obligation, Obligations

_MARK, _SCENARIO, _UNREACHED = "ess_conformance", "ess_scenario", "ess_unreached"
_UNCHECKED = "ess_unchecked"
_OBLIGATIONS: pytest.StashKey[Obligations] = pytest.StashKey()
_DESELECTED = pytest.StashKey[int]()


def conformance(
    path: str | os.PathLike[str],
    target: str = "target",
    *,
    thorough: bool | None = None,
    scenarios: str | os.PathLike[str] | None = None,
    deadline: float = 5.0,
) -> Callable[..., None]:
    """One test for each scenario of the specification: `test_spec = conformance("spec", "my_target")`.

    `path`, and the place of authored `scenarios`, are relative to the test's file. `target` names the fixture
    that gives the target. `thorough` is by default as `[tool.ess]` says.
    """

    def test(**fixtures: Any) -> None:
        __tracebackhide__ = True
        obligation: Obligation = fixtures[_SCENARIO]
        evidence = fixtures["pytestconfig"].getoption("ess_evidence")
        result = obligation.run(fixtures[target], deadline, evidence)
        # A report's properties also reach the summary from a pytest-xdist worker, and go into JUnit XML.
        fixtures["request"].node.user_properties += [(_UNCHECKED, what) for what in result.unchecked]
        if not result.passed:
            pytest.fail(obligation.explained(result), pytrace=False)

    wanted = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
        for name in (_SCENARIO, "pytestconfig", "request", target)
    ]
    test.__signature__ = inspect.Signature(wanted)  # type: ignore[attr-defined]
    marked: Callable[..., None] = getattr(pytest.mark, _MARK)(os.fspath(path), thorough, scenarios)(test)
    return marked


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ess", "conformance scenarios")
    group.addoption(
        "--ess-from",
        metavar="OLD",
        help="Deselect the scenarios that no change since OLD reached: a git ref, REF:PATH or a path.",
    )
    group.addoption(
        "--ess-scope",
        choices=("exercised", "owed"),
        help="With --ess-from: the scenarios that evaluate what changed, or all that depend on it (default).",
    )
    group.addoption(
        "--ess-evidence",
        metavar="FILE",
        type=lambda text: Path(text).absolute(),
        help="Append each scenario's result to FILE.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARK}: a scenario of a specification")
    config.stash[_DESELECTED] = 0
    if config.getoption("ess_scope") and config.getoption("ess_from") is None:
        raise pytest.UsageError("--ess-scope needs --ess-from, the revision that the changes are since")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (mark := metafunc.definition.get_closest_marker(_MARK)) is None:
        return
    from ess.errors import EssError
    from ess.report.diagnostics import refusal_lines
    from ess.testing.obligations import Obligations

    old, scope = map(metafunc.config.getoption, ("ess_from", "ess_scope"))
    known = metafunc.config.stash.setdefault(_OBLIGATIONS, Obligations(old, scope))
    (path, thorough, scenarios), here = mark.args, metafunc.definition.path.parent
    try:
        found = known.of(
            here / path, thorough, None if scenarios is None else Path(os.path.relpath(here / scenarios))
        )
    except EssError as problem:
        raise pytest.Collector.CollectError("\n".join(refusal_lines(problem))) from None
    metafunc.parametrize(_SCENARIO, found, ids=[each.name for each in found])


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    unreached = [item for item in items if not _is_due(item)]
    if unreached:
        items[:] = filter(_is_due, items)
        config.hook.pytest_deselected(items=unreached)
    config.stash[_DESELECTED] = len(unreached)
    # Under pytest-xdist only the workers collect, and this is how they report back.
    getattr(config, "workeroutput", {})[_UNREACHED] = len(unreached)


def _is_due(item: pytest.Item) -> bool:
    obligation = item.callspec.params.get(_SCENARIO) if hasattr(item, "callspec") else None
    return obligation is None or bool(obligation.is_due)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    reported = getattr(node, "workeroutput", {}).get(_UNREACHED, 0)
    node.config.stash[_DESELECTED] = max(reported, node.config.stash[_DESELECTED])


def pytest_sessionfinish(session: pytest.Session) -> None:
    if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and session.config.stash[_DESELECTED]:
        session.exitstatus = pytest.ExitCode.OK


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    reports = [each for verdict in ("passed", "failed") for each in terminalreporter.stats.get(verdict, ())]
    if unchecked := Counter(
        what for each in reports for key, what in getattr(each, "user_properties", ()) if key == _UNCHECKED
    ):
        from ess.report.run import not_shown

        for line in not_shown(dict(sorted(unchecked.items()))):
            terminalreporter.write_line(f"ess: {line}")
    if (old := config.getoption("ess_from")) is not None:
        count = config.stash[_DESELECTED]
        verb = "exercised" if config.getoption("ess_scope") == "exercised" else "reached"
        terminalreporter.write_line(
            f"ess: {count} scenario(s) deselected, as no change since {old} {verb} them; that is not a pass"
        )
