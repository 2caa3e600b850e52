"""How many mistakes of people's kinds each suite notices in a real service, and how many Schemathesis does.

Each fault is planted in a copy of an example service. The suites call it in process, and Schemathesis on
loopback.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from attrs import frozen

import ess
from ess.target import HttpTarget

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
LEAST_BY_DEFAULT, LEAST_WHEN_THOROUGH = 0.92, 0.97
# Schemathesis sends one token, so it gets one that may do everything.
_EVERY_ROLE = "Authorization: Bearer customer+manager+packer:sam"
_SEEDS_OF_THE_SOUND_SERVICE = 3


@frozen
class Service:
    folder: str
    specification: str
    module: str
    """It defines `app`."""
    has_openapi: bool


SERVICES = (Service("shop", "shop", "app", True), Service("library-service", "library", "server", False))


@frozen
class Fault:
    service: Service
    kind: str
    name: str
    file: str
    old: str
    new: str

    def planted_in(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise ValueError(f"`{self.name}` fits {source.count(self.old)} places of {self.file}")
        return source.replace(self.old, self.new)


@frozen
class Findings:
    default: bool
    thorough: bool
    schemathesis: frozenset[str]
    """Each check that failed, with its operation."""


def faults_of(service: Service) -> Iterator[Fault]:
    _, *entries = (
        (HERE / "planted" / f"{service.folder}.txt").read_text(encoding="utf-8").strip().split("\n\n")
    )
    for entry in entries:
        title, file, *lines = entry.split("\n")
        old, new = ("\n".join(line[1:] for line in lines if line[0] == mark) for mark in "-+")
        yield Fault(service, *title.split(": "), file, old, new)


@cache
def obliged(service: Service, *, thorough: bool) -> tuple[ess.Model, ess.Suite]:
    model = ess.load(EXAMPLES / service.specification)
    return model, ess.synthesize(model, thorough=thorough)


@contextlib.contextmanager
def copied(service: Service, fault: Fault | None = None) -> Iterator[Path]:
    """Its modules can be imported meanwhile, and are forgotten afterwards."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for source in filter(Path.is_file, (EXAMPLES / service.folder).iterdir()):
            text = source.read_text(encoding="utf-8")
            planted = fault.planted_in(text) if fault and fault.file == source.name else text
            (folder / source.name).write_text(planted, encoding="utf-8")
        sys.path.insert(0, scratch)
        try:
            yield folder
        finally:
            sys.path.remove(scratch)
            for source in folder.glob("*.py"):
                sys.modules.pop(source.stem, None)


def in_process(service: Service, model: ess.Model, folder: Path) -> HttpTarget:
    return HttpTarget(model, importlib.import_module(service.module).app, folder / "http.yaml")


def examined(service: Service, examples: int, fault: Fault | None = None, seed: int = 0) -> Findings:
    (model, default), (_, thorough) = (obliged(service, thorough=each) for each in (False, True))
    with copied(service, fault) as folder:
        with in_process(service, model, folder) as target:
            first = _failure(default, target, default.scenarios, must_pass=fault is None)
            # What failed once is likely to again, which only saves time.
            names = sorted(thorough.scenarios, key=lambda name: name != first)
            second = _failure(thorough, target, names, must_pass=fault is None)
        found = list(_fuzzed(service, folder, examples, seed)) if service.has_openapi and examples else []
    return Findings(first is not None, second is not None, frozenset(found))


def _failure(suite: ess.Suite, target: HttpTarget, names: Iterable[str], *, must_pass: bool) -> str | None:
    """Only a failure counts: an error or an unsupported step would not point at the fault."""
    for name in names:
        result = ess.run(suite, target, only=[name], deadline=0).results[name]
        if must_pass and not result.passed:
            raise AssertionError(f"the sound service does not pass {name}: {result.problem}")
        if result.status == "failed":
            return name
    return None


@contextlib.contextmanager
def _served(service: Service, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [
        sys.executable,
        "-m",
        "uvicorn",
        f"{service.module}:app",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _fuzzed(service: Service, folder: Path, examples: int, seed: int) -> Iterator[str]:
    report = folder / "events.ndjson"
    options = ["--header", _EVERY_ROLE, "--max-examples", str(examples), "--seed", str(seed), "--no-shrink"]
    options += ["--continue-on-failure", "--report-ndjson-path", str(report)]
    with _served(service, folder) as url:
        words = ["-m", "schemathesis.cli", "run", f"{url}/openapi.json", "--wait-for-schema", "120", *options]
        done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not report.exists():
        raise RuntimeError(f"Schemathesis did not run: {done.stdout[-500:]}{done.stderr[-500:]}")
    for line in report.read_text(encoding="utf-8").splitlines():
        recorded = json.loads(line).get("ScenarioFinished", {}).get("recorder", {})
        for case, checks in recorded.get("checks", {}).items():
            sent = recorded["cases"][case]["value"]
            yield from (
                f"{sent['method']} {sent['path']} {each['name']}"
                for each in checks
                if each["status"] == "failure"
            )


def _measured(
    service: Service, faults: list[Fault], examples: int, pool: ProcessPoolExecutor
) -> list[tuple[bool, ...]]:
    """Schemathesis notices a fault when a check fails that never fails on the sound service."""
    seeds = range(_SEEDS_OF_THE_SOUND_SERVICE if service.has_openapi and examples else 1)
    sound = list(pool.map(partial(examined, service, examples, None), seeds))
    usual = frozenset().union(*(each.schemathesis for each in sound))
    print(
        f"\n{service.folder}: the sound service passes both suites", *sorted(usual), sep="\n  Schemathesis: "
    )
    verdicts = []
    for fault, found in zip(faults, pool.map(partial(examined, service, examples), faults), strict=True):
        verdicts.append((found.default, found.thorough, bool(found.schemathesis - usual)))
        marks = "".join(letter if seen else "-" for letter, seen in zip("DTS", verdicts[-1], strict=True))
        print(
            marks,
            f"{fault.kind}: {fault.name}",
            *sorted(found.schemathesis - usual)[:1],
            sep="  ",
            flush=True,
        )
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--examples", type=int, default=25, help="of Schemathesis for each operation; 0 leaves it out"
    )
    parser.add_argument("--only", default="", help="faults whose service, kind or name has this text")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    rows: dict[str, list[tuple[bool, ...]]] = defaultdict(list)
    totals: dict[str, list[tuple[bool, ...]]] = {}
    with ProcessPoolExecutor(options.jobs) as pool:
        for service in SERVICES:
            wanted = [
                each
                for each in faults_of(service)
                if options.only in f"{service.folder} {each.kind}: {each.name}"
            ]
            if wanted:
                totals[service.folder] = _measured(service, wanted, options.examples, pool)
                for fault, verdict in zip(wanted, totals[service.folder], strict=True):
                    rows[fault.kind].append(verdict)
    everything = [verdict for verdicts in totals.values() for verdict in verdicts]
    print("\nkind              faults  default  thorough  Schemathesis (shop only)")
    for label, verdicts in {**rows, **totals, "all": everything}.items():
        default, thorough, fuzzer = map(sum, zip(*verdicts, strict=True))
        print(f"{label:17} {len(verdicts):6}  {default:7}  {thorough:8}  {fuzzer:12}")
    shares = default / len(everything), thorough / len(everything)
    print("noticed: {:.1%} by default, {:.1%} when thorough".format(*shares))
    return int(shares[0] < LEAST_BY_DEFAULT or shares[1] < LEAST_WHEN_THOROUGH)


if __name__ == "__main__":
    sys.exit(main())
