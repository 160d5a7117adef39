#include "device_mat.h"
#include "sys/log.h"
#include "import_ranges.h"
#include "reorder.h"
#include <petsc/private/petscimpl.h>

static DeviceMat *device_mats;
static int64_t versions;

static PetscErrorCode ReadStates(Mat mat, MatStates *states)
{
  Mat mats[] = {mat, NULL, NULL};

  PetscFunctionBegin;
  *states = (MatStates){{0}};
  PetscCall(MatGetSequentialBlocks(mat, mats + 1));
  for (int k = 0; k < 3 && mats[k]; k++) PetscCall(PetscObjectStateGet((PetscObject)mats[k], &states->of[k]));
  PetscFunctionReturn(0);
}

void DeviceMatArrays(const void *owner, Visitor *visitor)
{
  const DeviceMat *device_mat = owner;
  const Reordering *reordering = &device_mat->distribution->reordering;
  const int *rows = device_mat->matrix.rows->count;
  VisitSell(visitor, &device_mat->exact);
  FOR_PARTS (visitor->team, p) {
    const Origins *origins = &device_mat->origins;
    VisitArray(visitor, p, device_mat->matrix.part[p].rowptr, rows[p] ? rows[p] + (int64_t)1 : 0, sizeof(int), false);
    VisitArray(visitor, p, origins->present.at[p], device_mat->exact.part[p].steps, sizeof(int), false);
    VisitArray(visitor, p, origins->place.at[p], device_mat->exact.offdiag[p].pattern.nnz, sizeof(int), false);
  }
  if (!reordering->is_used) return;
  VisitIndices(visitor, reordering->source, rows);
  VisitIndices(visitor, reordering->target, rows);
  VisitIndices(visitor, device_mat->arrival_start, rows);
}

bool DeviceMatAudit(DeviceMat *device_mat, Audit audit)
{
  return ChecksumAudit(device_mat->distribution->team, DeviceMatArrays, device_mat, &device_mat->checksum, audit);
}

void DeviceMatInvalidate(DeviceMat *device_mat)
{
  if (device_mat) device_mat->current = false;
}

static bool Borrows(const DeviceMat *device_mat, const Aij *aij)
{
  const RowDistribution *distribution = device_mat->distribution;
  return device_mat->may_borrow && DistributionIsInRanges(distribution) && !aij->converted[0] && aij->entries &&
         LayoutSolePart(distribution->layout) == distribution->team->count - 1;
}

/* Ranges are hashed while they are still the Mat's own numbers. */
static PetscErrorCode Receive(DeviceMat *device_mat, Arena *arena, const Aij *aij, bool values_only, CsrMatrix *m)
{
  const RowDistribution *distribution = device_mat->distribution;

  PetscFunctionBegin;
  device_mat->has_fingerprint = false;
  if (Borrows(device_mat, aij)) {
    CsrBorrow(arena, distribution->layout, aij, values_only, m);
    PetscFunctionReturn(0);
  }
  if (!DistributionIsInRanges(distribution)) {
    PetscCall(CsrImport(arena, distribution, distribution, aij, values_only, m));
    PetscFunctionReturn(0);
  }
  PetscCall(CsrUploadRanges(arena, distribution->layout, distribution->layout, aij, values_only, m));
  PetscCall(FingerprintFromRanges(aij, m, device_mat->fingerprint.pattern, &device_mat->fingerprint,
                                  &device_mat->has_fingerprint));
  if (!values_only) PetscCall(CsrLocalizeRanges(arena, aij, m));
  PetscFunctionReturn(0);
}

