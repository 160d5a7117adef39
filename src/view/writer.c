#define _GNU_SOURCE
#include "writer.h"
#include "mat/import/distribution.h"
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#define CANNOT_WRITE "cannot write pictures to '%.800s': %s"

enum { SHORTEST_NAP = 500000, LONGEST_NAP = 20000000 }; /* nanoseconds */

struct Writer {
  char path[PATH_MAX];
  bool is_folder;
  FILE *pipe; /* or a device */
  pthread_t thread;
  Writer *next;

  pthread_mutex_t lock; /* for the rest */
  pthread_cond_t changed;
  Frame *waiting, *current;
  int error; /* the first errno */
  bool closing;
};

static Writer *writers;
static bool finalizes;

static const char *FileOfFrame(const Writer *w, int64_t number, char name[PATH_MAX + 32])
{
  if (!w->is_folder) return w->path;
  (void)snprintf(name, PATH_MAX + 32, "%s/%06" PRId64 ".png", w->path, number);
  return name;
}

static void StandAside(void)
{
  while (VectorIsMoving()) (void)nanosleep(&(struct timespec){.tv_nsec = SHORTEST_NAP}, NULL);
}

static int WriteFrame(const Writer *w, Frame *frame)
{
  char name[PATH_MAX + 32];
  StandAside();
  const Picture *finished = frame->finish(frame);
  if (!finished) return ENOMEM;
  Picture picture = *finished;
  picture.pause = StandAside;
  StandAside();
  if (w->pipe) return WriteInPlace(w->pipe, png_writer, &picture);
  return ReplaceFile(FileOfFrame(w, frame->number, name), png_writer, &picture, false);
}

/* With the lock held. A signal ends it early. */
static void Nap(Writer *w, long nanoseconds)
{
  enum { SECOND = 1000000000 };
  struct timespec until;
  (void)clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += nanoseconds;
  until.tv_sec += until.tv_nsec / SECOND, until.tv_nsec %= SECOND;
  (void)pthread_cond_timedwait(&w->changed, &w->lock, &until);
}

/* Lets go of the frame before, with what came of it, and waits for another. Returns NULL at the end. The thread looks
   for frames itself, less and less often, because one that is woken may be given its waker's core. */
static Frame *Next(Writer *w, int error)
{
  pthread_mutex_lock(&w->lock);
  if (!w->error) w->error = error;
  w->current = NULL;
  pthread_cond_broadcast(&w->changed);
  for (long nap = SHORTEST_NAP; !w->waiting && !w->closing; nap = PetscMin(nap + nap / 16, LONGEST_NAP)) Nap(w, nap);
  Frame *frame = w->current = w->waiting;
  w->waiting = NULL;
  pthread_mutex_unlock(&w->lock);
  return frame;
}

/* On Linux a priority is the thread's own. At this one it takes a thirtieth of a core that the solve also wants. With
   its signal blocked, a pipe whose reader has gone is a plain error. */
static void *WriteFrames(void *context)
{
  enum { NICE = 15 };
  Writer *w = context;
  sigset_t signals;
  (void)setpriority(PRIO_PROCESS, 0, NICE);
  sigemptyset(&signals), sigaddset(&signals, SIGPIPE), sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  for (Frame *frame = Next(w, 0); frame;) frame = Next(w, WriteFrame(w, frame));
  if (w->pipe) (void)fclose(w->pipe); /* each frame was flushed */
  return NULL;
}

/* Returns 0 or an errno. */
static int Start(Writer *w, const char path[])
{
  char name[PATH_MAX + 32];
  struct stat status;
  if (snprintf(w->path, sizeof w->path, "%s", path) >= (int)sizeof w->path) return ENAMETOOLONG;
  const bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
  w->is_folder = is_special && S_ISDIR(status.st_mode);
  int error = is_special && !w->is_folder ? OpenInPlace(path, &w->pipe) : CheckReplaceable(FileOfFrame(w, 0, name));
  if (!error) error = pthread_create(&w->thread, NULL, WriteFrames, w);
  if (error && w->pipe) (void)fclose(w->pipe);
  return error;
}

/* A program that never destroys its solver, as one in Python may not, still gets its last frame. */
static PetscErrorCode DrainAll(void)
{
  char failure[DESCRIPTION_SIZE];

  PetscFunctionBegin;
  for (finalizes = false; writers; writers = writers->next) {
    WriterDrain(writers, failure, sizeof failure);
    if (*failure) PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR, "Yoke: %s\n", failure));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode WriterOpen(MPI_Comm comm, const char path[], Writer **writer)
{
  char message[DESCRIPTION_SIZE] = "";
  PetscMPIInt rank;
  int error = 0;

  PetscFunctionBegin;
  *writer = NULL;
  PetscCheck(png_writer, comm, PETSC_ERR_SUP_SYS, "Pictures need libpng, and Yoke was built without it");
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (!finalizes) PetscCall(PetscRegisterFinalize(DrainAll));
  finalizes = true;
  if (!rank) {
    PetscCall(PetscNew(writer));
    **writer = (Writer){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    error = Start(*writer, path ? path : "");
  }
  if (error) (void)snprintf(message, sizeof message, CANNOT_WRITE, path ? path : "", strerror(error));
  if (error) PetscCall(PetscFree(*writer));
  if (*writer) (*writer)->next = writers, writers = *writer;
  PetscCall(ShareError(comm, error ? PETSC_ERR_FILE_OPEN : 0, message));
  PetscFunctionReturn(0);
}

void WriterOffer(Writer *w, Frame *frame)
{
  if (!w) return;
  pthread_mutex_lock(&w->lock);
  w->waiting = frame;
  pthread_mutex_unlock(&w->lock);
}

void WriterWake(Writer *w)
{
  if (w) pthread_cond_signal(&w->changed);
}

bool WriterHolds(Writer *w, const Frame *frame)
{
  if (!w) return false;
  pthread_mutex_lock(&w->lock);
  const bool holds = frame == w->waiting || frame == w->current;
  pthread_mutex_unlock(&w->lock);
  return holds;
}

void WriterDrain(Writer *w, char failure[], size_t size)
{
  *failure = 0;
  if (!w) return;
  WriterWake(w);
  pthread_mutex_lock(&w->lock);
  while (w->waiting || w->current) pthread_cond_wait(&w->changed, &w->lock);
  if (w->error) (void)snprintf(failure, size, CANNOT_WRITE, w->path, strerror(w->error));
  w->error = 0;
  pthread_mutex_unlock(&w->lock);
}

void WriterClose(Writer **closed, char failure[], size_t size)
{
  Writer *w = *closed, **link = &writers;
  WriterDrain(w, failure, size);
  if (!w) return;
  while (*link && *link != w) link = &(*link)->next;
  if (*link) *link = w->next;
  pthread_mutex_lock(&w->lock);
  w->closing = true;
  pthread_mutex_unlock(&w->lock);
  WriterWake(w);
  pthread_join(w->thread, NULL);
  pthread_cond_destroy(&w->changed);
  pthread_mutex_destroy(&w->lock);
  (void)PetscFree(*closed);
}
