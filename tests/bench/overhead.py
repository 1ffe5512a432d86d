"""What beoctl costs a node: while it is idle, and while a job runs."""

import statistics
import time
from pathlib import Path

from bed import Bed, testbed
from report import duration, megabytes, percent, row, table
from rivals import CURE, mpirun
from usage import Usage, usage_of

NODES = 8
IDLE_S = 120
DAEMONS = {"beoctl's agent with its helpers": "beod|beo-.*", "slurmd with munged": "slurmd|munged"}


def measure_idle(bed: Bed) -> None:
    def look() -> dict[str, list[Usage]]:
        hosts = [f"node{number + 1}" for number in range(NODES)]
        return {name: [usage_of(bed, host, it) for host in hosts] for name, it in DAEMONS.items()}

    bed.sh("beoctl run true; srun -N 8 true")
    time.sleep(10)
    start = time.monotonic()
    looks = [look()]
    for turn in range(1, 9):
        time.sleep(max(0, start + turn * IDLE_S / 8 - time.monotonic()))
        looks.append(look())
    table(f"Idle, on {NODES} nodes for {IDLE_S} s", "Of a core", "Resident", "At most", "Private")
    for name in DAEMONS:
        used = sum(b.cpu_seconds - a.cpu_seconds for a, b in zip(looks[0][name], looks[-1][name]))
        seen = [usage for one in looks for usage in one[name]]
        row(
            name,
            percent(used / NODES / IDLE_S),
            megabytes(statistics.median(it.resident for it in seen)),
            megabytes(max(it.resident for it in seen)),
            megabytes(statistics.median(it.private for it in seen)),
        )


def spread(outputs: list[str]) -> str:
    seconds = sorted(float(output) for output in outputs)
    low, high = seconds[len(seconds) // 4], seconds[-1 - len(seconds) // 4]
    return f"{duration(statistics.median(seconds))} ({duration(low)} to {duration(high)})"


def measure_jobs(bed: Bed, runs: int) -> None:
    # Testbed nodes have the same cores, so each is told which to take.
    bed.sh("cat >apart", stdin="node1:1 binding=user:0\nnode2:1 binding=user:1\n")
    bed.sh("cat >together", stdin="node1:2 binding=user:0,1\n")
    table("By the job's own clock; median and quartiles", "beoctl", "mpirun over ssh")
    for title, hosts, program in (
        ("8 bytes between two nodes", "apart", "./pingpong 8 10000"),
        ("1 MB between two nodes", "apart", "./pingpong 1000000 300"),
        ("8 bytes within a node", "together", "./pingpong 8 500000"),
        ("A compute-bound job on two nodes", "apart", "./crunch 200"),
    ):
        commands = {
            "beoctl": f"beoctl run -f {hosts} {program}",
            "mpirun": mpirun(f"-f {hosts} -genv LD_PRELOAD {CURE} {program}"),
        }
        row(title, *(spread(done.outputs) for done in bed.race(commands, runs).values()))


def measure(build: Path, runs: int) -> None:
    with testbed(build, NODES) as bed:
        bed.add_nodes(NODES)
        bed.call("testbed-slurm", str(NODES))
        measure_idle(bed)
        measure_jobs(bed, runs)
