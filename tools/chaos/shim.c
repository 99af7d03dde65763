// Preloaded into a server under test, to shift its wall clock and to stall its disk syncs.
// Monotonic clocks stay true. The controls are in the file that HOLDFAST_CHAOS_CONTROLS names,
// which shim.py writes while the server runs. Any thread may call in.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

struct Controls {
  _Atomic int64_t clock_offset_s;
  _Atomic int64_t disk_stalled;
};

// Other libraries' constructors may run before ours.
static const struct Controls kNeutral;
static const struct Controls* controls = &kNeutral;

// The C library's own version of a function that this file replaces.
#define REAL(name)                               \
  ({                                             \
    static void* _Atomic found;                  \
    if (!found) found = dlsym(RTLD_NEXT, #name); \
    (__typeof__(&name))found;                    \
  })

__attribute__((constructor)) static void MapControls(void) {
  const char* path = getenv("HOLDFAST_CHAOS_CONTROLS");
  const int file = path ? open(path, O_RDONLY) : -1;
  const void* mapped = mmap(NULL, sizeof *controls, PROT_READ, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) {
    perror("HOLDFAST_CHAOS_CONTROLS");
    abort();
  }
  close(file);
  controls = mapped;
}

int clock_gettime(clockid_t clock, struct timespec* now) {
  const int result = REAL(clock_gettime)(clock, now);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    now->tv_sec += controls->clock_offset_s;
  }
  return result;
}

int gettimeofday(struct timeval* now, void* zone) {
  const int result = REAL(gettimeofday)(now, zone);
  if (result == 0) now->tv_sec += controls->clock_offset_s;
  return result;
}

time_t time(time_t* out) {
  const time_t now = REAL(time)(NULL) + controls->clock_offset_s;
  if (out) *out = now;
  return now;
}

// The kernel compares deadlines with the true clock, so those on the wall clock are shifted back.
// A condition variable does not tell which clock it uses, but no uptime reaches 30 years.
static struct timespec TrueDeadline(const struct timespec* deadline) {
  struct timespec shifted = *deadline;
  if (shifted.tv_sec > 1000000000 && shifted.tv_sec < INT64_MAX / 2) {
    shifted.tv_sec -= controls->clock_offset_s;
  }
  return shifted;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const struct timespec* deadline) {
  const struct timespec shifted = TrueDeadline(deadline);
  return REAL(pthread_cond_timedwait)(condition, mutex, &shifted);
}

int sem_timedwait(sem_t* semaphore, const struct timespec* deadline) {
  const struct timespec shifted = TrueDeadline(deadline);
  return REAL(sem_timedwait)(semaphore, &shifted);
}

// Abseil, and so gRPC, waits on futexes directly.
long syscall(long number, ...) {
  long word[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; ++i) word[i] = va_arg(list, long);
  va_end(list);
  struct timespec shifted;
  if (number == SYS_futex && (word[1] & FUTEX_CLOCK_REALTIME) && word[3]) {
    shifted = TrueDeadline((const struct timespec*)word[3]);
    word[3] = (long)&shifted;
  }
  return REAL(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}

static void AwaitDisk(void) {
  while (controls->disk_stalled) usleep(5000);
}

int fsync(int file) {
  AwaitDisk();
  return REAL(fsync)(file);
}

int fdatasync(int file) {
  AwaitDisk();
  return REAL(fdatasync)(file);
}
