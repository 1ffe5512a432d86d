/* fail HOW RANK: that rank fails while the others are talking to it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void last_words(void) { fprintf(stderr, "these are my last words\n"); }

static void fail(const char* how, MPI_Comm half) {
  if (strcmp(how, "abort-half") == 0) fprintf(stderr, "my database says: Connection refused\n");
  last_words();
  if (strcmp(how, "abort-half") == 0) MPI_Abort(half, 9);
  if (strcmp(how, "abort") == 0) {
    MPI_Abort(MPI_COMM_WORLD, 7);
    printf("MPI_Abort returned\n");
  }
  if (strcmp(how, "segv") == 0) raise(SIGSEGV);
  if (strcmp(how, "kill") == 0) raise(SIGKILL);
  if (strcmp(how, "bad-rank") == 0) MPI_Send(how, 1, MPI_CHAR, 9999, 0, MPI_COMM_WORLD);
  exit(strcmp(how, "exit") == 0 ? 4 : 0);
}

int main(int argc, char** argv) {
  static int data[20000];
  if (argc != 3) return 2;
  const char* how = argv[1];
  const int rank = atoi(getenv("BEO_RANK"));
  const int culprit = rank == atoi(argv[2]);
  if (culprit && strncmp(how, "early", 5) == 0) {
    last_words();
    return strcmp(how, "early-zero") == 0 ? 0 : 3;
  }
  MPI_Init(&argc, &argv);
  if (strcmp(how, "late") == 0) {
    MPI_Finalize();
    if (culprit) return 5;
    while (access("stop", F_OK) != 0) usleep(10000);
    printf("rank %d saved its results\n", rank);
    return 0;
  }
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  for (int round = 0;; ++round) {
    if (culprit && round == 2) fail(how, half);
    /* Peers fail differently over small messages and large ones. */
    MPI_Allreduce(MPI_IN_PLACE, data, atoi(argv[2]) % 2 ? 20000 : 1, MPI_INT, MPI_SUM,
                  MPI_COMM_WORLD);
  }
}
