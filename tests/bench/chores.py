"""The other commands, and what the checks cost, on 16 nodes."""

import statistics
from pathlib import Path

from bed import Bed, in_shell, testbed
from report import duration, row, table

NODES = 16


def cost_of_checks(bed: Bed, arguments: str, runs: int) -> str:
    """The median difference that --no-check makes, pair by pair."""
    commands = {"with": f"beoctl run {arguments}", "without": f"beoctl run --no-check {arguments}"}
    pairs = zip(*(done.seconds for done in bed.race(commands, 3 * runs).values()))
    return f"{1000 * statistics.median(checked - bare for checked, bare in pairs):.1f} ms"


def measure(build: Path, runs: int) -> None:
    with testbed(build, NODES) as bed:

        def time(title: str, command: str, count: int) -> None:
            row(title, duration(bed.time(command, count)))

        table("Work", "Time")
        row("`node add` of 16 nodes (1 run)", duration(bed.add_nodes(NODES)))
        bed.sh("head -c 100M /dev/urandom >/tmp/bulk")
        time("`cp` of 100 MB to 16 nodes (3 runs)", "beoctl cp -x head /tmp/bulk /tmp/", 3)
        bed.sh("beoctl exec rm /tmp/bulk")
        time("`--head … run -np 1 true`", "beoctl --head 10.77.0.10 run -np 1 true", runs)
        # It loads MPI's libraries, and is short enough for a few milliseconds to show.
        bed.sh("mpicc.mpich -xc - -xnone -Wl,--no-as-needed -o linked", stdin="int main(void) {}")
        three = "-np 3 -w node[1-3]"
        row("Launch checks on 3 nodes, for `true`", cost_of_checks(bed, f"{three} true", runs))
        row(
            "The same for a program linked with MPICH, and a file as its argument",
            cost_of_checks(bed, f"{three} ./linked ring", runs),
        )
        time("`doctor`", in_shell("beoctl doctor || (($? == 1))"), max(1, runs // 3))
        time("`mirror check`", "beoctl mirror check", runs)
        bed.root("node1", "bindfs /mirror /mirror; kill -STOP $(pgrep -x bindfs)")
        time("The same with one mount hung (3 runs)", in_shell("! beoctl mirror check"), 3)
