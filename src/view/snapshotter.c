#include "snapshotter.h"
#include <string.h>
#include <unistd.h>

typedef struct Snapshot {
  Frame frame;
  const Canvas *canvas;
  double *value;
  ColourScale scale;
  char title[64];
} Snapshot;

/* The writer holds two snapshots, one is leaving the devices, and with several ranks one is being forwarded. */
enum { MAX_SNAPSHOTS = 4 };

/* The host's memory for one sampler. The values go from the device to the writer in place, and are never copied. */
typedef struct SnapshotPool {
  Canvas canvas;
  int *pixel, count;
  double *values;
  Snapshot snapshot[MAX_SNAPSHOTS];
  Picture picture; /* only the writer's thread uses it */
  struct SnapshotPool *older;
} SnapshotPool;

static bool PaintSnapshot(Frame *frame)
{
  const Snapshot *snapshot = (Snapshot *)frame;
  return Paint(snapshot->canvas, snapshot->value, snapshot->scale, snapshot->title, frame->picture);
}

static PetscErrorCode PoolCreate(Snapshotter *c)
{
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), capacity = c->sampler->capacity;
  const int count = c->sampler->team->rank ? 0 : c->sampler->capacity;
  bool allocated = false;
  SnapshotPool *pool;

  PetscFunctionBegin;
  PetscCall(PetscNew(&pool));
  pool->older = c->pools;
  c->pools = pool;
  PetscCall(PetscMalloc1(count, &pool->pixel));
  PetscCall(PetscArraycpy(pool->pixel, c->sampler->pixel, count));
  pool->canvas = (Canvas){(int)c->region.width, (int)c->region.height, count, pool->pixel};
  pool->count = c->sampler->team->ranks > 1 ? MAX_SNAPSHOTS : MAX_SNAPSHOTS - 1;
  const size_t bytes = (pool->count * capacity * sizeof(double) / page + 1) * page;
  pool->values = aligned_alloc(page, bytes);
  PetscCall(AllTrue(c->sampler->team->comm, pool->values != NULL, &allocated));
  PetscCheck(allocated, c->sampler->team->comm, PETSC_ERR_MEM, "There is no memory for the view's frames");
  SamplerPin(c->sampler, pool->values, bytes);
  for (int k = 0; k < pool->count; k++)
    pool->snapshot[k] = (Snapshot){.canvas = &pool->canvas, .value = pool->values + k * capacity};
  PetscFunctionReturn(0);
}

/* Frees the pools of which the writer holds no snapshot. The sampler, which pins one, must be gone. */
static PetscErrorCode FreeUnusedPools(Snapshotter *c)
{
  PetscFunctionBegin;
  for (SnapshotPool **link = &c->pools; *link;) {
    SnapshotPool *pool = *link;
    bool is_held = false;
    for (int k = 0; k < pool->count; k++) is_held = is_held || FrameWriterHolds(c->writer, &pool->snapshot[k].frame);
    if (is_held) {
      link = &pool->older;
      continue;
    }
    *link = pool->older;
    free(pool->values);
    free(pool->picture.rgb);
    PetscCall(PetscFree(pool->pixel));
    PetscCall(PetscFree(pool));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SnapshotterSetRegion(Snapshotter *c, RowDistribution *distribution, const Region *region)
{
  bool same = c->sampler && c->sampler->distribution == distribution && !memcmp(&c->region, region, sizeof *region) &&
              c->sampler->is_renumbered == distribution->reordering.is_used;

  PetscFunctionBegin;
  PetscCall(AllTrue(distribution->team->comm, same, &same));
  if (same) PetscFunctionReturn(0);
  PetscCall(SnapshotterFlush(c));
  PetscCall(SamplerDestroy(&c->sampler));
  PetscCall(FreeUnusedPools(c));
  c->region = *region;
  PetscErrorCode error = SamplerCreate(distribution, region, &c->sampler);
  if (!error) error = PoolCreate(c);
  if (!error) error = TeamCheck(distribution->team);
  if (error) PetscCall(SamplerDestroy(&c->sampler));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode SubmitIfArrived(Snapshotter *c, bool wait)
{
  bool arrived = false;

  PetscFunctionBegin;
  if (c->forwarded) PetscCall(SamplerHasArrived(c->sampler, wait, &arrived));
  if (!arrived) PetscFunctionReturn(0);
  FrameWriterSubmit(c->writer, &c->forwarded->frame, false);
  c->forwarded = NULL;
  PetscFunctionReturn(0);
}

/* The transfers that this waits for have had a whole iteration to finish. */
PetscErrorCode SnapshotterProgress(Snapshotter *c)
{
  PetscFunctionBegin;
  PetscCall(SubmitIfArrived(c, true));
  if (c->sent) PetscCall(SamplerForward(c->sampler, c->sent->value));
  c->forwarded = c->sent;
  c->sent = NULL;
  PetscCall(SubmitIfArrived(c, false));
  PetscFunctionReturn(0);
}

PetscErrorCode SnapshotterFlush(Snapshotter *c)
{
  PetscFunctionBegin;
  PetscCall(SnapshotterProgress(c));
  PetscCall(SubmitIfArrived(c, true));
  PetscFunctionReturn(0);
}

PetscErrorCode SnapshotterTake(Snapshotter *c, PartArrays vector, ColourScale scale, const char title[])
{
  Snapshot *snapshot = c->pools->snapshot;

  PetscFunctionBegin;
  PetscCall(SnapshotterProgress(c));
  while (snapshot == c->forwarded || FrameWriterHolds(c->writer, &snapshot->frame)) snapshot++;
  snapshot->frame = (Frame){c->taken++, &c->pools->picture, PaintSnapshot};
  snapshot->scale = scale;
  PetscCall(PetscStrncpy(snapshot->title, title, sizeof snapshot->title));
  SamplerSend(c->sampler, vector, snapshot->value);
  c->sent = snapshot;
  PetscFunctionReturn(0);
}

PetscErrorCode SnapshotterDestroy(Snapshotter *c, char failure[], size_t size)
{
  PetscFunctionBegin;
  PetscCall(SnapshotterFlush(c));
  FrameWriterDestroy(&c->writer, failure, size);
  PetscCall(SamplerDestroy(&c->sampler));
  PetscCall(FreeUnusedPools(c));
  c->taken = 0;
  PetscFunctionReturn(0);
}
