/* One GPU, whose driver hangs while /tmp/hang exists. */
#include <string.h>
#include <unistd.h>

int nvmlInit_v2(void) { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  while (access("/tmp/hang", F_OK) == 0) usleep(10000);
  *count = 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  *device = NULL;
  return index != 0;
}

int nvmlDeviceGetName(void* device, char* name, unsigned size) {
  strncpy(name, "Stand-in 9000", size);
  return device != NULL;
}

int nvmlDeviceGetUtilizationRates(void* device, unsigned* rates) {
  rates[0] = 73;
  return device != NULL;
}
