#include "fingerprint.h"
#include "vec/noise.h"
#include <petsc/private/petscimpl.h>

/* The places of a Mat's arrays in a digest. */
enum { STARTS = 0, COLUMNS = 2, FOREIGN = 4, VALUES = 5 };

static void Add(Digest *digest, int place, const void *array, size_t bytes)
{
  digest->array[place] = array;
  digest->bytes[place] = bytes;
}

static uint64_t HashOf(const Digest *digest, int first, int end)
{
  uint64_t hash = 1;
  for (int a = first; a < end; a++) hash = Mix(hash) + digest->hash[a];
  return hash;
}

static void AddPattern(Digest *digest, const Aij *aij)
{
  const AijBlock *blocks[] = {&aij->own, &aij->other};
  for (int b = 0; b < 2 && blocks[b]->mat; b++) {
    const PetscInt rows = blocks[b]->rows;
    Add(digest, STARTS + b, blocks[b]->start, (rows + (size_t)1) * sizeof(PetscInt));
    Add(digest, COLUMNS + b, blocks[b]->column, blocks[b]->start[rows] * sizeof(PetscInt));
  }
  Add(digest, FOREIGN, aij->foreign, aij->foreign_count * sizeof(PetscInt));
}

uint64_t PatternHash(const Team *team, const Aij *aij)
{
  Digest digest = {.next = 0};
  AddPattern(&digest, aij);
  DigestAdvance(&digest, team->settings.threads, NULL, NULL);
  return HashOf(&digest, STARTS, VALUES);
}

/* PETSc's own products with a cuSPARSE matrix miss a change that it is not told of, so there the states are enough. */
static PetscErrorCode AddAij(Mat mat, Fingerprinting *job)
{
  const Aij *aij = &job->aij;
  PetscBool is_cusparse;

  PetscFunctionBegin;
  PetscCall(AijOpen(mat, &job->aij));
  if (!job->known.pattern) AddPattern(&job->digest, aij);
  PetscCall(PetscObjectTypeCompare((PetscObject)aij->own.mat, MATSEQAIJCUSPARSE, &is_cusparse));
  if (is_cusparse) PetscFunctionReturn(0);
  PetscCall(AijReadValues(&job->aij, false));
  Add(&job->digest, VALUES, aij->own.value, AijStart(&aij->own, aij->own.rows) * sizeof(PetscScalar));
  Add(&job->digest, VALUES + 1, aij->other.value, AijStart(&aij->other, aij->own.rows) * sizeof(PetscScalar));
  PetscFunctionReturn(0);
}

typedef PetscErrorCode (*ArrayCall)(Mat, PetscScalar **);

/* These formats give their values out only for writing, and newer releases raise the state when they get them back.
   That would call for a set-up. PETSc gives out the arrays themselves, so they outlast the calls. */
static PetscErrorCode PeekAtValues(Mat mat, ArrayCall get, ArrayCall restore, const PetscScalar **value)
{
  const PetscObjectState state = ((PetscObject)mat)->state;
  PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(get(mat, &array));
  *value = array;
  PetscCall(restore(mat, &array));
  ((PetscObject)mat)->state = state;
  PetscFunctionReturn(0);
}

static PetscErrorCode AddBaijBlock(Mat block, int b, Digest *digest)
{
  const PetscInt *start, *column;
  const PetscScalar *value = NULL;
  PetscInt nodes, size;
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(MatGetBlockSize(block, &size));
  PetscCall(MatGetRowIJ(block, 0, PETSC_FALSE, PETSC_TRUE, &nodes, &start, &column, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix does not give out its pattern");
  PetscCall(PeekAtValues(block, MatSeqBAIJGetArray, MatSeqBAIJRestoreArray, &value));
  Add(digest, STARTS + b, start, (nodes + (size_t)1) * sizeof *start);
  Add(digest, COLUMNS + b, column, start[nodes] * sizeof *column);
  Add(digest, VALUES + b, value, (size_t)start[nodes] * size * size * sizeof *value);
  PetscCall(MatRestoreRowIJ(block, 0, PETSC_FALSE, PETSC_TRUE, &nodes, &start, &column, &done));
  PetscFunctionReturn(0);
}

static PetscErrorCode AddBaij(Mat mat, Digest *digest)
{
  Mat block[2];

  PetscFunctionBegin;
  PetscCall(MatGetSequentialBlocks(mat, block));
  for (int b = 0; b < 2 && block[b]; b++) PetscCall(AddBaijBlock(block[b], b, digest));
  PetscFunctionReturn(0);
}

static PetscErrorCode AddSequentialSbaij(Mat mat, Digest *digest)
{
  const PetscScalar *value = NULL;
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(MatGetInfo(mat, MAT_LOCAL, &info));
  PetscCall(PeekAtValues(mat, MatSeqSBAIJGetArray, MatSeqSBAIJRestoreArray, &value));
  Add(digest, VALUES, value, (size_t)info.nz_used * sizeof *value);
  PetscFunctionReturn(0);
}

/* PETSc does not give out all the arrays of the other formats, but A x for a random x depends on every entry. */
static PetscErrorCode HashProduct(const Team *team, Mat mat, Digest *digest)
{
  const PetscScalar *entry;
  PetscInt rows;
  Vec x, y;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &x, &y));
  PetscCall(VecSetNoise(x, 0));
  PetscCall(MatMult(mat, x, y));
  PetscCall(VecGetLocalSize(y, &rows));
  PetscCall(VecGetArrayRead(y, &entry));
  Add(digest, VALUES, entry, rows * sizeof *entry);
  DigestAdvance(digest, team->settings.threads, NULL, NULL);
  PetscCall(VecRestoreArrayRead(y, &entry));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(0);
}

