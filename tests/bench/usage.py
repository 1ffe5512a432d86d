"""What processes on the testbed use, from /proc."""

import os
import time
from dataclasses import dataclass

from bed import Bed, await_condition

TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


@dataclass
class Usage:
    cpu_seconds: float  # also of the children that they have reaped
    resident: int
    private: int  # of the resident bytes, those that are no file's
    peak: int


def usage_of(bed: Bed, host: str, name_pattern: str) -> Usage:
    """Summed over the processes whose whole name matches."""
    text = bed.root(
        host,
        f"pids=$(pgrep -x '{name_pattern}'); for pid in $pids; do "
        "sed 's/.*) /stat: /' /proc/$pid/stat; cat /proc/$pid/status; done || true",
    )
    return parse_usage(text)


def parse_usage(text: str) -> Usage:
    ticks = 0
    sizes = dict.fromkeys(("VmRSS:", "RssAnon:", "VmHWM:"), 0)
    for key, *values in (line.split() for line in text.splitlines()):
        if key == "stat:":
            ticks += sum(int(value) for value in values[11:15])
        elif key in sizes:
            sizes[key] += 1024 * int(values[0])
    return Usage(ticks / TICKS_A_SECOND, *sizes.values())


class Controller:
    def __init__(self, bed: Bed) -> None:
        self.bed = bed
        status = bed.json("beoctl status --json")
        self.pid = status["pid"]
        self.database = status["state_dir"] + "/controller/beo.db"

    def usage(self) -> Usage:
        proc = f"/proc/{self.pid}"
        return parse_usage(self.bed.sh(f"sed 's/.*) /stat: /' {proc}/stat; cat {proc}/status"))

    def share_of_a_core(self, seconds: float) -> float:
        before, start = self.usage(), time.monotonic()
        time.sleep(seconds)
        return (self.usage().cpu_seconds - before.cpu_seconds) / (time.monotonic() - start)

    def kill(self) -> None:
        """The next command starts another."""
        self.bed.sh(f"kill -KILL {self.pid}")
        files = f"ls /proc/{self.pid}/fd 2>/dev/null || true"
        await_condition("the controller to end", lambda: self.bed.sh(files) == "")
