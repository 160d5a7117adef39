/* MATYOKEAIJ: PETSc's AIJ under another name, with its products replaced. */
#include "yokeaij.h"
#include "products.h"
#include <petsc/private/matimpl.h>
#include <yoke.h>

#define RETRIEVE_VALUES "MatRetrieveValues_C"

/* The sequential type, and the parallel one. */
typedef struct {
  MatType base, name;
  PetscErrorCode (*destroy)(Mat);
  struct _MatOps inherited;
} Kind;

static PetscErrorCode MatDestroy_SeqAIJYoke(Mat mat);
static PetscErrorCode MatDestroy_MPIAIJYoke(Mat mat);

static Kind kinds[] = {{.base = MATSEQAIJ, .name = MATSEQAIJYOKE, .destroy = MatDestroy_SeqAIJYoke},
                       {.base = MATMPIAIJ, .name = MATMPIAIJYOKE, .destroy = MatDestroy_MPIAIJYoke}};

static PetscErrorCode KindOf(Mat mat, Kind **kind)
{
  PetscBool parallel;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATMPIAIJ, &parallel));
  *kind = &kinds[parallel ? 1 : 0];
  PetscFunctionReturn(0);
}

/* In some releases MatRetrieveValues() raises no state. All sequential AIJ matrices share its function. */
static PetscErrorCode (*retrieve_values)(Mat);

static PetscErrorCode RetrieveAndRaiseState(Mat block)
{
  PetscFunctionBegin;
  PetscCall(retrieve_values(block));
  PetscCall(PetscObjectStateIncrease((PetscObject)block));
  PetscFunctionReturn(0);
}

static PetscErrorCode InterceptRetrievals(Mat mat)
{
  Mat block[2];

  PetscFunctionBegin;
  PetscCall(MatGetSequentialBlocks(mat, block));
  if (!retrieve_values) PetscCall(PetscObjectQueryFunction((PetscObject)block[0], RETRIEVE_VALUES, &retrieve_values));
  for (int b = 0; b < 2 && block[b]; b++)
    PetscCall(PetscObjectComposeFunction((PetscObject)block[b], RETRIEVE_VALUES, RetrieveAndRaiseState));
  PetscFunctionReturn(0);
}

/* The state is made at the first product, since PETSc's in-place operations give a Mat another's insides. */
static PetscErrorCode Multiply(Mat mat, bool transpose, Vec x, Vec y, Vec z)
{
  Kind *kind = kinds;
  PetscBool square;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(mat, &square));
  if (square) {
    if (!mat->spptr) PetscCall(PetscCalloc(sizeof(Products), &mat->spptr));
    PetscCall(InterceptRetrievals(mat));
    PetscCall(ProductsMultiply(mat->spptr, mat, transpose, x, y, z));
  } else {
    PetscCall(KindOf(mat, &kind));
    const struct _MatOps *ops = &kind->inherited;
    if (y) PetscCall((transpose ? ops->multtransposeadd : ops->multadd)(mat, x, y, z));
    else PetscCall((transpose ? ops->multtranspose : ops->mult)(mat, x, z));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode MatMult_YokeAIJ(Mat mat, Vec x, Vec z) { return Multiply(mat, false, x, NULL, z); }

static PetscErrorCode MatMultAdd_YokeAIJ(Mat mat, Vec x, Vec y, Vec z) { return Multiply(mat, false, x, y, z); }

static PetscErrorCode MatMultTranspose_YokeAIJ(Mat mat, Vec x, Vec z) { return Multiply(mat, true, x, NULL, z); }

static PetscErrorCode MatMultTransposeAdd_YokeAIJ(Mat mat, Vec x, Vec y, Vec z) { return Multiply(mat, true, x, y, z); }

static PetscErrorCode BecomeAIJ(Mat mat, Kind *kind)
{
  const struct _MatOps *ops = &kind->inherited;

  PetscFunctionBegin;
  if (mat->spptr) PetscCall(ProductsReset(mat->spptr));
  PetscCall(PetscFree(mat->spptr));
  mat->ops->mult = ops->mult;
  mat->ops->multtranspose = ops->multtranspose;
  mat->ops->multadd = ops->multadd;
  mat->ops->multtransposeadd = ops->multtransposeadd;
  mat->ops->destroy = ops->destroy;
  PetscCall(PetscObjectChangeTypeName((PetscObject)mat, kind->base));
  PetscFunctionReturn(0);
}

/* MatHeaderMerge() takes a Mat's type name away before it destroys it, so each kind has its own. */
static PetscErrorCode Destroy(Mat mat, Kind *kind)
{
  PetscFunctionBegin;
  PetscCall(BecomeAIJ(mat, kind));
  PetscCall(kind->inherited.destroy(mat));
  PetscFunctionReturn(0);
}

static PetscErrorCode MatDestroy_SeqAIJYoke(Mat mat) { return Destroy(mat, &kinds[0]); }

static PetscErrorCode MatDestroy_MPIAIJYoke(Mat mat) { return Destroy(mat, &kinds[1]); }

static PetscErrorCode BecomeYokeAIJ(Mat mat, Kind *kind);

static PetscErrorCode MatConvert_YokeAIJ(Mat mat, MatType type, MatReuse reuse, Mat *converted)
{
  Kind *kind = kinds;

  PetscFunctionBegin;
  (void)type;
  PetscCall(KindOf(mat, &kind));
  const bool is_yokes = mat->ops->mult == MatMult_YokeAIJ;
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatDuplicate(mat, MAT_COPY_VALUES, converted));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatCopy(mat, *converted, SAME_NONZERO_PATTERN));
  else PetscCall((is_yokes ? BecomeAIJ : BecomeYokeAIJ)(*converted, kind));
  if (reuse != MAT_INPLACE_MATRIX || is_yokes || !mat->assembled) PetscFunctionReturn(0);
  PetscCall(PetscCalloc(sizeof(Products), &mat->spptr));
  ((Products *)mat->spptr)->may_have_lent_arrays = true;
  PetscFunctionReturn(0);
}

