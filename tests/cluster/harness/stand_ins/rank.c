/* rank LIBRARY local|global|singleton: loads the application, runs it with a launcher that
 * answers one barrier, and prints what the launcher was sent. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

int main(int argc, char** argv) {
  static const char answer[] = "cmd=barrier_out\n";
  int pmi[2];
  char number[16], sent[256];
  if (argc != 3 || socketpair(AF_UNIX, SOCK_STREAM, 0, pmi) != 0) return 2;
  send(pmi[0], answer, strlen(answer), 0);
  snprintf(number, sizeof number, "%d", pmi[1]);
  if (strcmp(argv[2], "singleton") != 0) setenv("PMI_FD", number, 1);

  const int scope = strcmp(argv[2], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
  void* application = dlopen(argv[1], RTLD_NOW | scope);
  if (application == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  int (*run)(void) = (int (*)(void))dlsym(application, "run");
  const int failed = run();

  const ssize_t length = recv(pmi[0], sent, sizeof sent, MSG_DONTWAIT);
  if (length > 0) fwrite(sent, 1, length, stdout);
  return failed;
}