PetscErrorCode FingerprintBegin(Team *team, Mat mat, uint64_t pattern, Fingerprinting *job)
{
  PetscBool is_aij, is_baij, is_sbaij;
  Entries entries;

  PetscFunctionBegin;
  *job = (Fingerprinting){.outer = team->digest, .known.pattern = pattern};
  PetscCall(MatIsAij(mat, &is_aij));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)mat, &is_baij, MATSEQBAIJ, MATMPIBAIJ, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)mat, MATSEQSBAIJ, &is_sbaij));
  PetscCall(MatEntries(mat, &entries));
  if (is_aij) PetscCall(AddAij(mat, job));
  else if (is_baij) PetscCall(AddBaij(mat, &job->digest));
  else if (is_sbaij) PetscCall(AddSequentialSbaij(mat, &job->digest));
  else if (entries == ENTRIES_STORED) PetscCall(HashProduct(team, mat, &job->digest));
  job->team = team;
  team->digest = &job->digest;
  PetscFunctionReturn(0);
}

PetscErrorCode FingerprintEnd(Fingerprinting *job, Fingerprint *fingerprint)
{
  const bool is_aij = job->aij.own.mat;

  PetscFunctionBegin;
  job->team->digest = job->outer;
  DigestAdvance(&job->digest, job->team->settings.threads, NULL, NULL);
  job->team = NULL;
  fingerprint->pattern = job->known.pattern ? job->known.pattern : HashOf(&job->digest, STARTS, VALUES);
  fingerprint->values = HashOf(&job->digest, is_aij ? VALUES : STARTS, MAX_DIGEST_ARRAYS);
  PetscCall(AijClose(&job->aij));
  PetscFunctionReturn(0);
}

/* An array of the Mat's, of which part p has a copy of the items from first[p] up to first[p + 1]. */
typedef struct {
  const void *host;
  size_t item_bytes;
  PartArrays copy;
  const int64_t *first;
} Ranges;

/* The host takes the blocks that no part has whole. */
static PetscErrorCode HashRanges(Team *team, const Ranges *r, size_t items, uint64_t *hash)
{
  double quarter[SUMS];
  size_t done = 0;

  PetscFunctionBegin;
  *hash = 0;
  FOR_PARTS (team, p) {
    const size_t begin = r->first[p] * r->item_bytes, first = (begin + HASH_BYTES - 1) / HASH_BYTES * HASH_BYTES;
    const size_t end = r->first[p + 1] * r->item_bytes / HASH_BYTES * HASH_BYTES;
    const int blocks = end > first ? (int)((end - first) / HASH_BYTES) : 0;
    RUN(team, p, HashBlocks, blocks, .shape = {.rows = 1, .nnz = HASH_WORDS},
        .array = blocks ? (const uint32_t *)r->copy.at[p] + (first - begin) / sizeof(uint32_t) : NULL, .first = first);
    if (!blocks) continue;
    *hash += DigestRange(r->host, done, first);
    done = end;
  }
  *hash += DigestRange(r->host, done, items * r->item_bytes);
  PetscCall(TeamSum(team, quarter));
  for (int s = 0; s < SUMS; s++) *hash += (uint64_t)quarter[s] << 16 * s;
  PetscFunctionReturn(0);
}

PetscErrorCode FingerprintFromRanges(const Aij *aij, const CsrMatrix *copy, uint64_t pattern, Fingerprint *fingerprint,
                                     bool *is_taken)
{
  const Layout *rows = copy->rows;
  Team *team = rows->team;
  int64_t first_entry[MAX_PARTS + 1] = {0};
  Ranges starts = {.host = aij->own.start, .item_bytes = sizeof(int), .first = rows->start},
         columns = {.host = aij->own.column, .item_bytes = sizeof(int), .first = first_entry},
         values = {.host = aij->own.value, .item_bytes = sizeof(double), .first = first_entry};
  Digest digest = {.next = 0};
  PetscBool is_cusparse;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)aij->own.mat, MATSEQAIJCUSPARSE, &is_cusparse));
  *is_taken = rows->count[team->count - 1] < rows->size / 2 && !aij->other.mat && !aij->converted[0] && !is_cusparse &&
              !aij->values_on_gpu;
  if (!*is_taken) PetscFunctionReturn(0);
  FOR_PARTS (team, p) {
    first_entry[p + 1] = first_entry[p] + copy->part[p].nnz;
    starts.copy.at[p] = copy->part[p].rowptr;
    columns.copy.at[p] = copy->part[p].colidx;
    values.copy.at[p] = copy->part[p].values;
  }
  if (!pattern) PetscCall(HashRanges(team, &starts, rows->size + 1, &digest.hash[STARTS]));
  if (!pattern) PetscCall(HashRanges(team, &columns, aij->entries, &digest.hash[COLUMNS]));
  PetscCall(HashRanges(team, &values, aij->entries, &digest.hash[VALUES]));
  *fingerprint = (Fingerprint){.pattern = pattern ? pattern : HashOf(&digest, STARTS, VALUES),
                               .values = HashOf(&digest, VALUES, MAX_DIGEST_ARRAYS)};
  PetscFunctionReturn(0);
}
