// Preloaded into a server. While the folder $DISK_SWITCHES has a file `hold`, the thread that loads
// the data reads nothing. While it has a file `fail`, syncs fail.
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int IsOn(const char* name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", getenv("DISK_SWITCHES"), name);
  return access(path, F_OK) == 0;
}

ssize_t pread(int fd, void* bytes, size_t size, off_t offset) {
  char thread[16] = "";
  prctl(PR_GET_NAME, thread);
  while (strcmp(thread, "apply") == 0 && IsOn("hold")) usleep(5000);
  return syscall(SYS_pread64, fd, bytes, size, offset);
}

ssize_t pread64(int fd, void* bytes, size_t size, off64_t offset) {
  return pread(fd, bytes, size, offset);
}

int fdatasync(int fd) {
  if (!IsOn("fail")) return (int)syscall(SYS_fdatasync, fd);
  errno = EIO;
  return -1;
}
