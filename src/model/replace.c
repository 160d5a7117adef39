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
} Draft;

static int LastError(void)
{
  const int error = errno;
  return error ? error : EIO;
}

/* Takes over the descriptor. */
static int Adopt(int descriptor, bool is_ready, FILE **file)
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
  return Adopt(descriptor, fcntl(descriptor, F_SETFL, 0) == 0, file);
}

int WriteInPlace(FILE *file, FileWriter *writer, const void *contents)
{
  errno = 0;
  return writer(file, contents) && fflush(file) == 0 ? 0 : LastError();
}

/* The temporary lies beside the target, since a rename cannot leave its file system. */
static int Begin(const char path[], Draft *draft)
{
  static atomic_uint drafts;
  struct stat old;
  int descriptor;
  const bool exists = stat(path, &old) == 0;
  *draft->temporary = 0;
  if (!exists && (errno != ENOENT || !*path)) return LastError();
  if (exists && !S_ISREG(old.st_mode)) return OpenInPlace(path, &draft->file);
  if (exists && (access(path, W_OK) || !realpath(path, draft->target))) return LastError();
  if (!exists) (void)snprintf(draft->target, sizeof draft->target, "%s", path);
  do {
    (void)snprintf(draft->temporary, sizeof draft->temporary, "%s.%d.%u.part", draft->target, (int)getpid(), drafts++);
    descriptor = open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) return LastError();
  if (exists) (void)fchmod(descriptor, old.st_mode & 0777); /* some file systems have no modes */
  const int error = Adopt(descriptor, true, &draft->file);
  if (error) (void)unlink(draft->temporary);
  return error;
}

int ReplaceFile(const char path[], FileWriter *writer, const void *contents, bool durable)
{
  Draft draft;
  int error = Begin(path, &draft);
  if (error) return error;
  error = WriteInPlace(draft.file, writer, contents);
  if (!error && durable && *draft.temporary && fsync(fileno(draft.file))) error = LastError();
  if (fclose(draft.file) && !error) error = LastError();
  if (!*draft.temporary) return error;
  if (!error && rename(draft.temporary, draft.target)) error = LastError();
  if (error) (void)unlink(draft.temporary);
  return error;
}

/* To open a pipe and close it would tell its reader that all has been sent. */
int CheckReplaceable(const char path[])
{
  struct stat old;
  Draft draft;
  if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode)) return access(path, W_OK) ? LastError() : 0;
  const int error = Begin(path, &draft);
  if (error) return error;
  (void)fclose(draft.file);
  return *draft.temporary && unlink(draft.temporary) ? LastError() : 0;
}
