"""A project on disk, driven through the command line."""

import json
import multiprocessing
import shlex
import signal
import sys
import time

from tests.support import ess, git

PYTHON = f"{shlex.quote(sys.executable)} -S"
AGENT = f"{PYTHON} agent.py"
CHECK = f"{PYTHON} check.py"
RATES, QUOTE, LEAFLET = (f"ARTIFACT/parcels/{name}" for name in ("rates", "quote", "leaflet"))


def sh(script):
    return f"sh -c {shlex.quote(script)}"


def recording(agent=AGENT):
    """The agent, with each prompt saved for `Folder.prompts`."""
    return sh(f"{{ tee -a ../prompts; printf '\\0' >> ../prompts; }} | {agent}")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def forked(work):
    """A process that is already doing `work`, without the cost of starting Python."""

    def heeding_ctrl_c():
        # A test run that was started in the background ignores it, and would hand that down.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.exit(work())

    process = multiprocessing.get_context("fork").Process(target=heeding_ctrl_c)
    process.start()
    return process


def exit_status(process):
    process.join(60)
    return process.exitcode


class Folder:
    def __init__(self, root):
        self.root = root
        self.tree = root / "code-from-spec"

    def put(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.put(path, self.read(path).replace(old, new))

    def node(self, name, body="", **fields):
        front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
        front = front and f"---\n{front}---\n"
        self.put(f"code-from-spec/{name}/_node.md", f"{front}# SPEC/{name}\n{body}")

    def edit_node(self, name, old, new):
        self.edit(f"code-from-spec/{name}/_node.md", old, new)

    def change_two_words(self):
        self.edit_node("parcels/rates", "more than", "at least")

    def regen(self, *words, stdin=None):
        return ess("regen", *words, "--root", self.root, stdin=stdin)

    def ok(self, *words, stdin=None):
        result = self.regen(*words, stdin=stdin)
        assert result.exit_code == 0, result.output
        return result.stdout_bytes.decode()

    def refusal(self, *words, stdin=None):
        result = self.regen(*words, stdin=stdin)
        assert result.exit_code == 1, result.output
        return result.stderr

    def status(self):
        return json.loads(self.regen("status", "--format", "json").stdout)

    def owed(self):
        status = self.status()
        assert status["errors"] == []
        return {name: states for name, states in status["artifacts"].items() if states}

    def errors(self):
        return [(error["node"], error["line"], error["rule"]) for error in self.status()["errors"]]

    def run(self, agent=AGENT, *words):
        """What became of each artifact."""
        result = self.regen("run", "--agent", agent, *words, "--format", "json")
        self.last_run = json.loads(result.stdout)
        assert result.exit_code == (4 if self.last_run["remaining"] else 0)
        return {outcome["name"]: outcome["result"] for outcome in self.last_run["outcomes"]}

    def start(self, *words):
        return forked(lambda: self.regen(*words).exit_code)

    def answering(self, *answers):
        """An agent that gives these answers in turn, and the last for ever."""
        for number, answer in enumerate(answers):
            self.put(f"../answers/{number}", answer)
        return recording(sh('cat >/dev/null; set -- ../answers/*; cat "$1"; [ $# = 1 ] || rm "$1"'))

    def prompts(self):
        return self.read("../prompts").split("\0")[:-1]

    def log(self):
        return [json.loads(line) for line in self.read("code-from-spec/.regen/log.jsonl").splitlines()]

    def snapshot(self):
        """Every file and folder, but for our git-ignored working files."""
        ours = {".regen", ".cache", ".manifest.lock", ".gitignore", ".git"}
        paths = [path for path in self.root.rglob("*") if not ours & set(path.relative_to(self.root).parts)]
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def git(self, *words):
        git(self.root, *words)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "A change")
