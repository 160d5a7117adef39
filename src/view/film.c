/* YokeFilm: a writer for the program's own pixels. */
#include "sys/team.h"
#include "writer.h"
#include <string.h>
#include <yoke.h>

enum { STILLS = 3 }; /* one more than the writer can hold */

typedef struct {
  Frame frame;
  Picture picture;
} Still;

struct YokeFilmData {
  MPI_Comm comm;
  Writer *writer;
  Still still[STILLS];
  int64_t shown;
};

static const Picture *PictureOf(Frame *frame) { return &((Still *)frame)->picture; }

PetscErrorCode YokeFilmCreate(MPI_Comm comm, const char path[], YokeFilm *film)
{
  Writer *writer;

  PetscFunctionBegin;
  *film = NULL;
  PetscCall(WriterOpen(comm, path, &writer));
  PetscCall(PetscNew(film));
  (*film)->writer = writer;
  PetscCall(PetscCommDuplicate(comm, &(*film)->comm, NULL));
  PetscFunctionReturn(0);
}

/* Returns 0, or an error and its message. */
static int Show(YokeFilm film, PetscInt width, PetscInt height, const unsigned char rgb[], char why[DESCRIPTION_SIZE])
{
  Still *still = film->still;
  if (!rgb || PetscMin(width, height) < 1 || PetscMax(width, height) > MAX_PIXELS_A_SIDE) {
    (void)snprintf(why, DESCRIPTION_SIZE,
                   "a frame needs pixels, 1 to %d a side, and this one has %" PetscInt_FMT " by %" PetscInt_FMT,
                   MAX_PIXELS_A_SIDE, rgb ? width : 0, rgb ? height : 0);
    return PETSC_ERR_ARG_OUTOFRANGE;
  }
  while (WriterHolds(film->writer, &still->frame)) still++;
  if (!PictureResize(&still->picture, (int)width, (int)height)) {
    (void)snprintf(why, DESCRIPTION_SIZE, "there is no memory for a frame");
    return PETSC_ERR_MEM;
  }
  memcpy(still->picture.rgb, rgb, (size_t)3 * width * height);
  still->frame = (Frame){film->shown++, PictureOf};
  WriterOffer(film->writer, &still->frame);
  WriterWake(film->writer);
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
  WriterClose(&(*film)->writer, failure, sizeof failure);
  const PetscErrorCode error = ShareError((*film)->comm, *failure ? PETSC_ERR_FILE_WRITE : 0, failure);
  for (int k = 0; k < STILLS; k++) free((*film)->still[k].picture.rgb);
  PetscCall(PetscCommDestroy(&(*film)->comm));
  PetscCall(PetscFree(*film));
  PetscCall(error);
  PetscFunctionReturn(0);
}