/* PETSc looks these up by the names of the types that they take. */
static PetscErrorCode ComposeFunctions(Mat mat, const Kind *kind)
{
  static const char *const inherited[] = {
      "MatConvert_%s_seqbaij_C",         "MatConvert_%s_mpibaij_C",  "MatConvert_%s_seqsbaij_C",
      "MatConvert_%s_mpisbaij_C",        "MatConvert_%s_seqdense_C", "MatConvert_%s_mpidense_C",
      "MatConvert_%s_hypre_C",           "MatConvert_%s_is_C",       "MatProductSetFromOptions_seqdense_%s_C",
      "MatProductSetFromOptions_is_%s_C"};
  char name[64];

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(inherited); k++) {
    PetscErrorCode (*function)(void);
    PetscCall(PetscSNPrintf(name, sizeof name, inherited[k], kind->base));
    PetscCall(PetscObjectQueryFunction((PetscObject)mat, name, &function));
    PetscCall(PetscSNPrintf(name, sizeof name, inherited[k], kind->name));
    PetscCall(PetscObjectComposeFunction((PetscObject)mat, name, function));
  }
  for (int back = 0; back < 2; back++) {
    PetscCall(PetscSNPrintf(name, sizeof name, "MatConvert_%s_%s_C", back ? kind->name : kind->base,
                            back ? kind->base : kind->name));
    PetscCall(PetscObjectComposeFunction((PetscObject)mat, name, MatConvert_YokeAIJ));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode BecomeYokeAIJ(Mat mat, Kind *kind)
{
  PetscFunctionBegin;
  kind->inherited = *mat->ops;
  mat->ops->mult = MatMult_YokeAIJ;
  mat->ops->multtranspose = MatMultTranspose_YokeAIJ;
  mat->ops->multadd = MatMultAdd_YokeAIJ;
  mat->ops->multtransposeadd = MatMultTransposeAdd_YokeAIJ;
  mat->ops->destroy = kind->destroy;
  PetscCall(ComposeFunctions(mat, kind));
  PetscCall(PetscObjectChangeTypeName((PetscObject)mat, kind->name));
  PetscFunctionReturn(0);
}

static PetscErrorCode Create(Mat mat, Kind *kind)
{
  PetscFunctionBegin;
  PetscCall(MatSetType(mat, kind->base));
  PetscCall(BecomeYokeAIJ(mat, kind));
  PetscFunctionReturn(0);
}

static PetscErrorCode MatCreate_SeqAIJYoke(Mat mat) { return Create(mat, &kinds[0]); }

static PetscErrorCode MatCreate_MPIAIJYoke(Mat mat) { return Create(mat, &kinds[1]); }

PetscErrorCode MatRegisterYokeAIJ(void)
{
  PetscFunctionBegin;
  PetscCall(MatRegister(MATSEQAIJYOKE, MatCreate_SeqAIJYoke));
  PetscCall(MatRegister(MATMPIAIJYOKE, MatCreate_MPIAIJYoke));
  PetscCall(MatRegisterRootName(MATYOKEAIJ, MATSEQAIJYOKE, MATMPIAIJYOKE));
  PetscFunctionReturn(0);
}
