#define _GNU_SOURCE
#include "replace.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  char target[PATH_MAX], temporary[PATH_MAX + 64]; /* the temporary is "" for a file that is written in place */
  FILE *file;
} PendingFile;

static int LastError(void)
{
  const int error = errno;
  return error ? error : EIO;
}

/* The stream takes over the descriptor. On failure the descriptor is closed. */
static int OpenStream(int descriptor, bool is_ready, FILE **file)
{
  *file = is_ready ? fdopen(descriptor, "wb") : NULL;
  if (*file) return 0;
  const int error = LastError();
  (void)close(descriptor);
  return error;
}

int OpenInPlace(const char path[], FILE **file)
{
  const int descriptor = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return errno == ENXIO ? EPIPE : LastError();
  return OpenStream(descriptor, fcntl(descriptor, F_SETFL, 0) == 0, file);
}

int WriteInPlace(FILE *file, FileWriter *writer, const void *contents)
{
  errno = 0;
  return writer(file, contents) && fflush(file) == 0 ? 0 : LastError();
}

/* The temporary lies beside the target, since a rename cannot leave its file system. */
static int OpenPending(const char path[], PendingFile *pending)
{
  static atomic_uint serial;
  struct stat old;
  int descriptor;
  const bool exists = stat(path, &old) == 0;
  *pending->temporary = 0;
  if (!exists && (errno != ENOENT || !*path)) return LastError();
  if (exists && !S_ISREG(old.st_mode)) return OpenInPlace(path, &pending->file);
  if (exists && (access(path, W_OK) || !realpath(path, pending->target))) return LastError();
  if (!exists) (void)snprintf(pending->target, sizeof pending->target, "%s", path);
  do {
    (void)snprintf(pending->temporary, sizeof pending->temporary, "%s.%d.%u.part", pending->target, (int)getpid(),
                   serial++);
    descriptor = open(pending->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) return LastError();
  if (exists) (void)fchmod(descriptor, old.st_mode & 0777); /* some file systems have no modes */
  const int error = OpenStream(descriptor, true, &pending->file);
  if (error) (void)unlink(pending->temporary);
  return error;
}

int ReplaceFile(const char path[], FileWriter *writer, const void *contents, bool durable)
{
  PendingFile pending;
  int error = OpenPending(path, &pending);
  if (error) return error;
  error = WriteInPlace(pending.file, writer, contents);
  if (!error && durable && *pending.temporary && fsync(fileno(pending.file))) error = LastError();
  if (fclose(pending.file) && !error) error = LastError();
  if (!*pending.temporary) return error;
  if (!error && rename(pending.temporary, pending.target)) error = LastError();
  if (error) (void)unlink(pending.temporary);
  return error;
}

/* Opening and closing a pipe would tell its reader that all has been sent. */
int CheckReplaceable(const char path[])
{
  struct stat old;
  PendingFile pending;
  if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode)) return access(path, W_OK) ? LastError() : 0;
  const int error = OpenPending(path, &pending);
  if (error) return error;
  (void)fclose(pending.file);
  return *pending.temporary && unlink(pending.temporary) ? LastError() : 0;
}
