"""The example services share no code with the interpreter, so they check what the semantics says."""

import importlib
import shutil
import sys
from functools import cache

import pytest

from benchmarks.faults import SERVICES, faults_of
from ess import load, run, synthesize
from ess.target import HttpTarget
from tests.support import EXAMPLES, LIBRARY, ess

FAULTS = {fault.name: fault for service in SERVICES for fault in faults_of(service)}
APPLICATIONS = {"shop": "app", "library-service": "server"}


@cache
def obliged(service):
    model = load(EXAMPLES / service.specification)
    return model, synthesize(model, thorough=True)


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    """Gives a service's folder, on the path. Its modules are forgotten afterwards."""

    def copied(name):
        folder = shutil.copytree(
            EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__")
        )
        monkeypatch.syspath_prepend(folder)
        return folder

    yield copied
    for source in tmp_path.glob("*/*.py"):
        sys.modules.pop(source.stem, None)


def ran(service, folder, only=None):
    model, suite = obliged(service)
    with HttpTarget(
        model, importlib.import_module(APPLICATIONS[service.folder]).app, folder / "http.yaml"
    ) as target:
        return run(suite, target, model=model, only=only)


@pytest.mark.parametrize("service", SERVICES[1:], ids=lambda each: each.folder)
def test_it_passes_the_thorough_suite(service, copy_of):
    done = ran(service, copy_of(service.folder))
    assert not done.not_passed
    assert not done.unchecked
    assert not obliged(service)[1].refusals


@pytest.mark.parametrize(
    ("name", "scenario"),
    [
        ("a third loan is allowed", "library.lending.Borrow/outcome/at-the-limit"),
        ("the earliest loan comes first", "library.lending.OpenLoans/view/order/due_at"),
        ("four weeks are too long", "library.lending.Borrow/outcome/lent/with/due_at==lent_at+672h"),
        ("a notice is tried once too often", "announce-a-fine/binding/on-failure"),
        ("the members are open to all", "library.lending.Members/grant/denied/library.lending.Visitor"),
    ],
)
def test_a_planted_fault_fails_the_scenario_that_one_would_expect(name, scenario, copy_of):
    fault = FAULTS[name]
    folder = copy_of(fault.service.folder)
    (folder / fault.file).write_text(fault.planted_in((folder / fault.file).read_text()))
    result = ran(fault.service, folder, [scenario]).results[scenario]
    assert result.status == "failed"
    assert result.problem.location is not None


def test_every_fault_of_the_benchmark_still_fits_its_service():
    for fault in FAULTS.values():
        source = (EXAMPLES / fault.service.folder / fault.file).read_text()
        assert fault.planted_in(source) != source


def test_a_scenario_about_what_the_service_hides_does_not_pass(copy_of):
    folder = copy_of("library-service")
    (folder / "http.yaml").write_text((folder / "http.yaml").read_text().partition("  events:")[0])
    words = ("--target-dir", folder, "--target", "server:app", "--binding", folder / "http.yaml")
    done = ess(
        "conform", "run", LIBRARY, *words, "--scenario", "*/binding/flow", "--scenario", "*/mail-is-down"
    )
    assert done.exit_code == 1
    assert "6 scenario(s) ran: 6 unsupported" in done.stdout
    assert done.stdout.count("the target does not show what bindings do") == 1
