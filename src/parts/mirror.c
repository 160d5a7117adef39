#include "mirror.h"
#include "log.h"
#include "renumber.h"
#include <petsc/private/petscimpl.h>

static Mirror *mirrors;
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

static void VisitRenumbering(const Placement *placement, Visitor *visitor)
{
  if (!placement->renumbering.is_used) return;
  VisitIndices(visitor, placement->renumbering.source, placement->layout->count);
  VisitIndices(visitor, placement->renumbering.target, placement->layout->count);
}

static void VisitNumbering(const Mirror *mirror, const Matrix *m, Visitor *visitor)
{
  VisitPattern(visitor, m);
  VisitRenumbering(mirror->placement, visitor);
  if (mirror->placement->renumbering.is_used) VisitIndices(visitor, mirror->arrival_start, m->rows->count);
}

static void TourPattern(const void *owner, Visitor *visitor)
{
  const Mirror *mirror = owner;
  VisitNumbering(mirror, &mirror->matrix, visitor);
}

/* What tells where the entries of one form lie in the other. A checksum is blind to order, so that of the restored
   columns could not stand in for this one's. */
static void TourShape(const void *owner, Visitor *visitor)
{
  const Mirror *mirror = owner;
  Operator shape = mirror->exact;
  Matrix starts = mirror->matrix;
  int steps[MOST_PARTS] = {0}, in_border[MOST_PARTS] = {0};
  FOR_PARTS (visitor->team, p) {
    starts.part[p].column = NULL, shape.part[p].value = shape.border[p].value = NULL;
    steps[p] = shape.part[p].steps, in_border[p] = shape.border[p].pattern.entries;
  }
  VisitNumbering(mirror, &starts, visitor);
  VisitOperator(visitor, &shape);
  VisitIndices(visitor, mirror->origins.present, steps);
  VisitIndices(visitor, mirror->origins.place, in_border);
}

static bool PatternIsIntact(const Mirror *mirror)
{
  Team *team = mirror->placement->team;
  return (!mirror->exact.halo || SealHolds(team, TourShape, mirror, &mirror->shape_seal)) &&
         (mirror->is_packed || SealHolds(team, TourPattern, mirror, &mirror->pattern_seal));
}

static void TourValues(const void *mirror, Visitor *visitor)
{
  VisitValues(visitor, &((const Mirror *)mirror)->matrix);
}

void MirrorTourSlices(const void *owner, Visitor *visitor) { VisitSlices(visitor, &((const Mirror *)owner)->exact); }

void MirrorTourRest(const void *owner, Visitor *visitor)
{
  const Mirror *mirror = owner;
  VisitBorder(visitor, &mirror->exact);
  VisitRenumbering(mirror->placement, visitor);
}

bool MirrorMatrixIsIntact(const Mirror *mirror)
{
  Team *team = mirror->placement->team;
  if (mirror->is_packed) return !mirror->was_damaged;
  return SealHolds(team, TourPattern, mirror, &mirror->pattern_seal) &&
         SealHolds(team, TourValues, mirror, &mirror->values_seal);
}

bool MirrorProductIsIntact(const Mirror *mirror, bool but_for_slices)
{
  Team *team = mirror->placement->team;
  return !mirror->was_damaged && SealHolds(team, MirrorTourRest, mirror, &mirror->rest_seal) &&
         (but_for_slices || SealHolds(team, MirrorTourSlices, mirror, &mirror->slices_seal));
}

void MirrorDistrust(Mirror *mirror)
{
  if (mirror) mirror->current = false;
}

/* The rows' starts as they arrive stay, for new values. */
static PetscErrorCode Import(Mirror *mirror, const Aij *aij)
{
  const Renumbering *renumbering = &mirror->placement->renumbering;
  Halo *halo = NULL;
  Scope *arrival;

  PetscFunctionBegin;
  PetscCall(ScopeClose(&mirror->scope));
  PetscCall(ScopeCreate(mirror->placement->team, &mirror->scope));
  mirror->exact.halo = NULL;
  mirror->pattern = mirror->version, mirror->entries = aij->entries;
  PetscCall(ScopeOpen(mirror->scope, &arrival));
  mirror->csr = arrival;
  PetscCall(MatrixImport(arrival, mirror->placement, mirror->placement, aij, false, &mirror->matrix));
  PetscCall(MatrixUseHalo(arrival, &halo, &mirror->matrix));
  PetscCall(RenumberingChoose(mirror->placement, &mirror->matrix));
  if (!renumbering->is_used) PetscFunctionReturn(0);
  const Matrix uploaded = mirror->matrix;
  mirror->csr = mirror->scope;
  PetscCall(MatrixRenumber(mirror->csr, renumbering, &uploaded, &mirror->matrix));
  mirror->arrival_start = FieldCreate(mirror->scope, uploaded.rows->count, sizeof(int));
  FOR_PARTS (arrival->team, p)
    Copy(arrival->team, p, mirror->arrival_start.at[p], uploaded.part[p].start,
         (uploaded.part[p].rows + (size_t)1) * sizeof(int));
  PetscCall(ScopeClose(&arrival));
  halo = NULL;
  PetscCall(MatrixUseHalo(mirror->scope, &halo, &mirror->matrix));
  PetscFunctionReturn(0);
}

