/* dynamic names|session|child COMMAND: the less usual things that MPI asks of a process manager. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The last rank publishes a port, and rank 0 finds it by its name for as long as that stands. */
static void names(int rank, int size) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (rank == size - 1) MPI_Publish_name("ocean", MPI_INFO_NULL, strcpy(port, "harbour"));
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0 && MPI_Lookup_name("ocean", MPI_INFO_NULL, port) == MPI_SUCCESS)
    printf("found %s\n", port);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) MPI_Unpublish_name("ocean", MPI_INFO_NULL, port);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0 && MPI_Lookup_name("ocean", MPI_INFO_NULL, port) != MPI_SUCCESS) printf("gone\n");
}

static int session(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  MPI_Session own;
  MPI_Group group;
  MPI_Comm all;
  int count = 1;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
  MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, all);
  printf("session of %d\n", count);
  MPI_Group_free(&group);
  MPI_Comm_free(&all);
  return MPI_Session_finalize(&own);
#else
  return 2;
#endif
}

int main(int argc, char** argv) {
  int rank, size, status = 0;
  if (argc < 2) return 2;
  if (strcmp(argv[1], "session") == 0) return session();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(argv[1], "names") == 0) names(rank, size);
  if (strcmp(argv[1], "child") == 0 && argc > 2) status = system(argv[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status != 0;
}
