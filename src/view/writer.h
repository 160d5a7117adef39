/* A thread on rank 0 that paints frames and writes them. It holds at most two: the one that it works on, and the newest
   that waits. The thread calls neither PETSc nor MPI. */
#pragma once
#include "picture.h"
#include <petscsys.h>

typedef struct FrameWriter FrameWriter;

typedef struct Frame {
  int64_t number; /* names its file in a folder */
  Picture *picture;
  /* Unless this is NULL, the thread calls it to fill in the picture. It returns false if there is no memory. */
  bool (*paint)(struct Frame *frame);
} Frame;

/* The path is as for YokeFilmCreate(). Ranks other than 0 get NULL, which the calls below ignore. Collective. */
PetscErrorCode FrameWriterCreate(MPI_Comm comm, const char path[], FrameWriter **writer);

/* Replaces the frame that waits, if there is one. The thread polls, so it finds the new frame within 20 ms, or within
   1 ms if it has just written another. `wake` saves that delay, but may cost the caller its core. */
void FrameWriterSubmit(FrameWriter *writer, Frame *frame, bool wake);

/* The caller must leave a frame alone for as long as this is true. */
bool FrameWriterHolds(FrameWriter *writer, const Frame *frame);

/* Waits until it holds no frame. `failure` describes the first failed write since the last call, or is "".
   PetscFinalize() flushes the writers that are still open. */
void FrameWriterFlush(FrameWriter *writer, char failure[], size_t size);

/* Flushes the writer, and ends the thread. */
void FrameWriterDestroy(FrameWriter **closed, char failure[], size_t size);
