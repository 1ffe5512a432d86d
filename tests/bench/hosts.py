"""Launches on up to 128 real testbed hosts, which have 1 and 2 slots by turns."""

from pathlib import Path

from bed import Bed, Failure, in_shell, testbed
from report import duration, row, table

SIZES = (16, 32, 64, 128)


def ranks_on(nodes: int) -> int:
    return nodes * 3 // 2


def run_ring(bed: Bed, title: str, placement: str) -> list[str]:
    """Returns the node of each rank."""
    ranks = ranks_on(SIZES[-1])
    command = in_shell(f"beoctl run {placement} ./ring | sort -nk2 | grep ' of {ranks} ' >ranks")
    done = bed.race({"it": command}, 1, warm_up=0)["it"]
    nodes = [line.split()[5] for line in bed.sh("cat ranks").splitlines()]
    if len(nodes) != ranks:
        raise Failure(f"{title}: only {len(nodes)} of {ranks} ranks answered")
    row(title, duration(done.median))
    return nodes


def measure(build: Path, runs: int) -> None:
    most = SIZES[-1]
    with testbed(build, most) as bed:
        bed.sh("cat >hosts", stdin="".join(f"node{i + 1}:{1 + i % 2}\n" for i in range(most)))
        bed.sh("beoctl node add -f hosts; beoctl node drain head; sync")
        commands = {str(it): f"beoctl run -w node[1-{it}] true" for it in SIZES}
        results = bed.race(commands, runs)
        table("Nodes", "Ranks", "`run true`", "For each node")
        for nodes in SIZES:
            seconds = results[str(nodes)].median
            row(str(nodes), str(ranks_on(nodes)), duration(seconds), duration(seconds / nodes))
        table(f"`ring.c` on {most} nodes, 1 run", "Time")
        run_ring(bed, "On every slot", "")
        in_order = [f"node{i + 1}" for i in range(most) for _ in range(1 + i % 2)]
        if run_ring(bed, "By a machinefile, in its order", "-f hosts") != in_order:
            raise Failure("the ranks were not in the machinefile's order")