/* The rows' starts as they arrive stay, for new values. */
static PetscErrorCode Import(DeviceMat *device_mat, const Aij *aij)
{
  const Reordering *reordering = &device_mat->distribution->reordering;
  Halo *halo = NULL;
  Arena *arrival;

  PetscFunctionBegin;
  PetscCall(ArenaClose(&device_mat->arena));
  PetscCall(ArenaCreate(device_mat->distribution->team, &device_mat->arena));
  device_mat->exact.halo = NULL;
  device_mat->pattern = device_mat->version;
  device_mat->entries = aij->entries;
  PetscCall(ArenaOpen(device_mat->arena, &arrival));
  device_mat->csr = arrival;
  PetscCall(Receive(device_mat, arrival, aij, false, &device_mat->matrix));
  PetscCall(CsrUseHalo(arrival, &halo, &device_mat->matrix));
  PetscCall(ReorderingChoose(device_mat->distribution, &device_mat->matrix));
  if (!reordering->is_used) PetscFunctionReturn(0);
  const CsrMatrix uploaded = device_mat->matrix;
  device_mat->csr = device_mat->arena;
  PetscCall(CsrReorder(device_mat->csr, reordering, &uploaded, &device_mat->matrix));
  device_mat->arrival_start = PartArraysCreate(device_mat->arena, uploaded.rows->count, sizeof(int));
  FOR_PARTS (arrival->team, p)
    Copy(arrival->team, p, device_mat->arrival_start.at[p], uploaded.part[p].rowptr,
         (uploaded.part[p].rows + (size_t)1) * sizeof(int));
  PetscCall(ArenaClose(&arrival));
  halo = NULL;
  PetscCall(CsrUseHalo(device_mat->arena, &halo, &device_mat->matrix));
  PetscFunctionReturn(0);
}

static PetscErrorCode ImportValues(DeviceMat *device_mat, const Aij *aij)
{
  const Reordering *reordering = &device_mat->distribution->reordering;
  CsrMatrix uploaded = device_mat->matrix;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(device_mat->arena, &work));
  for (int p = 0; reordering->is_used && p < work->team->count; p++) {
    uploaded.part[p].rowptr = device_mat->arrival_start.at[p];
    uploaded.part[p].values = ArenaAllocate(work, p, uploaded.part[p].nnz, sizeof(double));
  }
  PetscCall(Receive(device_mat, work, aij, true, &uploaded));
  if (reordering->is_used) CsrReorderValues(reordering, &uploaded, &device_mat->matrix);
  else device_mat->matrix = uploaded;
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* The columns come back last, when renumbering has let go of its copy of the values. */
static PetscErrorCode Renew(DeviceMat *device_mat, const Aij *aij)
{
  const bool is_borrowed = Borrows(device_mat, aij) && !device_mat->distribution->reordering.is_used;

  PetscFunctionBegin;
  if (device_mat->csr_is_dropped && !is_borrowed) CsrCreateValues(device_mat->csr, &device_mat->matrix);
  PetscCall(ImportValues(device_mat, aij));
  if (!device_mat->csr_is_dropped || is_borrowed) PetscFunctionReturn(0);
  CsrCreateColumns(device_mat->csr, &device_mat->matrix);
  CsrMatrix columns = device_mat->matrix;
  FOR_PARTS (device_mat->csr->team, p) columns.part[p].values = NULL;
  SellToCsr(&device_mat->exact, &device_mat->origins, &columns);
  PetscFunctionReturn(0);
}

