/* spawn [stay [fail]]: the ranks start two copies of it, which print their PATH. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Comm other;
  int rank;
  int number = 42;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
    MPI_Bcast(&number, 1, MPI_INT, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, other);
    MPI_Barrier(other); /* or a child may end while a parent is still connecting to it */
  } else {
    number = 0;
    MPI_Bcast(&number, 1, MPI_INT, 0, other);
    MPI_Barrier(other);
    printf("child %d got %d and %s\n", rank, number, getenv("PATH"));
    fflush(stdout);
    if (argc > 2) return 9;
  }
  /* Some libraries finish a barrier for the others only while they are called. */
  for (; argc > 1; usleep(10000))
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, other, &number, MPI_STATUS_IGNORE);
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
  return 0;
}
