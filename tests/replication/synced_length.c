// Preloaded into a server, notes on each file how much of it has been synced. The note is an
// extended attribute, so it follows the file through renames and links.
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

// The log writes over what its files hold, each record after the last. So what counts of such a
// file ends with its latest write.
enum { kDescriptors = 1024 };
static _Atomic long long written_end[kDescriptors];

ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  const ssize_t written = syscall(SYS_pwrite64, fd, bytes, size, offset);
  if (written > 0 && fd < kDescriptors) written_end[fd] = offset + written;
  return written;
}

int close(int fd) {
  if (fd >= 0 && fd < kDescriptors) written_end[fd] = 0;
  return (int)syscall(SYS_close, fd);
}

static int SyncAndNote(long call, int fd) {
  struct stat before;
  if (fstat(fd, &before) != 0) return -1;
  if (fd < kDescriptors && written_end[fd] != 0) before.st_size = written_end[fd];
  if (syscall(call, fd) != 0) return -1;
  char text[32];
  const int size = snprintf(text, sizeof text, "%lld", (long long)before.st_size);
  fsetxattr(fd, "user.synced", text, size, 0);
  return 0;
}

int fsync(int fd) { return SyncAndNote(SYS_fsync, fd); }
int fdatasync(int fd) { return SyncAndNote(SYS_fdatasync, fd); }
