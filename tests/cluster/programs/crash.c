/* Rank 0 crashes inside the MPI library, and then rank 1 exits with code 4. */
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank;
  int pid = getpid();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Comm_size(MPI_COMM_WORLD, (int*)16);
  while (kill(pid, 0) == 0) usleep(1000);
  _exit(4);
}
