"""The example services share no code with the interpreter, so they check what the semantics says."""

import sys

import pytest

from benchmarks.faults import EXAMPLES, SERVICES, copied, faults_of, in_process, obliged
from ess import run
from tests.support import LIBRARY, ess

FAULTS = {fault.name: fault for service in SERVICES for fault in faults_of(service)}


def ran(service, fault=None, only=None):
    model, suite = obliged(service, thorough=True)
    with copied(service, fault) as folder, in_process(service, model, folder) as target:
        return run(suite, target, model=model, only=only)


@pytest.mark.parametrize("service", SERVICES, ids=lambda each: each.folder)
def test_it_passes_the_thorough_suite(service):
    done = ran(service)
    assert not done.not_passed
    assert not done.unchecked
    assert not obliged(service, thorough=True)[1].refusals


@pytest.mark.parametrize(
    ("name", "scenario"),
    [
        ("every order changes status", "shop.store.Pay/outcome/paid"),
        ("a cancellation keeps the stock", "shop.store.Cancel/outcome/cancelled"),
        ("stock is taken before it is checked", "shop.store.Buy/outcome/sold-out"),
        ("a third loan is allowed", "library.lending.Borrow/outcome/at-the-limit"),
        ("the earliest loan comes first", "library.lending.OpenLoans/view/order/due_at"),
        ("four weeks are too long", "library.lending.Borrow/outcome/lent"),
        ("a notice is tried once too often", "announce-a-fine/binding/on-failure"),
        ("the members are open to all", "library.lending.Members/grant/denied/library.lending.Visitor"),
    ],
)
def test_a_planted_fault_fails_the_scenario_that_one_would_expect(name, scenario):
    result = ran(FAULTS[name].service, FAULTS[name], [scenario]).results[scenario]
    assert result.status == "failed"
    assert result.problem.location is not None


def test_every_fault_of_the_benchmark_still_fits_its_service():
    for fault in FAULTS.values():
        source = (EXAMPLES / fault.service.folder / fault.file).read_text()
        assert fault.planted_in(source) != source


def test_a_scenario_about_what_the_service_hides_does_not_pass(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    wanted = ("--scenario", "*/binding/flow", "--scenario", "*/mail-is-down")
    with copied(SERVICES[1]) as folder:
        binding = folder / "http.yaml"
        binding.write_text(binding.read_text().partition("  events:")[0])
        done = ess("conform", "run", LIBRARY, "--target", "server:app", "--binding", binding, *wanted)
    assert done.exit_code == 1
    assert "6 scenario(s) ran: 6 unsupported" in done.stdout
    assert done.stdout.count("the target does not show what bindings do") == 1
