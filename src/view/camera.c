#include "camera.h"
#include <string.h>
#include <unistd.h>

typedef struct Shot {
  Frame frame;
  struct Roll *roll;
  double *value;
  ColourScale scale;
  char title[64];
} Shot;

/* The writer holds two shots, one is being sent, and between ranks one is being forwarded. */
enum { MAX_SHOTS = 4 };

/* The host's memory for one sampler. The values go from the device to the writer in place, and are never copied. */
typedef struct Roll {
  Canvas canvas;
  int *pixel, shots;
  double *values;
  Shot shot[MAX_SHOTS];
  Picture picture; /* the writer's */
  struct Roll *older;
} Roll;

static const Picture *Develop(Frame *frame)
{
  const Shot *shot = (Shot *)frame;
  Roll *roll = shot->roll;
  return Paint(&roll->canvas, shot->value, shot->scale, shot->title, &roll->picture) ? &roll->picture : NULL;
}

static PetscErrorCode LoadRoll(Camera *c)
{
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), room = c->sampler->room;
  const int count = c->sampler->team->rank ? 0 : c->sampler->room;
  bool loaded = false;
  Roll *roll;

  PetscFunctionBegin;
  PetscCall(PetscNew(&roll));
  roll->older = c->rolls, c->rolls = roll;
  PetscCall(PetscMalloc1(count, &roll->pixel));
  PetscCall(PetscArraycpy(roll->pixel, c->sampler->label, count));
  roll->canvas = (Canvas){(int)c->region.width, (int)c->region.height, count, roll->pixel};
  roll->shots = c->sampler->team->ranks > 1 ? MAX_SHOTS : MAX_SHOTS - 1;
  const size_t bytes = (roll->shots * room * sizeof(double) / page + 1) * page;
  roll->values = aligned_alloc(page, bytes);
  PetscCall(AllTrue(c->sampler->team->comm, roll->values, &loaded));
  PetscCheck(loaded, c->sampler->team->comm, PETSC_ERR_MEM, "There is no memory for the view's frames");
  SamplerPin(c->sampler, roll->values, bytes);
  for (int k = 0; k < roll->shots; k++) roll->shot[k] = (Shot){.roll = roll, .value = roll->values + k * room};
  PetscFunctionReturn(0);
}

/* With no sampler, frees those that the writer has done with. */
static PetscErrorCode DiscardRolls(Camera *c)
{
  PetscFunctionBegin;
  for (Roll **link = &c->rolls; *link;) {
    Roll *roll = *link;
    bool is_held = false;
    for (int k = 0; k < roll->shots; k++) is_held |= WriterHolds(c->writer, &roll->shot[k].frame);
    if (is_held) {
      link = &roll->older;
      continue;
    }
    *link = roll->older;
    free(roll->values), free(roll->picture.rgb);
    PetscCall(PetscFree(roll->pixel));
    PetscCall(PetscFree(roll));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Attach(Camera *c, RowDistribution *distribution)
{
  Sample *samples;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(PetscMin(distribution->rows, c->region.width * c->region.height), &samples));
  const PetscErrorCode error = SamplerCreate(distribution, RegionSamples(&c->region, samples), samples, &c->sampler);
  PetscCall(PetscFree(samples));
  PetscCall(error);
  PetscCall(LoadRoll(c));
  PetscCall(TeamCheck(distribution->team));
  PetscFunctionReturn(0);
}

PetscErrorCode CameraAim(Camera *c, RowDistribution *distribution, const Region *region)
{
  bool same = c->sampler && c->sampler->distribution == distribution && !memcmp(&c->region, region, sizeof *region) &&
              c->sampler->is_renumbered == distribution->reordering.is_used;

  PetscFunctionBegin;
  PetscCall(AllTrue(distribution->team->comm, same, &same));
  if (same) PetscFunctionReturn(0);
  PetscCall(CameraUnload(c));
  PetscCall(SamplerDestroy(&c->sampler));
  PetscCall(DiscardRolls(c));
  c->region = *region;
  const PetscErrorCode error = Attach(c, distribution);
  if (error) PetscCall(SamplerDestroy(&c->sampler));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode HandOver(Camera *c, bool wait)
{
  bool arrived = false;

  PetscFunctionBegin;
  if (c->forwarded) PetscCall(SamplerHasArrived(c->sampler, wait, &arrived));
  if (arrived) WriterOffer(c->writer, &c->forwarded->frame), c->forwarded = NULL;
  PetscFunctionReturn(0);
}

/* What this waits for has had a whole iteration to finish. */
PetscErrorCode CameraWind(Camera *c)
{
  PetscFunctionBegin;
  PetscCall(HandOver(c, true));
  if (c->sent) PetscCall(SamplerForward(c->sampler, c->sent->value));
  c->forwarded = c->sent, c->sent = NULL;
  PetscCall(HandOver(c, false));
  PetscFunctionReturn(0);
}

PetscErrorCode CameraUnload(Camera *c)
{
  PetscFunctionBegin;
  PetscCall(CameraWind(c));
  PetscCall(HandOver(c, true));
  PetscFunctionReturn(0);
}

PetscErrorCode CameraShoot(Camera *c, PartArrays field, ColourScale scale, const char title[])
{
  Shot *shot = c->rolls->shot;

  PetscFunctionBegin;
  PetscCall(CameraWind(c));
  while (shot == c->forwarded || WriterHolds(c->writer, &shot->frame)) shot++;
  shot->frame = (Frame){c->shots++, Develop}, shot->scale = scale;
  PetscCall(PetscStrncpy(shot->title, title, sizeof shot->title));
  SamplerSend(c->sampler, field, shot->value);
  c->sent = shot;
  PetscFunctionReturn(0);
}

PetscErrorCode CameraClose(Camera *c, char failure[], size_t size)
{
  PetscFunctionBegin;
  PetscCall(CameraUnload(c));
  WriterClose(&c->writer, failure, size);
  PetscCall(SamplerDestroy(&c->sampler));
  PetscCall(DiscardRolls(c));
  c->shots = 0;
  PetscFunctionReturn(0);
}
