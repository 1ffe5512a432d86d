/* Stands in for an MPI library on UCX, which describes itself as $LIBRARY_VERSION. */
#include <stdio.h>
#include <stdlib.h>

signed char ucp_worker_create(char* name, const void* parameters, char** worker);
void* ucp_disconnect_nb(char* endpoint);

int PMPI_Get_library_version(char* text, int* length) {
  *length = snprintf(text, 8192, "%s", getenv("LIBRARY_VERSION"));
  return 0;
}

int mpi_init(void) {
  char* worker;
  return ucp_worker_create("mpi0", NULL, &worker) || ucp_worker_create("mpi1", NULL, &worker);
}

int mpi_finalize(void) { return ucp_disconnect_nb("mpi0") || ucp_disconnect_nb("mpi1"); }
