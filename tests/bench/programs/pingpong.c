/* `pingpong BYTES ROUNDS` on two ranks prints the seconds that a message takes one way. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc != 3 || size != 2) return MPI_Abort(MPI_COMM_WORLD, 2);
  const int bytes = atoi(argv[1]);
  const int rounds = atoi(argv[2]);
  char* const message = calloc(bytes, 1);
  double start = 0;
  for (int round = -rounds / 10; round < rounds; ++round) {
    if (round == 0) start = MPI_Wtime();
    if (rank == 0) MPI_Send(message, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(message, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(message, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%.10f\n", (MPI_Wtime() - start) / rounds / 2);
  free(message);
  return MPI_Finalize();
}
