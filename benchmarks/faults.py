"""How many mistakes of people's kinds each suite notices in a real service, and how many Schemathesis does.

Each fault is planted in a copy of an example service, which is then served on loopback for all three.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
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
    serving: tuple[str, ...]
    """The arguments of Python that serve it, less the port."""
    has_openapi: bool


SERVICES = (
    Service("shop", "shop", ("-m", "uvicorn", "app:app", "--host", "127.0.0.1", "--port"), True),
    Service("library-service", "library", ("server.py",), False),
)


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
def _obliged(service: Service) -> tuple[ess.Model, ess.Suite, ess.Suite]:
    model = ess.load(EXAMPLES / service.specification)
    return model, ess.synthesize(model), ess.synthesize(model, thorough=True)


def examined(service: Service, examples: int, fault: Fault | None = None, seed: int = 0) -> Findings:
    model, *suites = _obliged(service)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(EXAMPLES / service.folder, Path(scratch, "service")))
        if fault is not None:
            source = folder / fault.file
            source.write_text(fault.planted_in(source.read_text(encoding="utf-8")), encoding="utf-8")
        with _served(service, folder) as url, HttpTarget(model, url, folder / "http.yaml") as target:
            noticed = [_notices(suite, target, must_pass=fault is None) for suite in suites]
            target.begin_scenario("schemathesis")
            found = _fuzzed(url, folder, examples, seed) if service.has_openapi and examples else ()
    return Findings(*noticed, frozenset(found))


def _notices(suite: ess.Suite, target: HttpTarget, *, must_pass: bool) -> bool:
    """Only a failure counts: an error or an unsupported step would not point at the fault."""
    for name in suite.scenarios:
        result = ess.run(suite, target, only=[name]).results[name]
        if must_pass and not result.passed:
            raise AssertionError(f"the sound service does not pass {name}: {result.problem}")
        if result.status == "failed":
            return True
    return False


@contextlib.contextmanager
def _served(service: Service, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [sys.executable, "-B", *service.serving, str(port)]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _fuzzed(url: str, folder: Path, examples: int, seed: int) -> Iterator[str]:
    report = folder / "events.ndjson"
    options = ["--header", _EVERY_ROLE, "--max-examples", str(examples), "--seed", str(seed), "--no-shrink"]
    options += ["--continue-on-failure", "--report-ndjson-path", str(report)]
    words = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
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
