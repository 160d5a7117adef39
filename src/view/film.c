/* A YokeFilm hands the program's own pixels to a FrameWriter. */
#include "sys/team.h"
#include "writer.h"
#include <string.h>
#include <yoke.h>

enum { FILM_FRAMES = 3 }; /* one more than the writer can hold */

struct YokeFilmData {
  MPI_Comm comm;
  FrameWriter *writer;
  Frame frame[FILM_FRAMES];
  Picture picture[FILM_FRAMES];
  int64_t shown;
};

PetscErrorCode YokeFilmCreate(MPI_Comm comm, const char path[], YokeFilm *film)
{
  FrameWriter *writer;

  PetscFunctionBegin;
  *film = NULL;
  PetscCall(FrameWriterCreate(comm, path, &writer));
  PetscCall(PetscNew(film));
  (*film)->writer = writer;
  PetscCall(PetscCommDuplicate(comm, &(*film)->comm, NULL));
  PetscFunctionReturn(0);
}

/* Does rank 0's part. Returns 0, or an error and its message. */
static int Show(YokeFilm film, PetscInt width, PetscInt height, const unsigned char rgb[], char why[DESCRIPTION_SIZE])
{
  int k = 0;
  if (!rgb || PetscMin(width, height) < 1 || PetscMax(width, height) > MAX_PIXELS_A_SIDE) {
    (void)snprintf(why, DESCRIPTION_SIZE,
                   "a frame needs pixels, 1 to %d a side, and this one has %" PetscInt_FMT " by %" PetscInt_FMT,
                   MAX_PIXELS_A_SIDE, rgb ? width : 0, rgb ? height : 0);
    return PETSC_ERR_ARG_OUTOFRANGE;
  }
  while (FrameWriterHolds(film->writer, &film->frame[k])) k++;
  if (!PictureResize(&film->picture[k], (int)width, (int)height)) {
    (void)snprintf(why, DESCRIPTION_SIZE, "there is no memory for a frame");
    return PETSC_ERR_MEM;
  }
  memcpy(film->picture[k].rgb, rgb, (size_t)3 * width * height);
  film->frame[k] = (Frame){film->shown++, &film->picture[k], NULL};
  FrameWriterSubmit(film->writer, &film->frame[k], true);
  return 0;
}

PetscErrorCode YokeFilmShow(YokeFilm film, PetscInt width, PetscInt height, const unsigned char rgb[])
{
  char why[DESCRIPTION_SIZE] = "";

  PetscFunctionBegin;
  PetscCheck(film, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The film is NULL");
  PetscCall(ShareError(film->comm, film->writer ? Show(film, width, height, rgb, why) : 0, why));
  PetscFunctionReturn(0);
}

PetscErrorCode YokeFilmDestroy(YokeFilm *film)
{
  char failure[DESCRIPTION_SIZE];

  PetscFunctionBegin;
  if (!*film) PetscFunctionReturn(0);
  FrameWriterDestroy(&(*film)->writer, failure, sizeof failure);
  const PetscErrorCode error = ShareError((*film)->comm, *failure ? PETSC_ERR_FILE_WRITE : 0, failure);
  for (int k = 0; k < FILM_FRAMES; k++) free((*film)->picture[k].rgb);
  PetscCall(PetscCommDestroy(&(*film)->comm));
  PetscCall(PetscFree(*film));
  PetscCall(error);
  PetscFunctionReturn(0);
}
