/* A thread on rank 0 that finishes frames and writes them. It holds at most two: the one that it works on, and the
   newest that waits. It calls neither PETSc nor MPI. */
#pragma once
#include "picture.h"
#include <petscsys.h>

typedef struct Writer Writer;

typedef struct Frame {
  int64_t number; /* its name in a folder */
  /* Runs on the writer's thread. Returns NULL if there is no memory. */
  const Picture *(*finish)(struct Frame *frame);
} Frame;

/* The path is as for YokeFilmCreate(). The other ranks get NULL. Collective. */
PetscErrorCode WriterOpen(MPI_Comm comm, const char path[], Writer **writer);

/* The rest do nothing to NULL. */

/* Drops the frame that waits, if there is one. The thread finds the new one within 20 ms, and soon after another within
   1 ms; at once if it is woken, which may cost the caller its core. */
void WriterOffer(Writer *writer, Frame *frame);
void WriterWake(Writer *writer);

/* The caller must leave a frame alone for as long as this is true. */
bool WriterHolds(Writer *writer, const Frame *frame);

/* Waits until it holds no frame. `failure` tells of the first that could not be written since the last call, or is "".
   PetscFinalize() drains the writers that are still open. */
void WriterDrain(Writer *writer, char failure[], size_t size);

/* Drains it, and ends the thread. */
void WriterClose(Writer **closed, char failure[], size_t size);