/* `pattern` is the matrix's PatternHash(), or 0. */
static PetscErrorCode Refresh(DeviceMat *device_mat, const Aij *aij, uint64_t pattern)
{
  Team *team = device_mat->distribution->team;
  bool same = device_mat->current && pattern == device_mat->fingerprint.pattern;

  PetscFunctionBegin;
  PetscCall(AllTrue(team->comm, same && DeviceMatAudit(device_mat, AUDIT_COMPARE), &same));
  device_mat->current = device_mat->exact_is_current = false;
  device_mat->fingerprint.pattern = pattern;
  device_mat->version = ++versions;
  device_mat->checksum.is_taken = false;
  PetscCall(ArenaClose(&device_mat->slices));
  FOR_PARTS (team, p) device_mat->exact.part[p].value = NULL;
  PetscCall(same ? Renew(device_mat, aij) : Import(device_mat, aij));
  device_mat->csr_is_dropped = false;
  PetscCall(TeamCheck(team));
  device_mat->current = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Find(RowDistribution *distribution, PetscObjectId id, DeviceMat **held)
{
  DeviceMat *device_mat = device_mats;

  PetscFunctionBegin;
  while (device_mat && (device_mat->distribution != distribution || device_mat->id != id))
    device_mat = device_mat->next;
  if (device_mat && device_mat == *held) PetscFunctionReturn(0);
  PetscCall(DeviceMatRelease(held));
  if (!device_mat) {
    PetscCall(PetscNew(&device_mat));
    *device_mat = (DeviceMat){.id = id, .next = device_mats};
    PetscCall(DistributionHold(distribution, &device_mat->distribution));
    device_mats = device_mat;
  }
  device_mat->references++;
  *held = device_mat;
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatFind(const Team *team, Mat mat, const DeviceMat **newest)
{
  PetscObjectId id;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  for (*newest = device_mats; *newest && ((*newest)->distribution->team != team || (*newest)->id != id);)
    *newest = (*newest)->next;
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatSeemsCurrent(const DeviceMat *device_mat, Mat mat, bool *seems)
{
  PetscObjectId id;
  MatStates states;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  PetscCall(ReadStates(mat, &states));
  const bool is_unchanged = id == device_mat->id && !memcmp(&states, &device_mat->states, sizeof states);
  PetscCall(AllTrue(device_mat->distribution->team->comm,
                    device_mat->current && !device_mat->is_outdated && is_unchanged, seems));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakeFingerprint(Team *team, Mat mat, uint64_t pattern, PetscErrorCode (*meanwhile)(void *),
                                      void *context, Fingerprint *fingerprint)
{
  Fingerprinting job;

  PetscFunctionBegin;
  PetscCall(FingerprintBegin(team, mat, pattern, &job));
  const PetscErrorCode error = meanwhile ? meanwhile(context) : 0;
  PetscCall(FingerprintEnd(&job, fingerprint));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatCheck(DeviceMat *const *held, Mat mat, PetscErrorCode (*meanwhile)(void *), void *context)
{
  Team *team = (*held)->distribution->team;
  const Fingerprint before = (*held)->fingerprint;
  Fingerprint now;
  PetscBool is_aij;
  bool same = false;

  PetscFunctionBegin;
  PetscCall(MatIsAij(mat, &is_aij));
  PetscCall(TakeFingerprint(team, mat, is_aij ? 0 : before.pattern, meanwhile, context, &now));
  PetscCall(AllTrue(team->comm, !memcmp(&now, &before, sizeof now), &same));
  if (same) PetscFunctionReturn(0);
  (*held)->is_outdated = (*held)->changes_silently = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadStamp(const Aij *aij, PatternStamp *stamp)
{
  const Mat block[] = {aij->own.mat, aij->other.mat};

  PetscFunctionBegin;
  *stamp = (PatternStamp){.entries = aij->entries};
  for (int b = 0; b < 2 && block[b]; b++) {
    PetscCall(PetscObjectGetId((PetscObject)block[b], &stamp->id[b]));
    PetscCall(MatGetNonzeroState(block[b], &stamp->nonzero_state[b]));
  }
  PetscFunctionReturn(0);
}

/* The hash of the pattern, or 0 if that can be left for later. The stamp saves reading it where each solve's check
   would catch a mistake. */
static PetscErrorCode FindPattern(DeviceMat *device_mat, const Aij *aij, uint64_t *pattern)
{
  const PatternStamp before = device_mat->stamp;

  PetscFunctionBegin;
  PetscCall(ReadStamp(aij, &device_mat->stamp));
  const bool trusts_stamp = !device_mat->is_resident && !device_mat->changes_silently;
  if (!device_mat->current && !aij->converted[0]) *pattern = 0;
  else if (trusts_stamp && !memcmp(&before, &device_mat->stamp, sizeof before))
    *pattern = device_mat->fingerprint.pattern;
  else *pattern = PatternHash(device_mat->distribution->team, aij);
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadMat(DeviceMat *device_mat, Mat mat, uint64_t *pattern)
{
  Aij aij;

  PetscFunctionBegin;
  PetscCall(AijOpen(mat, &aij));
  PetscCall(AijReadValues(&aij, DistributionIsOnOwnGPUs(device_mat->distribution)));
  PetscCall(FindPattern(device_mat, &aij, pattern));
  PetscCall(PetscLogEventBegin(events.upload, 0, 0, 0, 0));
  const PetscErrorCode error = Refresh(device_mat, &aij, *pattern);
  PetscCall(PetscLogEventEnd(events.upload, 0, 0, 0, 0));
  PetscCall(AijClose(&aij));
  PetscCall(error);
  PetscCall(ReadStates(mat, &device_mat->states));
  device_mat->is_outdated = false;
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadAndUse(DeviceMat *device_mat, Mat mat, PetscErrorCode (*use)(void *), void *context)
{
  uint64_t pattern = 0;

  PetscFunctionBegin;
  PetscCall(UploadMat(device_mat, mat, &pattern));
  if (!device_mat->has_fingerprint)
    PetscCall(TakeFingerprint(device_mat->distribution->team, mat, pattern, use, context, &device_mat->fingerprint));
  else if (use) PetscCall(use(context));
  if (use) PetscCall(DeviceMatDropCsr(device_mat));
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatUpdateAndUse(RowDistribution *distribution, Mat mat, DeviceMat **held,
                                     PetscErrorCode (*use)(void *), void *context)
{
  bool is_current = false;
  PetscObjectId id;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  PetscCall(Find(distribution, id, held));
  DeviceMat *device_mat = *held;
  PetscCall(DeviceMatSeemsCurrent(device_mat, mat, &is_current));
  /* A solve that is checking its Mat meanwhile must not have the copy changed under it. */
  if (is_current && use && !distribution->team->digest) PetscCall(DeviceMatCheck(held, mat, NULL, NULL));
  if (is_current && !device_mat->is_outdated) {
    if (use) PetscCall(use(context));
    PetscFunctionReturn(0);
  }
  device_mat->may_borrow = use != NULL;
  const PetscErrorCode error = UploadAndUse(device_mat, mat, use, context);
  device_mat->may_borrow = false;
  if (error && !device_mat->csr_is_dropped) device_mat->current = false;
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatUpdate(RowDistribution *distribution, Mat mat, DeviceMat **held)
{
  return DeviceMatUpdateAndUse(distribution, mat, held, NULL, NULL);
}

/* The columns are freed before the slices get their values. */
PetscErrorCode DeviceMatDropCsr(DeviceMat *device_mat)
{
  Team *team = device_mat->distribution->team;
  CsrMatrix *m = &device_mat->matrix;
  const bool makes = !device_mat->exact_is_current, frees = !device_mat->keeps_csr;

  PetscFunctionBegin;
  if (!makes && (device_mat->csr_is_dropped || !frees)) PetscFunctionReturn(0);
  const bool current = device_mat->current;
  device_mat->current = false; /* if this fails, the next update starts afresh */
  if (!device_mat->exact.halo)
    PetscCall(SellShapeFromCsr(device_mat->arena, m, &device_mat->exact, &device_mat->origins));
  if (frees) CsrReleaseColumns(device_mat->csr, m);
  if (makes) {
    PetscCall(ArenaOpen(device_mat->arena, &device_mat->slices));
    SellValuesFromCsr(device_mat->slices, m, &device_mat->origins, &device_mat->exact);
  }
  if (frees) CsrReleaseValues(device_mat->csr, m);
  device_mat->csr_is_dropped = frees;
  PetscCall(TeamCheck(team));
  device_mat->current = current;
  device_mat->exact_is_current = true;
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatRestoreCsr(DeviceMat *device_mat)
{
  const bool current = device_mat->current;

  PetscFunctionBegin;
  if (!device_mat->csr_is_dropped) PetscFunctionReturn(0);
  device_mat->current = false;
  CsrCreateColumns(device_mat->csr, &device_mat->matrix);
  CsrCreateValues(device_mat->csr, &device_mat->matrix);
  SellToCsr(&device_mat->exact, &device_mat->origins, &device_mat->matrix);
  PetscCall(TeamCheck(device_mat->distribution->team));
  device_mat->current = current;
  device_mat->csr_is_dropped = false;
  PetscFunctionReturn(0);
}

PetscErrorCode DeviceMatRelease(DeviceMat **held)
{
  DeviceMat *device_mat = *held, **link = &device_mats;

  PetscFunctionBegin;
  *held = NULL;
  if (!device_mat || --device_mat->references) PetscFunctionReturn(0);
  while (*link && *link != device_mat) link = &(*link)->next;
  *link = device_mat->next;
  PetscCall(ArenaClose(&device_mat->arena));
  PetscCall(DistributionHold(NULL, &device_mat->distribution));
  PetscCall(PetscFree(device_mat));
  PetscFunctionReturn(0);
}
