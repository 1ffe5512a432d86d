"""The controller with simulated nodes of 16 cores and 32 threads, on real TLS links."""

import time
from pathlib import Path

from bed import Bed, Failure, await_condition, in_shell, testbed
from report import columns, duration, megabytes, percent
from usage import Controller

SIZES = (100, 1000)
WATCH_S = 20


def are_all_up(bed: Bed, count: int) -> bool:
    nodes = bed.json("beoctl nodes --json")
    return sum(it["state"] == "up" and it["share"] == "ok" for it in nodes) == count


def measure_restart(bed: Bed, count: int) -> float:
    Controller(bed).kill()
    time.sleep(3)  # until the agents dial at their slowest
    start = time.monotonic()
    await_condition("all nodes to be back", lambda: are_all_up(bed, count))
    return time.monotonic() - start


def measure_queue(bed: Bed, count: int, runs: int) -> dict[str, str]:
    """One slot stays free on each node, and neighbours differ, so each job is placed anew."""
    bed.sh(f"beoctl run -d --no-mpi -N {count} -ppn 15 sleep")
    submit = "beoctl run -d --no-mpi -np 2 -c 2 true"
    bed.sh("for i in {1..300}; do beoctl run -d --no-mpi -np $((2 + i % 2)) -c 2 true; done")
    return {
        "`run -d` behind 300 waiting jobs": duration(bed.time(submit, runs)),
        "Controller meanwhile, of a core": percent(Controller(bed).share_of_a_core(5)),
    }


def measure_size(build: Path, count: int, runs: int) -> dict[str, str]:
    with testbed(build, 0) as bed:
        bed.sh("beoctl node drain head")
        with bed.start("./crowd", str(count)) as crowd:
            if crowd.stdout is None or crowd.stdout.readline() != "ready\n":
                raise Failure("the simulated nodes did not join")
            await_condition("all nodes to be up", lambda: are_all_up(bed, count))
            controller = Controller(bed)
            tasks = f"beoctl run --array 1-{2 * count} true"
            return {
                "Idle controller, of a core": percent(controller.share_of_a_core(WATCH_S)),
                "Its resident memory": megabytes(controller.usage().resident),
                "`nodes`": duration(bed.time("beoctl nodes", runs)),
                "`top --once`": duration(bed.time("beoctl top --once", runs)),
                "`run --no-mpi true` on every slot": duration(
                    bed.time(f"beoctl run --no-mpi -w sim[1-{count}] -ppn 16 true", runs)
                ),
                "`exec true`": duration(bed.time("beoctl exec true", runs)),
                "Array of two tasks for each node": duration(bed.time(tasks, 3)),
                "`mirror check`": duration(bed.time(in_shell("beoctl mirror check"), 3)),
                "The controller's peak memory, after those": megabytes(controller.usage().peak),
                "All up and checked, after its restart": duration(measure_restart(bed, count)),
                **measure_queue(bed, count, runs),
            }


def measure(build: Path, runs: int) -> None:
    figures = [measure_size(build, count, runs) for count in SIZES]
    columns("Simulated nodes", [f"{count:,}" for count in SIZES], figures)