static PetscErrorCode ImportValues(Mirror *mirror, const Aij *aij)
{
  const Renumbering *renumbering = &mirror->placement->renumbering;
  Matrix uploaded = mirror->matrix;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(mirror->scope, &work));
  for (int p = 0; renumbering->is_used && p < work->team->count; p++) {
    uploaded.part[p].start = mirror->arrival_start.at[p];
    uploaded.part[p].value = PartArray(work, p, uploaded.part[p].entries, sizeof(double));
  }
  PetscCall(MatrixImport(work, mirror->placement, mirror->placement, aij, true, &uploaded));
  if (renumbering->is_used) MatrixRenumberValues(renumbering, &uploaded, &mirror->matrix);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

/* The columns come back last, when renumbering has let go of its copy of the values. */
static PetscErrorCode Renew(Mirror *mirror, const Aij *aij)
{
  PetscFunctionBegin;
  if (mirror->is_packed) MatrixCreateValues(mirror->csr, &mirror->matrix);
  PetscCall(ImportValues(mirror, aij));
  if (!mirror->is_packed) PetscFunctionReturn(0);
  MatrixCreateColumns(mirror->csr, &mirror->matrix);
  Matrix columns = mirror->matrix;
  FOR_PARTS (mirror->csr->team, p) columns.part[p].value = NULL;
  ExactRestore(&mirror->exact, &mirror->origins, &columns);
  PetscFunctionReturn(0);
}

