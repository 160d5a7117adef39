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

enum { MIN_SLEEP = 500000, MAX_SLEEP = 20000000 }; /* nanoseconds */

struct FrameWriter {
  char path[PATH_MAX];
  bool is_folder;
  FILE *pipe; /* or a device */
  pthread_t thread;
  FrameWriter *next;

  pthread_mutex_t lock; /* guards the members below */
  pthread_cond_t changed;
  Frame *waiting, *current;
  int error; /* the first errno */
  bool closing;
};

static FrameWriter *open_writers;
static bool is_finalizer_registered;

static const char *FileOfFrame(const FrameWriter *w, int64_t number, char name[PATH_MAX + 32])
{
  if (!w->is_folder) return w->path;
  (void)snprintf(name, PATH_MAX + 32, "%s/%06" PRId64 ".png", w->path, number);
  return name;
}

/* Copying b or x takes all of the rank's cores, so the thread leaves them alone meanwhile. */
static void YieldToTransfers(void)
{
  while (VectorIsMoving()) (void)nanosleep(&(struct timespec){.tv_nsec = MIN_SLEEP}, NULL);
}

static int WriteFrame(const FrameWriter *w, Frame *frame)
{
  char name[PATH_MAX + 32];
  YieldToTransfers();
  if (frame->paint && !frame->paint(frame)) return ENOMEM;
  frame->picture->pause = YieldToTransfers;
  YieldToTransfers();
  if (w->pipe) return WriteInPlace(w->pipe, png_writer, frame->picture);
  return ReplaceFile(FileOfFrame(w, frame->number, name), png_writer, frame->picture, false);
}

/* Sleeps for that long, or until it is woken. The caller holds the lock. */
static void SleepLocked(FrameWriter *w, long nanoseconds)
{
  enum { SECOND = 1000000000 };
  struct timespec until;
  (void)clock_gettime(CLOCK_REALTIME, &until);
  nanoseconds += until.tv_nsec;
  until = (struct timespec){until.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
  (void)pthread_cond_timedwait(&w->changed, &w->lock, &until);
}

/* Releases the last frame, records its error, and waits for another. Returns NULL once the writer closes. The thread
   polls, less and less often, because a thread that is woken may be given the core of the one that woke it. */
static Frame *NextFrame(FrameWriter *w, int error)
{
  pthread_mutex_lock(&w->lock);
  if (!w->error) w->error = error;
  w->current = NULL;
  pthread_cond_broadcast(&w->changed);
  for (long delay = MIN_SLEEP; !w->waiting && !w->closing; delay = PetscMin(delay + delay / 16, MAX_SLEEP))
    SleepLocked(w, delay);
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
  FrameWriter *w = context;
  sigset_t signals;
  (void)setpriority(PRIO_PROCESS, 0, NICE);
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  for (Frame *frame = NextFrame(w, 0); frame;) frame = NextFrame(w, WriteFrame(w, frame));
  if (w->pipe) (void)fclose(w->pipe); /* each frame was flushed */
  return NULL;
}

/* Returns 0 or an errno. */
static int StartThread(FrameWriter *w, const char path[])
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
static PetscErrorCode FlushAll(void)
{
  char failure[DESCRIPTION_SIZE];

  PetscFunctionBegin;
  for (is_finalizer_registered = false; open_writers; open_writers = open_writers->next) {
    FrameWriterFlush(open_writers, failure, sizeof failure);
    if (*failure) PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR, "Yoke: %s\n", failure));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode FrameWriterCreate(MPI_Comm comm, const char path[], FrameWriter **writer)
{
  char message[DESCRIPTION_SIZE] = "";
  PetscMPIInt rank;
  int error = 0;

  PetscFunctionBegin;
  *writer = NULL;
  PetscCheck(png_writer, comm, PETSC_ERR_SUP_SYS, "Pictures need libpng, and Yoke was built without it");
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (!is_finalizer_registered) PetscCall(PetscRegisterFinalize(FlushAll));
  is_finalizer_registered = true;
  if (!rank) {
    PetscCall(PetscNew(writer));
    **writer =
        (FrameWriter){.next = open_writers, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    error = StartThread(*writer, path ? path : "");
  }
  if (error) {
    (void)snprintf(message, sizeof message, CANNOT_WRITE, path ? path : "", strerror(error));
    PetscCall(PetscFree(*writer));
  } else if (*writer) open_writers = *writer;
  PetscCall(ShareError(comm, error ? PETSC_ERR_FILE_OPEN : 0, message));
  PetscFunctionReturn(0);
}

void FrameWriterSubmit(FrameWriter *w, Frame *frame, bool wake)
{
  if (!w) return;
  pthread_mutex_lock(&w->lock);
  w->waiting = frame;
  pthread_mutex_unlock(&w->lock);
  if (wake) pthread_cond_signal(&w->changed);
}

bool FrameWriterHolds(FrameWriter *w, const Frame *frame)
{
  if (!w) return false;
  pthread_mutex_lock(&w->lock);
  const bool holds = frame == w->waiting || frame == w->current;
  pthread_mutex_unlock(&w->lock);
  return holds;
}

void FrameWriterFlush(FrameWriter *w, char failure[], size_t size)
{
  *failure = 0;
  if (!w) return;
  pthread_cond_signal(&w->changed);
  pthread_mutex_lock(&w->lock);
  while (w->waiting || w->current) pthread_cond_wait(&w->changed, &w->lock);
  if (w->error) (void)snprintf(failure, size, CANNOT_WRITE, w->path, strerror(w->error));
  w->error = 0;
  pthread_mutex_unlock(&w->lock);
}

void FrameWriterDestroy(FrameWriter **closed, char failure[], size_t size)
{
  FrameWriter *w = *closed, **link = &open_writers;
  FrameWriterFlush(w, failure, size);
  if (!w) return;
  while (*link && *link != w) link = &(*link)->next;
  if (*link) *link = w->next;
  pthread_mutex_lock(&w->lock);
  w->closing = true;
  pthread_mutex_unlock(&w->lock);
  pthread_cond_signal(&w->changed);
  pthread_join(w->thread, NULL);
  pthread_cond_destroy(&w->changed);
  pthread_mutex_destroy(&w->lock);
  (void)PetscFree(*closed);
}
