// Preloaded into a server, notes on each file how much of it has been synced. The note is an
// extended attribute, so it follows the file through renames and links.
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static int SyncAndNote(long call, int fd) {
  struct stat before;
  if (fstat(fd, &before) != 0 || syscall(call, fd) != 0) return -1;
  char text[32];
  const int size = snprintf(text, sizeof text, "%lld", (long long)before.st_size);
  fsetxattr(fd, "user.synced", text, size, 0);
  return 0;
}

int fsync(int fd) { return SyncAndNote(SYS_fsync, fd); }
int fdatasync(int fd) { return SyncAndNote(SYS_fdatasync, fd); }
