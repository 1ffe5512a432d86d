"""A testbed with the build installed on its head, for as long as a `with` block lasts."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent
WORK = "/mirror/breca/work"
TIME_LIMIT_S = 900


class Failure(Exception):
    pass


@dataclass
class Runs:
    seconds: list[float]
    outputs: list[str]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


class Bed:
    def __init__(self, scratch: Path) -> None:
        self.environment = os.environ | {
            "TESTBED": str(scratch / "testbed"),
            "TESTBED_PREFIX": str(scratch / "prefix"),
            "TESTBED_OWNER": str(os.getpid()),
        }

    def call(self, tool: str, *words: str, stdin: str = "") -> str:
        """Runs one of the testbed's scripts."""
        try:
            result = subprocess.run(
                [str(TESTS / tool), *words],
                env=self.environment,
                input=stdin,
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_S,
            )
        except subprocess.TimeoutExpired as late:
            raise Failure(str(late)) from None
        if result.returncode != 0:
            raise Failure(f"{words[-1]}: exit {result.returncode}\n{result.stderr[-2000:]}")
        return result.stdout

    def sh(self, command: str, stdin: str = "") -> str:
        """Runs it as the cluster's owner, in the work folder on the head."""
        words = ("user", "head", "env", "-C", WORK, "bash", "-eo", "pipefail", "-c", command)
        return self.call("testbed", *words, stdin=stdin)

    def root(self, host: str, command: str) -> str:
        return self.call("testbed", "root", host, "bash", "-ec", command)

    def json(self, command: str) -> Any:
        return json.loads(self.sh(command))

    def start(self, *words: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [str(TESTS / "testbed"), "user", "head", "env", "-C", WORK, *words],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def race(self, commands: dict[str, str], runs: int, warm_up: int = 1) -> dict[str, Runs]:
        """No shell reads the commands: see `in_shell`."""
        words = {name: shlex.split(command) for name, command in commands.items()}
        plan = json.dumps({"commands": words, "runs": runs, "warm_up": warm_up})
        results = json.loads(self.sh("python3 race.py", stdin=plan))
        return {
            name: Runs([seconds for seconds, _ in done], [output for _, output in done])
            for name, done in results.items()
        }

    def time(self, command: str, runs: int = 1) -> float:
        return self.race({"it": command}, runs, warm_up=1 if runs > 3 else 0)["it"].median

    def peak_bytes(self, command: str) -> int:
        self.sh(f"/usr/bin/time -f %M -o /tmp/peak {command} >/dev/null")
        return 1024 * int(self.sh("cat /tmp/peak"))

    def add_nodes(self, count: int) -> float:
        """Returns the seconds that it took."""
        seconds = self.time(f"beoctl node add node[1-{count}] --slots 4")
        self.sh("beoctl node drain head; sync")  # or the first records wait behind the new files
        return seconds


def in_shell(command: str) -> str:
    return shlex.join(["bash", "-eo", "pipefail", "-c", command])


def await_condition(what: str, holds: Callable[[], bool], limit_s: float = 120) -> None:
    deadline = time.monotonic() + limit_s
    while not holds():
        if time.monotonic() > deadline:
            raise Failure(f"waited {limit_s} s for {what}")
        time.sleep(0.1)


@contextmanager
def testbed(build: Path, nodes: int) -> Iterator[Bed]:
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="beoctl-bench-", dir="/var/tmp") as folder:
        prefix = Path(folder) / "prefix"
        for part in ("bin", "libexec"):
            shutil.copytree(build / part, prefix / part)
        shutil.copytree(build / "tests/bench/programs", prefix / "work")
        shutil.copy(HERE / "race.py", prefix / "work")
        shutil.copy(prefix / "libexec/beoctl/node/libbeo-mpi.so", prefix / "work")
        subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
        bed = Bed(Path(folder))
        try:
            bed.call("testbed", "up", str(nodes))
            bed.call("testbed", "user", "head", "cp", "-r", "/opt/beo/work", WORK)
            yield bed
        finally:
            bed.call("testbed", "down")
