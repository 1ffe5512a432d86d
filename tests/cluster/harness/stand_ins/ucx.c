/* Stands in for libucp, and prints what reaches it. A worker or an endpoint is its name. */
#include <stdio.h>

signed char ucp_worker_create(char* name, const void* parameters, char** worker) {
  (void)parameters;
  printf("create %s\n", name);
  *worker = name;
  return 0;
}

unsigned ucp_worker_progress(char* worker) {
  printf("progress %s\n", worker);
  return 0;
}

void* ucp_disconnect_nb(char* endpoint) {
  printf("flush %s\n", endpoint);
  return NULL;
}
