/* count [CODE]: every rank prints "rank R line N" in step with the others, so that a lost or
 * repeated line shows, until a file named "stop" exists. Then each prints "rank R end N", and
 * rank 0 makes a file "counted" and exits with CODE. SIGUSR1 is acknowledged on stderr. With
 * COUNT_SAVES set, SIGTERM stops it in the same orderly way. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t signalled, terminated;

static void on_signal(int number) { *(number == SIGTERM ? &terminated : &signalled) = number; }

/* MPICH's own waiting spins, and the tests may have few cores. */
static int any_rank(int flag) {
  int result, done = 0;
  MPI_Request request;
  MPI_Iallreduce(&flag, &result, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  while (!done) {
    usleep(5000);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return result;
}

int main(int argc, char** argv) {
  int rank, line = 0;
  signal(SIGUSR1, on_signal);
  if (getenv("COUNT_SAVES")) signal(SIGTERM, on_signal);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  do {
    printf("rank %d line %d\n", rank, ++line);
    fflush(stdout);
    if (signalled) fprintf(stderr, "rank %d got signal %d\n", rank, signalled);
    signalled = 0;
  } while (!any_rank(terminated || access("stop", F_OK) == 0));
  printf("rank %d end %d\n", rank, line);
  if (rank == 0) close(creat("counted", 0644));
  MPI_Finalize();
  if (terminated) fprintf(stderr, "rank %d saved\n", rank);
  return rank == 0 && argc > 1 ? atoi(argv[1]) : 0;
}