/* `pattern` is the matrix's PatternHash(), or 0. */
static PetscErrorCode Refresh(Mirror *mirror, const Aij *aij, uint64_t pattern)
{
  Team *team = mirror->placement->team;
  bool same = mirror->current && pattern == mirror->fingerprint.pattern;

  PetscFunctionBegin;
  PetscCall(Everywhere(team->comm, same && PatternIsIntact(mirror), &same));
  mirror->current = mirror->exact_is_current = false;
  mirror->version = ++versions;
  PetscCall(ScopeClose(&mirror->slices));
  FOR_PARTS (team, p) mirror->exact.part[p].value = NULL;
  PetscCall(same ? Renew(mirror, aij) : Import(mirror, aij));
  mirror->is_packed = mirror->was_damaged = false;
  if (!same) mirror->pattern_seal = SealOf(team, TourPattern, mirror);
  mirror->values_seal = SealOf(team, TourValues, mirror);
  PetscCall(TeamCheck(team));
  mirror->current = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Find(Placement *placement, PetscObjectId id, Mirror **held)
{
  Mirror *mirror = mirrors;

  PetscFunctionBegin;
  while (mirror && (mirror->placement != placement || mirror->id != id)) mirror = mirror->next;
  if (mirror && mirror == *held) PetscFunctionReturn(0);
  PetscCall(MirrorRelease(held));
  if (!mirror) {
    PetscCall(PetscNew(&mirror));
    *mirror = (Mirror){.id = id, .next = mirrors};
    PetscCall(PlacementHold(placement, &mirror->placement));
    mirrors = mirror;
  }
  mirror->references++;
  *held = mirror;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorFind(const Team *team, Mat mat, const Mirror **newest)
{
  PetscObjectId id;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  for (*newest = mirrors; *newest && ((*newest)->placement->team != team || (*newest)->id != id);)
    *newest = (*newest)->next;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorSeemsCurrent(const Mirror *mirror, Mat mat, bool *seems)
{
  PetscObjectId id;
  MatStates states;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  PetscCall(ReadStates(mat, &states));
  const bool is_unchanged = id == mirror->id && !memcmp(&states, &mirror->states, sizeof states);
  PetscCall(Everywhere(mirror->placement->team->comm, mirror->current && !mirror->is_outdated && is_unchanged, seems));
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

PetscErrorCode MirrorCheck(Mirror *const *held, Mat mat, PetscErrorCode (*meanwhile)(void *), void *context)
{
  Team *team = (*held)->placement->team;
  const Fingerprint before = (*held)->fingerprint;
  Fingerprint now;
  PetscBool is_aij;
  bool same = false;

  PetscFunctionBegin;
  PetscCall(MatIsAij(mat, &is_aij));
  PetscCall(TakeFingerprint(team, mat, is_aij ? 0 : before.pattern, meanwhile, context, &now));
  PetscCall(Everywhere(team->comm, !memcmp(&now, &before, sizeof now), &same));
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
static PetscErrorCode FindPattern(Mirror *mirror, const Aij *aij, uint64_t *pattern)
{
  const PatternStamp before = mirror->stamp;

  PetscFunctionBegin;
  PetscCall(ReadStamp(aij, &mirror->stamp));
  const bool trusts_stamp = !mirror->is_resident && !mirror->changes_silently;
  if (!mirror->current && !aij->converted[0]) *pattern = 0;
  else if (trusts_stamp && !memcmp(&before, &mirror->stamp, sizeof before)) *pattern = mirror->fingerprint.pattern;
  else *pattern = PatternHash(mirror->placement->team, aij);
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadMat(Mirror *mirror, Mat mat, uint64_t *pattern)
{
  Aij aij;

  PetscFunctionBegin;
  PetscCall(AijOpen(mat, &aij));
  PetscCall(AijReadValues(&aij, PlacementIsOnOwnGPUs(mirror->placement)));
  PetscCall(FindPattern(mirror, &aij, pattern));
  PetscCall(PetscLogEventBegin(events.upload, 0, 0, 0, 0));
  const PetscErrorCode error = Refresh(mirror, &aij, *pattern);
  PetscCall(PetscLogEventEnd(events.upload, 0, 0, 0, 0));
  PetscCall(AijClose(&aij));
  PetscCall(error);
  PetscCall(ReadStates(mat, &mirror->states));
  mirror->is_outdated = false;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorUpdateAndUse(Placement *placement, Mat mat, Mirror **held, PetscErrorCode (*use)(void *),
                                  void *context)
{
  uint64_t pattern = 0;
  bool is_current = false;
  PetscObjectId id;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  PetscCall(Find(placement, id, held));
  Mirror *mirror = *held;
  PetscCall(MirrorSeemsCurrent(mirror, mat, &is_current));
  /* A solve that is checking its Mat meanwhile must not have the copy changed under it. */
  if (is_current && use && !placement->team->digest) PetscCall(MirrorCheck(held, mat, NULL, NULL));
  if (is_current && !mirror->is_outdated) {
    if (use) PetscCall(use(context));
    PetscFunctionReturn(0);
  }
  PetscCall(UploadMat(mirror, mat, &pattern));
  PetscCall(TakeFingerprint(placement->team, mat, pattern, use, context, &mirror->fingerprint));
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorUpdate(Placement *placement, Mat mat, Mirror **held)
{
  return MirrorUpdateAndUse(placement, mat, held, NULL, NULL);
}

/* The columns are freed before the slices get their values. */
PetscErrorCode MirrorPack(Mirror *mirror)
{
  Team *team = mirror->placement->team;
  Matrix *m = &mirror->matrix;
  const bool makes = !mirror->exact_is_current, frees = !mirror->readers;

  PetscFunctionBegin;
  if (!makes && (mirror->is_packed || !frees)) PetscFunctionReturn(0);
  const bool current = mirror->current;
  mirror->current = false; /* if this fails, the next update starts afresh */
  if (!mirror->exact.halo) {
    ExactShape(mirror->scope, m, &mirror->exact, &mirror->origins);
    mirror->shape_seal = SealOf(team, TourShape, mirror);
  }
  mirror->was_damaged |= !SealHolds(team, TourPattern, mirror, &mirror->pattern_seal);
  if (frees) MatrixReleaseColumns(mirror->csr, m);
  if (makes) {
    PetscCall(ScopeOpen(mirror->scope, &mirror->slices));
    ExactFill(mirror->slices, m, &mirror->origins, &mirror->exact);
    mirror->slices_seal = SealOf(team, MirrorTourSlices, mirror);
    mirror->rest_seal = SealOf(team, MirrorTourRest, mirror);
  }
  mirror->was_damaged |= !SealHolds(team, TourValues, mirror, &mirror->values_seal);
  if (frees) MatrixReleaseValues(mirror->csr, m);
  mirror->is_packed = frees;
  PetscCall(TeamCheck(team));
  mirror->current = current, mirror->exact_is_current = true;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorUnpack(Mirror *mirror)
{
  const bool current = mirror->current;

  PetscFunctionBegin;
  if (!mirror->is_packed) PetscFunctionReturn(0);
  mirror->current = false;
  mirror->was_damaged |= !PatternIsIntact(mirror);
  MatrixCreateColumns(mirror->csr, &mirror->matrix), MatrixCreateValues(mirror->csr, &mirror->matrix);
  ExactRestore(&mirror->exact, &mirror->origins, &mirror->matrix);
  PetscCall(TeamCheck(mirror->placement->team));
  mirror->current = current, mirror->is_packed = false;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorRelease(Mirror **held)
{
  Mirror *mirror = *held, **link = &mirrors;

  PetscFunctionBegin;
  *held = NULL;
  if (!mirror || --mirror->references) PetscFunctionReturn(0);
  while (*link && *link != mirror) link = &(*link)->next;
  *link = mirror->next;
  PetscCall(ScopeClose(&mirror->scope));
  PetscCall(PlacementHold(NULL, &mirror->placement));
  PetscCall(PetscFree(mirror));
  PetscFunctionReturn(0);
}
