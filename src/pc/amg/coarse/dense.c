#include "dense.h"
#include "sys/log.h"
#include <petscblaslapack.h>

enum { N = MAX_DENSE_ROWS };

/* The whole level, on every rank. Matrices are stored by columns. */
typedef struct {
  double a[N][N], scale[N], magnitude[N];
} Dense;

/* What the cycle and null_modes.c need of it, in the level's scaling. */
typedef struct {
  double inverse[N][N], null_projector[N][N];
  int null_modes;
  double least; /* of the other singular values */
} Inversion;

static PetscErrorCode Gather(Arena *work, const CsrMatrix *a, const LevelSetup *setup, Dense *dense)
{
  Team *team = work->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    const Csr *part = &a->part[p];
    const int64_t first = a->rows->first[p];
    int start[N + 1] = {0}, *column;
    double *value;
    PetscCall(HOST_ARRAY(work, part->nnz, &column));
    PetscCall(HOST_ARRAY(work, part->nnz, &value));
    Download(team, p, column, part->colidx, part->nnz * sizeof *column);
    Download(team, p, value, part->values, part->nnz * sizeof *value);
    Download(team, p, start, part->rowptr, (part->rows + (size_t)1) * sizeof *start);
    Download(team, p, dense->scale + first, setup->scale.at[p], part->rows * sizeof(double));
    Download(team, p, dense->magnitude + first, setup->magnitude.at[p], part->rows * sizeof(double));
    for (int i = 0; i < part->rows; i++)
      for (int e = start[i]; e < start[i + 1]; e++) dense->a[GlobalColumn(a, p, column[e])][first + i] = value[e];
  }
  PetscCall(TeamCheck(team));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dense, sizeof *dense / sizeof(double), MPI_DOUBLE, MPI_SUM, team->comm));
  PetscFunctionReturn(0);
}

/* Scaled by the magnitudes, a's rounding noise has a known size, which tells the null space from merely small singular
   values. On the null space the inverse is made the identity, to keep it definite. A row with no scale is no mode. */
static PetscErrorCode Invert(Arena *work, int n, Rounding rounding, Dense *dense, Inversion *result)
{
  enum { WORK = 16 * N };
  struct {
    double u[N][N], vt[N][N], sigma[N], work[WORK], unit[N];
  } * s;
  const double noise = 10 * rounding.noise; /* a singular value adds up that of many entries */
  PetscBLASInt size = n, stride = N, work_size = WORK, info;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, 1, &s));
  for (int i = 0; i < n; i++) s->unit[i] = dense->scale[i] != 0 ? 1 / sqrt(dense->magnitude[i]) : 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) dense->a[j][i] = copysign(s->unit[i], dense->scale[i]) * dense->a[j][i] * s->unit[j];
  for (int i = 0; i < n; i++)
    if (dense->scale[i] == 0) dense->a[i][i] = 1;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKgesvd", LAPACKgesvd_("A", "A", &size, &size, dense->a[0], &stride, s->sigma, s->u[0], &stride,
                                            s->vt[0], &stride, s->work, &work_size, &info));
  PetscCall(PetscFPTrapPop());
  PetscCheck(!info, work->team->comm, PETSC_ERR_LIB, "LAPACK found no singular values for the last level");

  result->least = INFINITY;
  for (int k = 0; k < n; k++) {
    const bool is_null = s->sigma[k] <= noise;
    for (int j = 0; j < n; j++) s->u[k][j] = is_null ? s->vt[j][k] : s->u[k][j] / s->sigma[k];
    if (is_null) result->null_modes++;
    else result->least = s->sigma[k];
  }
  for (int i = 0; i < n; i++) s->unit[i] = dense->scale[i] != 0 ? s->unit[i] / fabs(dense->scale[i]) : 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double null_part = 0, range_part = 0; /* the singular values fall, so the null modes come last */
      for (int k = 0; k < n - result->null_modes; k++) range_part += s->vt[i][k] * s->u[k][j];
      for (int k = n - result->null_modes; k < n; k++) null_part += s->vt[i][k] * s->u[k][j];
      result->inverse[j][i] = s->unit[i] * (range_part + null_part) * s->unit[j];
      result->null_projector[j][i] = s->unit[i] * null_part * s->unit[j];
    }
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadRows(Arena *arena, Arena *work, const Layout *layout, double dense[N][N],
                                 CsrMatrix *inverse)
{
  const int n = (int)layout->size;
  Numbering numbering = {.count = {0}};
  Halo *halo = NULL;
  int start[N + 1], *column;
  double *value;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, n * n, &column));
  PetscCall(HOST_ARRAY(work, n * n, &value));
  for (int i = 0; i <= n; i++) start[i] = i * n;
  for (int e = 0; e < n * n; e++) {
    column[e] = e % n;
    value[e] = dense[e % n][e / n];
  }
  *inverse = (CsrMatrix){.rows = layout, .columns = layout};
  FOR_PARTS (arena->team, p) {
    Csr *part = &inverse->part[p];
    *part = (Csr){.rows = layout->count[p], .nnz = layout->count[p] * n};
    part->rowptr = ArenaUpload(arena, p, start, part->rows + 1, sizeof *start);
    part->colidx = ArenaUpload(arena, p, column, part->nnz, sizeof *column);
    part->values = ArenaUpload(arena, p, value + layout->first[p] * n, part->nnz, sizeof *value);
    numbering.count[p] = n;
  }
  PetscCall(CsrRelabel(arena, &numbering, inverse));
  PetscCall(CsrUseHalo(arena, &halo, inverse));
  PetscFunctionReturn(0);
}

PetscErrorCode InvertDensely(Arena *arena, const CsrMatrix *a, const LevelSetup *setup, Rounding rounding,
                             DenseInverse *result)
{
  Inversion *found;
  Dense *dense;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(HOST_ARRAY(work, 1, &dense));
  PetscCall(HOST_ARRAY(work, 1, &found));
  PetscCall(Gather(work, a, setup, dense));
  PetscCall(Invert(work, (int)a->rows->size, rounding, dense, found));
  *result = (DenseInverse){.null_modes = found->null_modes,
                           .has_faint_modes = found->least < rounding.faint,
                           .has_soft_modes = found->least < SOFT};
  PetscCall(UploadRows(arena, work, a->rows, found->inverse, &result->inverse));
  if (found->null_modes) PetscCall(UploadRows(arena, work, a->rows, found->null_projector, &result->null_projector));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(void *context, const DVec *x, const DVec *y, DotProducts *dots)
{
  const CsrMatrix *m = context;
  Team *team = m->rows->team;

  PetscFunctionBegin;
  PetscCall(VectorExchange(m->halo, x));
  FOR_PARTS (team, p) {
    if (x->is_batch)
      RUN(team, p, BatchCsrProduct, BATCH * m->part[p].rows, .offdiag = {m->part[p], NULL, m->part[p].values, FP64},
          .x = x->at[p], .y = y->at[p], .precision = x->precision);
    else
      RUN(team, p, DenseSolve, m->part[p].rows, .inverse = m->part[p], .precision = x->precision, .b = x->at[p],
          .x = y->at[p]);
    PetscCall(LogWork(2.0 * m->part[p].nnz, 12.0 * m->part[p].nnz));
  }
  if (dots) PetscCall(VectorDots(y, dots));
  PetscFunctionReturn(0);
}

LinOp LinOpFromDense(CsrMatrix *m) { return (LinOp){Apply, m, m->halo->width}; }
