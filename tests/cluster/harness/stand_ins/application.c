/* A library that uses UCX by itself, as well as through MPI. */
#include <stddef.h>

signed char ucp_worker_create(char* name, const void* parameters, char** worker);
void* ucp_disconnect_nb(char* endpoint);
int mpi_init(void);
int mpi_finalize(void);

int run(void) {
  char* worker;
  return mpi_init() || ucp_worker_create("own", NULL, &worker) || ucp_disconnect_nb("own") ||
         mpi_finalize() || ucp_disconnect_nb("own");
}
