"""beoctl beside Slurm, mpirun over ssh and pdsh, on 16 nodes of 4 slots."""

from pathlib import Path

from bed import Bed, Failure, Runs, in_shell, testbed
from history import grow_history
from report import duration, row, table
from rivals import CURE, mpirun, open_control_masters, pdsh

NODES = 16
LINES_A_RANK = 500_000
COLUMNS = ("beoctl", "Slurm", "over ssh", "with ControlMaster")


def compare(bed: Bed, title: str, runs: int, *commands: str) -> dict[str, Runs]:
    """The commands are in the order of the columns."""
    results = bed.race(dict((it for it in zip(COLUMNS, commands) if it[1])), runs)
    ours = results["beoctl"].median
    cells = [
        f"{duration(results[name].median)} ({results[name].median / ours:.1f}×)"
        if name in results
        else ""
        for name in COLUMNS[1:]
    ]
    row(title, duration(ours), *cells)
    return results


def both_mpiruns(arguments: str) -> tuple[str, str]:
    return mpirun(arguments), mpirun(arguments, control_master=True)


def compare_launches(bed: Bed, runs: int) -> None:
    three = "-n 11 -hosts node1:4,node2:4,node3:3"
    sixteen = "-n 16 -hosts " + ",".join(f"node{number + 1}" for number in range(NODES))
    compare(
        bed, "`true`, 11 ranks on 3 nodes", runs,
        "beoctl run -np 11 -w node[1-3] true",
        "srun -n 11 -w node[1-3] true",
        *both_mpiruns(f"{three} true"),
    )
    compare(
        bed, "`true`, 16 ranks on 16 nodes", runs,
        "beoctl run -np 16 -ppn 1 true",
        "srun -n 16 -N 16 true",
        *both_mpiruns(f"{sixteen} true"),
    )
    rings = compare(
        bed, "`ring.c`, 11 ranks on 3 nodes", runs,
        "beoctl run -np 11 -w node[1-3] ./ring",
        f"srun -n 11 -w node[1-3] --export=ALL,LD_PRELOAD={CURE} ./ring",
        *both_mpiruns(f"{three} -genv LD_PRELOAD {CURE} ./ring"),
    )
    for name, done in rings.items():
        if any(output.count(" of 11 ") != 11 for output in done.outputs):
            raise Failure(f"the ranks did not form one job, with {name}")
    compare(
        bed, "The same with `BEO_YIELD=0`, so that all spin alike", runs,
        "env BEO_YIELD=0 beoctl run -np 11 -w node[1-3] ./ring",
        f"srun -n 11 -w node[1-3] --export=ALL,LD_PRELOAD={CURE} ./ring",
    )
    compare(
        bed, "`exec true` on 16 nodes; pdsh", runs,
        "beoctl exec -w node[1-16] true",
        "",
        pdsh("-w node[1-16] true"),
        pdsh("-w node[1-16] true", control_master=True),
    )


def compare_arrays(bed: Bed, runs: int) -> None:
    # `sbatch --wait` would look only every few seconds.
    until_done = "while [[ $(squeue -h) ]]; do sleep 0.2; done"
    compare(
        bed, "Array of 500 `true` tasks; sbatch", runs,
        "beoctl run --array 1-500 true",
        in_shell(f"mkdir -p out; sbatch -o out/%a --array=1-500 --wrap true; {until_done}"),
    )


def compare_output(bed: Bed, runs: int) -> None:
    program = f"./lines {LINES_A_RANK} | ./lines"
    commands = (
        f"beoctl run -np 4 -w node[1-4] {program}",
        f"srun -n 4 -w node[1-4] {program}",
        *both_mpiruns(f"-n 4 -hosts node1,node2,node3,node4 {program}"),
    )
    results = compare(bed, "200 MB of lines from 4 nodes", runs, *map(in_shell, commands))
    whole = {
        name: min(int(output.split()[0]) for output in done.outputs)
        for name, done in results.items()
    }
    row(
        "Of those 2,000,000 lines, damaged in the worst run",
        *(str(4 * LINES_A_RANK - whole[name]) for name in COLUMNS),
    )
    if set(results["beoctl"].outputs) != {f"{4 * LINES_A_RANK} 0\n"}:
        raise Failure("beoctl damaged lines")


def compare_lists(bed: Bed, runs: int, when: str) -> None:
    compare(bed, f"`nodes`{when}; sinfo", runs, "beoctl nodes", "sinfo -N")
    compare(bed, f"`jobs`{when}; sinfo", runs, "beoctl jobs", "sinfo -N")


def measure(build: Path, runs: int) -> None:
    with testbed(build, NODES) as bed:
        bed.add_nodes(NODES)
        bed.call("testbed-slurm", str(NODES))
        open_control_masters(bed, NODES)
        table("Work", *COLUMNS)
        compare_launches(bed, runs)
        compare_arrays(bed, max(1, runs // 5))
        compare_output(bed, max(1, runs // 3))
        compare_lists(bed, runs, "")
        grow_history(bed, 100_000)
        compare_lists(bed, runs, ", after 100,000 jobs")
