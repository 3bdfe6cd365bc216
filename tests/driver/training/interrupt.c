/* For LD_PRELOAD. Counts the calls that change files, and interrupts number INTERRUPT_AT: with SIGKILL if INTERRUPT_BY
 * is "kill", and otherwise as a full disk would. A write is interrupted half way. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(name, ...) ((long (*)(__VA_ARGS__))dlsym(RTLD_NEXT, name))

static int is_due(void) {
  static int calls;
  return ++calls == atoi(getenv("INTERRUPT_AT"));
}

static int interrupt(void) {
  static const char kNote[] = "interrupted\n";
  NEXT("write", int, const void*, size_t)(STDERR_FILENO, kNote, sizeof kNote - 1);
  if (strcmp(getenv("INTERRUPT_BY"), "kill") == 0) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  const int is_cut = descriptor > STDERR_FILENO && is_due();
  const ssize_t written = NEXT("write", int, const void*, size_t)(descriptor, bytes, is_cut ? count / 2 : count);
  return is_cut ? interrupt() : written;
}

int fsync(int descriptor) { return is_due() ? interrupt() : (int)NEXT("fsync", int)(descriptor); }

int rename(const char* from, const char* to) {
  return is_due() ? interrupt() : (int)NEXT("rename", const char*, const char*)(from, to);
}

int remove(const char* path) { return is_due() ? interrupt() : (int)NEXT("remove", const char*)(path); }
