/* `crunch ROUNDS` computes for a few milliseconds between reductions, and prints the seconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc != 2 || size < 2) return MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  double x = 0.3;
  for (int round = atoi(argv[1]); round > 0; --round) {
    for (int i = 0; i < 2000000; ++i) x = 3.9 * x * (1 - x);
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%.6f\n", MPI_Wtime() - start);
  return MPI_Finalize();
}
