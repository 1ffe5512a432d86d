/* GPUs, told what to show by files in /tmp:
   gpus    how many there are; without it, one
   users   lines of "GPU PID", each with 1 GiB there
   hang    the driver hangs while it exists */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct User {
  unsigned pid;
  uint64_t memory;
  unsigned instances[2];
};

static unsigned indexes[8] = {0, 1, 2, 3, 4, 5, 6, 7};

int nvmlInit_v2(void) { return 0; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  strncpy(text, "470.1.2", size);
  return 0;
}

int nvmlSystemGetCudaDriverVersion(int* version) {
  *version = 11040;
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  while (access("/tmp/hang", F_OK) == 0) usleep(10000);
  FILE* file = fopen("/tmp/gpus", "r");
  if (file == NULL || fscanf(file, "%u", count) != 1) *count = 1;
  if (file != NULL) fclose(file);
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const unsigned** device) {
  *device = &indexes[index];
  return 0;
}

int nvmlDeviceGetName(const unsigned* device, char* name, unsigned size) {
  strncpy(name, "Stand-in 9000", size);
  return device == NULL;
}

int nvmlDeviceGetUUID(const unsigned* device, char* uuid, unsigned size) {
  char host[64];
  gethostname(host, sizeof host);
  snprintf(uuid, size, "GPU-%s.%u", host, *device);
  return 0;
}

int nvmlDeviceGetPersistenceMode(const unsigned* device, int* mode) {
  *mode = 0;
  return device == NULL;
}

int nvmlDeviceGetUtilizationRates(const unsigned* device, unsigned* rates) {
  rates[0] = 73;
  return device == NULL;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const unsigned* device, unsigned* count,
                                            struct User* users) {
  FILE* file = fopen("/tmp/users", "r");
  *count = 0;
  for (unsigned gpu, pid; file != NULL && fscanf(file, "%u %u", &gpu, &pid) == 2;) {
    if (gpu == *device) users[(*count)++] = (struct User){pid, 1 << 30, {0, 0}};
  }
  if (file != NULL) fclose(file);
  return 0;
}
