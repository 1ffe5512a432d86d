"""Time and memory at one size and at ten times that, on 3 nodes of 4 slots."""

from collections.abc import Callable
from pathlib import Path

from bed import Bed, Failure, in_shell, testbed
from history import grow_history
from report import columns, duration, megabytes, percent
from usage import Controller

Figures = dict[str, str]


def cost(bed: Bed, command: str, runs: int) -> str:
    """With the client's peak memory."""
    return f"{duration(bed.time(command, runs))}, {megabytes(bed.peak_bytes(command))}"


def with_queue(bed: Bed, jobs: int, runs: int) -> Figures:
    submit = "beoctl run -d --no-mpi true"
    bed.sh("beoctl run -d --no-mpi -np 12 -J blocker sleep 1000")
    bed.sh(f"for _ in $(seq {jobs}); do {submit}; done 2>&1")
    controller = Controller(bed)
    figures = {
        "`run -d`": duration(bed.time(submit, runs)),
        "`jobs`": cost(bed, "beoctl jobs", runs),
        "Waiting controller, of a core": percent(controller.share_of_a_core(5)),
        "Running them all": duration(bed.time(in_shell("beoctl kill blocker; beoctl wait last"))),
        "Controller's peak memory": megabytes(controller.usage().peak),
    }
    if sum(job["state"] == "succeeded" for job in bed.json("beoctl jobs -a --json")) < jobs:
        raise Failure("not all queued jobs succeeded")
    return figures


def with_followers(bed: Bed, jobs: int, _runs: int) -> Figures:
    bed.sh("beoctl run -d --no-mpi -J first sleep 1000")
    bed.sh(f"for _ in $(seq {jobs}); do beoctl run -d --no-mpi --after first true; done 2>&1")
    figures = {"`kill` of that job": duration(bed.time("beoctl kill first"))}
    if bed.json("beoctl jobs --json"):
        raise Failure("not all followers were cancelled")
    return figures


def with_history(bed: Bed, jobs: int, runs: int) -> Figures:
    grow_history(bed, jobs)
    return {
        "`run true`": duration(bed.time("beoctl run -np 11 true", runs)),
        "`show last`": duration(bed.time("beoctl show last", runs)),
        "`top --once`": duration(bed.time("beoctl top --once", runs)),
        "`jobs -a`": cost(bed, "beoctl jobs -a", 3),
        "`jobs -a --json`": cost(bed, "beoctl jobs -a --json", 1),
        "Controller's peak memory": megabytes(Controller(bed).usage().peak),
    }


def with_log(bed: Bed, size_mb: int, runs: int) -> Figures:
    print_all = f"beoctl run -d -np 1 ./lines {size_mb * 10_000}; beoctl wait"
    return {
        "Printing it": duration(bed.time(in_shell(print_all))),
        "`attach`": cost(bed, "beoctl attach", runs),
        "`logs --tail 10`": cost(bed, "beoctl logs --tail 10", runs),
        "`logs`": cost(bed, in_shell("exec beoctl logs >/dev/null"), 3),
        "Controller's peak memory": megabytes(Controller(bed).usage().peak),
    }


def with_files(bed: Bed, files: int, _runs: int) -> Figures:
    bed.sh(
        f"for i in $(seq {files // 1000}); do "
        "mkdir -p tree/$i; seq 1000 | split -l 1 -a 3 - tree/$i/; done"
    )
    return {
        "`mirror check --deep`": cost(bed, "beoctl mirror check --deep tree", 3),
        "Controller's peak memory": megabytes(Controller(bed).usage().peak),
    }


def measure(build: Path, runs: int) -> None:
    kinds: list[tuple[str, int, Callable[[Bed, int, int], Figures]]] = [
        ("Queued jobs", 1000, with_queue),
        ("Jobs that follow one", 1000, with_followers),
        ("Jobs in the history", 10_000, with_history),
        ("MB in a log", 100, with_log),
        ("Files on the share", 20_000, with_files),
    ]
    for title, usual, measure_one in kinds:
        figures = []
        for size in (usual, 10 * usual):
            with testbed(build, 3) as bed:
                bed.add_nodes(3)
                figures.append(measure_one(bed, size, runs))
        columns(title, [f"{usual:,}", f"{10 * usual:,}"], figures)
