"""The command lines of beoctl's peers."""

from bed import WORK, Bed

# Without it most runs of an MPI program would never end.
CURE = f"{WORK}/libbeo-mpi.so"
SHARED_SSH = f"-F {WORK}/control_master"


def open_control_masters(bed: Bed, nodes: int) -> None:
    settings = "ControlMaster auto\nControlPath /tmp/ssh-%h\nControlPersist yes\n"
    bed.sh("cat >control_master", stdin=settings)
    bed.sh(f"for n in $(seq {nodes}); do ssh {SHARED_SSH} node$n true &>/dev/null; done")


def mpirun(arguments: str, control_master: bool = False) -> str:
    start = f"env HYDRA_LAUNCHER_EXTRA_ARGS='{SHARED_SSH}' " if control_master else ""
    return f"{start}mpirun.mpich -launcher ssh {arguments}"


def pdsh(arguments: str, control_master: bool = False) -> str:
    start = f"env PDSH_SSH_ARGS_APPEND='{SHARED_SSH}' " if control_master else ""
    return f"{start}pdsh -S -R ssh {arguments}"
