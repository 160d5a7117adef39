/* The live view's pictures against the vectors that PETSc builds, and what it does with bad paths and slow writers.
   ranks: 1 3 */
#define _GNU_SOURCE
#include "view/live_view.h"
#include "accelerators.h"
#include "solves.h"
#include <fcntl.h>
#include <petscdmda.h>
#include <png.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define VIEW " -ksp_monitor_yoke_view"

static bool IsRoot(void) { return PetscGlobalRank == 0; }

/* Frees the image if there is none to read. */
static bool Decode(png_image *image, bool is_begun, Picture *picture)
{
  image->format = PNG_FORMAT_RGB;
  if (is_begun && PictureResize(picture, (int)image->width, (int)image->height))
    return png_image_finish_read(image, NULL, picture->rgb, 0, NULL);
  png_image_free(image);
  return false;
}

static bool ReadPicture(const char path[], Picture *picture)
{
  png_image image = {.version = PNG_IMAGE_VERSION};
  return Decode(&image, png_image_begin_read_from_file(&image, path), picture);
}

static bool SamePixels(const Picture *a, const Picture *b)
{
  return a->rgb && b->rgb && a->width == b->width && a->height == b->height &&
         !memcmp(a->rgb, b->rgb, (size_t)3 * a->width * a->height);
}

/* What docs/view.md says that a picture shows: the entry in natural order at each pixel, or -1. */
typedef struct {
  int width, height;
  PetscInt *entry;
  DM grid; /* NULL for rows */
  bool residual;
  int frames, flushes_every;
  Picture due[64];
} Expectation;

static PetscErrorCode Frame2D(Expectation *e, int width, int height)
{
  PetscFunctionBeginUser;
  e->width = width, e->height = height;
  PetscCall(PetscMalloc1(width * height, &e->entry));
  for (int k = 0; k < width * height; k++) e->entry[k] = -1;
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectRows(Expectation *e, int first, int end, int width, int step)
{
  PetscFunctionBeginUser;
  PetscCall(Frame2D(e, (width + step - 1) / step, ((end - first + width - 1) / width + step - 1) / step));
  for (int row = first; row < end; row++) {
    const int x = (row - first) % width, y = (row - first) / width;
    if (x % step == 0 && y % step == 0) e->entry[(e->height - 1 - y / step) * e->width + x / step] = row;
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectBox(Expectation *e, const int size[4], const int first[3], const int end[3], int component)
{
  const int n[] = {end[0] - first[0], end[1] - first[1], end[2] - first[2]};
  const int across = n[2] > 1 && n[1] == 1 ? 1 : n[2] > 1 && n[0] == 1 ? 0 : 2;
  const int right = across == 0, up = across == 2 ? 1 : 2, tiles = (int)ceil(sqrt(n[across]));

  PetscFunctionBeginUser;
  PetscCall(Frame2D(e, tiles * (n[right] + 1) - 1, (n[across] + tiles - 1) / tiles * (n[up] + 1) - 1));
  for (int k = 0; k < n[0] * n[1] * n[2]; k++) {
    const int at[] = {k % n[0], k / n[0] % n[1], k / n[0] / n[1]};
    const int x = at[across] % tiles * (n[right] + 1) + at[right];
    const int y = at[across] / tiles * (n[up] + 1) + n[up] - 1 - at[up];
    const int point = first[0] + at[0] + size[0] * (first[1] + at[1] + size[1] * (first[2] + at[2]));
    e->entry[y * e->width + x] = point * size[3] + component;
  }
  PetscFunctionReturn(0);
}

/* The whole vector on rank 0, in a grid's natural order. */
static PetscErrorCode Collect(DM grid, Vec v, Vec *whole)
{
  VecScatter scatter;
  Vec natural = NULL;

  PetscFunctionBeginUser;
  if (grid) {
    PetscCall(DMDACreateNaturalVector(grid, &natural));
    PetscCall(DMDAGlobalToNaturalBegin(grid, v, INSERT_VALUES, natural));
    PetscCall(DMDAGlobalToNaturalEnd(grid, v, INSERT_VALUES, natural));
    v = natural;
  }
  PetscCall(VecScatterCreateToZero(v, &scatter, whole));
  PetscCall(VecScatterBegin(scatter, v, *whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, v, *whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&natural));
  PetscFunctionReturn(0);
}

static PetscErrorCode PaintDue(Expectation *e, Vec v)
{
  const PetscScalar *entry;
  int *pixel, count = 0;
  double *value;
  Vec whole;

  PetscFunctionBeginUser;
  PetscCall(Collect(e->grid, v, &whole));
  PetscCall(VecGetArrayRead(whole, &entry));
  PetscCall(PetscMalloc2(e->width * e->height, &pixel, e->width * e->height, &value));
  for (int k = 0; k < e->width * e->height && IsRoot(); k++)
    if (e->entry[k] >= 0) pixel[count] = k, value[count++] = entry[e->entry[k]];
  EXPECT(Paint(&(Canvas){e->width, e->height, count, pixel}, value, (ColourScale){.logarithmic = e->residual}, "",
               &e->due[e->frames++]),
         "no memory");
  PetscCall(PetscFree2(pixel, value));
  PetscCall(VecRestoreArrayRead(whole, &entry));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoteIteration(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  Expectation *e = context;
  Vec space, v;

  PetscFunctionBeginUser;
  (void)norm;
  PetscCall(VecDuplicate(ksp->vec_sol, &space));
  PetscCall(e->residual ? KSPBuildResidual(ksp, NULL, space, &v) : KSPBuildSolution(ksp, space, &v));
  PetscCall(PaintDue(e, v));
  PetscCall(VecDestroy(&space));
  if (e->flushes_every && iteration % e->flushes_every == 0) PetscCall(KSPMonitorYokeViewFlush(ksp));
  PetscFunctionReturn(0);
}

/* Each frame in the folder must be right, and the last must be there. It removes them, and frees the expectation. */
static PetscErrorCode CheckFolder(Expectation *e, int first, const char what[])
{
  Picture seen = {.rgb = NULL};
  char path[64];

  PetscFunctionBeginUser;
  for (int k = 0; k < e->frames; k++) {
    (void)snprintf(path, sizeof path, "frames/%06d.png", first + k);
    if (IsRoot() && (k == e->frames - 1 || e->flushes_every == 1 || !access(path, F_OK)))
      EXPECT(ReadPicture(path, &seen) && SamePixels(&seen, &e->due[k]) && !unlink(path), "%s: %s is wrong", what, path);
    free(e->due[k].rgb);
  }
  free(seen.rgb);
  PetscCall(PetscFree(e->entry));
  PetscFunctionReturn(0);
}

static PetscErrorCode WatchSolve(Mat A, Vec b, Vec x, DM grid, Expectation *e, const char options[])
{
  KSP ksp;

  PetscFunctionBeginUser;
  if (IsRoot()) EXPECT(!mkdir("frames", 0777), "frames/ is in the way");
  PetscCall(TestSolver(A, A, &ksp, "-ksp_type yokecg -pc_type jacobi -ksp_max_it 5" VIEW " frames" VIEW "_field %s %s",
                       e->residual ? "residual" : "solution", options));
  if (grid) PetscCall(VecSetDM(x, grid));
  PetscCall(KSPMonitorSet(ksp, NoteIteration, e, NULL));
  PetscCall(KSPSolve(ksp, b, x));
  const bool renumbered = ((Solver *)ksp->data)->system.distribution->reordering.is_used;
  EXPECT(renumbered == (e->width * e->height > 20000), "%s: renumbering was %s", options, renumbered ? "used" : "due");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(CheckFolder(e, 0, options));
  if (IsRoot()) EXPECT(!rmdir("frames"), "%s: there are more files than frames", options);
  PetscFunctionReturn(0);
}

static int Draw(unsigned seed, int what, int choices) { return (int)(choices * TestNoise(seed, what, 0)); }

/* Any symmetric matrix with the vector's layout will do. */
static PetscErrorCode Chain(Vec like, Mat *A)
{
  PetscInt first, end, size;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(like, &first, &end));
  PetscCall(VecGetSize(like, &size));
  PetscCall(TestEmptyMatrix(end - first, size, 3, A));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = PetscMax(i - 1, 0); j <= PetscMin(i + 1, size - 1); j++)
      PetscCall(MatSetValue(*A, i, j, i == j ? 2.1 + TestNoise(1, i, 0) : -1, INSERT_VALUES));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

/* size[3] is the number of components. The ranks cut the given axis. */
static PetscErrorCode MakeGrid(int dimension, const int size[4], int cut, DM *grid, Mat *A, Vec *b, Vec *x)
{
  PetscInt ranks[] = {1, 1, 1};

  PetscFunctionBeginUser;
  ranks[cut] = PetscGlobalSize;
  PetscCall(DMDACreate(PETSC_COMM_WORLD, grid));
  PetscCall(DMSetDimension(*grid, dimension));
  PetscCall(DMDASetSizes(*grid, size[0], size[1], size[2]));
  PetscCall(DMDASetNumProcs(*grid, ranks[0], ranks[1], ranks[2]));
  PetscCall(DMDASetDof(*grid, size[3]));
  PetscCall(DMDASetStencilWidth(*grid, 1));
  PetscCall(DMSetUp(*grid));
  PetscCall(DMCreateGlobalVector(*grid, b));
  PetscCall(VecDuplicate(*b, x));
  PetscCall(TestFillWithNoise(2, *b));
  PetscCall(Chain(*b, A));
  PetscFunctionReturn(0);
}

static PetscErrorCode FreeGrid(DM *grid, Mat *A, Vec *b, Vec *x)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(A));
  PetscCall(VecDestroy(b));
  PetscCall(VecDestroy(x));
  PetscCall(DMDestroy(grid));
  PetscFunctionReturn(0);
}

/* The default region, a slice or a box. */
static void DrawRegion(unsigned seed, const int size[3], int first[3], int end[3], char option[128])
{
  const int kind = (int)seed % 3, axis = kind ? Draw(seed, 1, 3) : 2;
  for (int a = 0; a < 3; a++) {
    first[a] = kind == 2 || (kind == 1 && a == axis) ? Draw(seed, 10 + a, size[a]) : a == axis ? size[a] / 2 : 0;
    end[a] = kind == 2 ? first[a] + 1 + Draw(seed, 20 + a, size[a] - first[a]) : a == axis ? first[a] + 1 : size[a];
  }
  *option = 0;
  if (kind == 1) (void)snprintf(option, 128, VIEW "_slice %c=%d", 'x' + axis, first[axis]);
  if (kind == 2)
    (void)snprintf(option, 128, VIEW "_box %d,%d,%d,%d,%d,%d", first[0], end[0], first[1], end[1], first[2], end[2]);
}

static PetscErrorCode ShowsRegionsOfGrids(void)
{
  static const char *const solvers[] = {"-ksp_yokecg_cpu_share 0.4", "-ksp_yokecg_cpu_share 0",
                                        "-ksp_type yokeir -ksp_yokeir_inner_max_it 2 -ksp_yokeir_cpu_share 0.5"};

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 15; seed++) {
    const int dimension = seed < 3 ? 1 + (int)seed : 2 + (Draw(seed, 2, 3) > 0);
    const int size[] = {4 + Draw(seed, 3, 9), dimension > 1 ? 4 + Draw(seed, 4, 9) : 1,
                        dimension > 2 ? 4 + Draw(seed, 5, 9) : 1, 1 + Draw(seed, 6, 3)};
    const int component = Draw(seed, 7, size[3]);
    Expectation e = {.residual = seed % 2, .flushes_every = seed % 4 ? 0 : 1};
    char region[128], options[256];
    int first[3], end[3];
    Vec b, x;
    Mat A;
    PetscCall(UseAccelerators(1 + (seed >= 8)));
    PetscCall(MakeGrid(dimension, size, Draw(seed, 8, dimension), &e.grid, &A, &b, &x));
    DrawRegion(seed, size, first, end, region);
    PetscCall(ExpectBox(&e, size, first, end, component));
    (void)snprintf(options, sizeof options, "%s%s" VIEW "_component %d", solvers[Draw(seed, 9, 3)], region, component);
    PetscCall(WatchSolve(A, b, x, e.grid, &e, options));
    PetscCall(FreeGrid(&e.grid, &A, &b, &x));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ShowsRowsThatMetisHasCut(void)
{
  TestSystem system;
  char options[128];

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(2));
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_partition", "metis"));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .idle_rank = true}, &system));
  for (unsigned seed = 0; seed < 4; seed++) {
    const int first = Draw(seed, 0, 1000), end = first + 40 + Draw(seed, 1, 280), width = 1 + Draw(seed, 2, 40);
    Expectation e = {.residual = seed % 2, .flushes_every = 2};
    PetscCall(seed ? ExpectRows(&e, first, end, width, 1) : ExpectRows(&e, 0, 1320, 37, 1));
    (void)snprintf(options, sizeof options, "-ksp_yokecg_cpu_share 0.3" VIEW "_rows %d,%d,%d", first, end, width);
    PetscCall(WatchSolve(system.A, system.b, system.x, NULL, &e, seed ? options : "-ksp_yokecg_cpu_share 0.3"));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* There the view works behind the cycle, which comes before the monitors or after them, as the norm has it. */
static PetscErrorCode ShowsEachIterationBesideACycle(void)
{
  static const char *const norms[] = {"preconditioned", "unpreconditioned", "natural", "none"};
  static const char *const others[] = {"", "-ksp_rtol 0.1", "-ksp_atol 1e30", "-ksp_check_norm_iteration 2"};
  TestSystem system;
  char options[256];

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int k = 0; k < 16; k++) {
    Expectation e = {.residual = k % 3 == 1, .flushes_every = k < 8};
    PetscCall(ExpectRows(&e, 0, 1320, 37, 1));
    (void)snprintf(options, sizeof options, "-pc_type yokemg -ksp_yokecg_cpu_share %g -ksp_norm_type %s %s",
                   0.3 * (k % 5 == 0), norms[k % 4], others[k / 4]);
    PetscCall(WatchSolve(system.A, system.b, system.x, NULL, &e, options));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Lines of 5,000 rows are too long, so every second is shown. */
static PetscErrorCode ShowsRenumberedRowsAndThinsThem(void)
{
  Expectation e = {.flushes_every = 0};
  TestSystem system;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestDiffusion((TestGrid){.points = {46, 44, 42}}, &A));
  PetscCall(TestShuffle(&A, NULL));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(ExpectRows(&e, 3, 85008, 5000, 2));
  PetscCall(WatchSolve(A, system.b, system.x, NULL, &e, "-ksp_yokecg_cpu_share 0.3" VIEW "_rows 3,85008,5000"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsLargeRegionsWithinTheLimit(void)
{
  Region region;
  Vec v;

  PetscFunctionBeginUser;
  PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, 300000000, PETSC_DETERMINE, NULL, &v));
  PetscCall(RegionFind(&(RegionRequest){.kind = REGION_DEFAULT}, NULL, v, &region));
  const int64_t pixels = region.width * region.height;
  EXPECT(pixels <= MAX_SAMPLES && pixels > MAX_SAMPLES / 2, "there are %" PRId64 " pixels", pixels);
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(0);
}

/* Frames are numbered on from solve to solve, and each solve ends with one, whatever the interval. */
static PetscErrorCode FollowsNewDistributionsAndRegions(void)
{
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  if (IsRoot()) EXPECT(!mkdir("frames", 0777), "frames/ is in the way");
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-ksp_max_it 3" VIEW " frames" VIEW "_interval 100"));
  for (int solve = 0; solve < 4; solve++) {
    const int end = solve < 2 ? 1320 : 700;
    Expectation e = {.frames = 0};
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPYokeCGSetCPUShare(ksp, solve < 3 ? 0.2 : 0.7));
    PetscCall(KSPMonitorYokeViewSetRows(ksp, 0, end, 12));
    PetscCall(ExpectRows(&e, 0, end, 12, 1));
    PetscCall(VecZeroEntries(system.x));
    PetscCall(PaintDue(&e, system.x));
    PetscCall(VecShift(system.b, solve));
    PetscCall(KSPSolve(ksp, system.b, system.x));
    PetscCall(PaintDue(&e, system.x));
    PetscCall(KSPMonitorYokeViewFlush(ksp));
    PetscCall(CheckFolder(&e, 2 * solve, "a later solve"));
  }
  PetscCall(KSPDestroy(&ksp));
  if (IsRoot()) EXPECT(!rmdir("frames"), "there are more files than frames");
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static int Lightness(const Picture *p, int k)
{
  const unsigned char *rgb = p->rgb + 3 * (ptrdiff_t)k;
  return 21 * rgb[0] + 72 * rgb[1] + 7 * rgb[2];
}

static PetscErrorCode LargerValuesAreLighter(void)
{
  enum { N = 300, STRIDE = 10 };
  Picture linear = {.rgb = NULL}, logarithmic = {.rgb = NULL}, fixed = {.rgb = NULL};
  double even[N], decades[N];
  int pixel[N];
  const Canvas canvas = {N + 1, 1, N, pixel};

  PetscFunctionBeginUser;
  for (int k = 0; k < N; k++)
    pixel[k] = k, even[k] = (k - 150) * 1e306, decades[k] = pow(-1, k) * pow(10, k / 75.0 - 200);
  even[5] = NAN, decades[5] = INFINITY;
  const bool painted = Paint(&canvas, even, (ColourScale){.logarithmic = false}, "", &linear) &&
                       Paint(&canvas, decades, (ColourScale){.logarithmic = true}, "", &logarithmic) &&
                       Paint(&canvas, even, (ColourScale){false, -1, 1}, "x", &fixed);
  EXPECT(painted, "no memory");
  for (int k = STRIDE; painted && k < N; k += STRIDE) {
    EXPECT(Lightness(&linear, k) > Lightness(&linear, k - STRIDE), "the linear scale darkens at %d", k);
    EXPECT(Lightness(&logarithmic, k) > Lightness(&logarithmic, k - STRIDE), "the logarithmic one darkens at %d", k);
    EXPECT(k == 150 || Lightness(&fixed, k) == Lightness(&linear, k < 150 ? 0 : N - 1), "%d is not clamped", k);
  }
  EXPECT(painted && !memcmp(linear.rgb + 15, "\xff\0\0", 3) && !memcmp(logarithmic.rgb + 15, "\xff\0\0", 3), "not red");
  EXPECT(painted && Lightness(&linear, N) == 25500, "the background is not white");
  EXPECT(!strcmp(fixed.caption, "x; linear from -1 to 1"), "the caption is %s", fixed.caption);
  free(linear.rgb), free(logarithmic.rgb), free(fixed.rgb);
  PetscFunctionReturn(0);
}

typedef struct {
  int descriptor;
  size_t size;
  char bytes[1 << 21];
} Pipe;

static void *ReadToTheEnd(void *context)
{
  Pipe *p = context;
  for (ssize_t got = 1; got > 0; p->size += got > 0 ? got : 0)
    got = read(p->descriptor, p->bytes + p->size, sizeof p->bytes - p->size);
  return NULL;
}

/* A named pipe that is full, so that its writer stops until it is read. */
static bool OpenFullPipe(Pipe *p)
{
  if (mkfifo("pipe", 0600)) return false;
  p->descriptor = open("pipe", O_RDONLY | O_NONBLOCK);
  const int filler = open("pipe", O_WRONLY | O_NONBLOCK);
  if (filler < 0) return false;
  while (write(filler, p->bytes, 4096) > 0) continue;
  return !close(filler) && p->descriptor >= 0 && !fcntl(p->descriptor, F_SETFL, 0);
}

/* If a solve waited for the writer, this would never end. The second has another region. */
static PetscErrorCode StuckWriterDelaysNothing(void)
{
  static Pipe p;
  Expectation e = {.frames = 0};
  Picture seen = {.rgb = NULL};
  TestSystem system;
  TestOutcome outcome;
  pthread_t reader;
  int frames = 0;
  KSP ksp;

  PetscFunctionBeginUser;
  REQUIRE(!IsRoot() || OpenFullPipe(&p), "there is no pipe");
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokecg -pc_type jacobi" VIEW " pipe"));
  for (int solve = 0; solve < 2; solve++) {
    PetscCall(KSPMonitorYokeViewSetRows(ksp, 0, 900, 20 + solve));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 200);
  }
  PetscCall(ExpectRows(&e, 0, 900, 21, 1));
  PetscCall(PaintDue(&e, system.x));
  const bool reads = IsRoot() && !pthread_create(&reader, NULL, ReadToTheEnd, &p);
  PetscCall(KSPDestroy(&ksp));
  if (reads) EXPECT(!pthread_join(reader, NULL) && !close(p.descriptor) && !unlink("pipe"), "the reader failed");
  for (const char *at = p.bytes; (at = memmem(at, p.bytes + p.size - at, "\x89PNG\r\n", 6)); at++, frames++) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    EXPECT(Decode(&image, png_image_begin_read_from_memory(&image, at, p.bytes + p.size - at), &seen), "a bad frame");
  }
  if (IsRoot()) EXPECT(frames && frames <= 2 && SamePixels(&seen, e.due), "%d frames, or a wrong last one", frames);
  free(seen.rgb), free(e.due->rgb);
  PetscCall(PetscFree(e.entry));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesWhatItCannotShow(void)
{
  static const struct {
    const char *options, *message;
    bool at_solve, without_grid;
  } cases[] = {{VIEW " no/such/%s.png", "cannot write pictures to 'no/such/%s.png'", false, false},
               {VIEW "_slice w", "takes x, y or z", false, false},
               {VIEW "_slice z=1x", "takes x, y or z", false, false},
               {VIEW "_rows 5", "takes FIRST,END", false, false},
               {VIEW "_rows 0,99999999999999999999", "takes FIRST,END", false, false},
               {VIEW "_rows 5,5", "first < end", false, false},
               {VIEW "_rows 0,5,0", "width", false, false},
               {VIEW "_box 0,1,2", "for each of up to three axes", false, false},
               {VIEW "_box 0,2" VIEW "_slice z", "one region", false, false},
               {VIEW "_interval 0", "at least 1", false, false},
               {VIEW "_range 2,1", "the lower first", false, false},
               {VIEW "_range 2", "LOW,HIGH", false, false},
               {VIEW "_range 0,1" VIEW "_field residual", "above 0", true, false},
               {VIEW "_rows 0,421", "not among the 420", true, false},
               {VIEW "_slice y=6", "y is from 0 to 5", true, false},
               {VIEW "_box 0,6", "x is from 0 to 4", true, false},
               {VIEW "_component 2", "from 0 to 1", true, false},
               {VIEW "_component 1", "no components", true, true},
               {VIEW "_slice x", "needs the system's DMDA", true, true}};
  Vec b, x;
  DM grid;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MakeGrid(3, (int[]){5, 6, 7, 2}, 2, &grid, &A, &b, &x));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    KSP ksp;
    PetscCall(TestSolver(A, A, &ksp, "-ksp_type yokecg -pc_type none -ksp_max_it %d" VIEW " /dev/null", 1 + (int)k));
    PetscCall(VecSetDM(x, cases[k].without_grid ? NULL : grid));
    if (cases[k].at_solve) PetscCall(TestSetOptions(ksp, cases[k].options));
    EXPECT_ERROR(cases[k].at_solve ? KSPSolve(ksp, b, x) : TestSetOptions(ksp, cases[k].options), cases[k].message);
    if (cases[k].at_solve) PetscCall(VecLockReadPop(b));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(FreeGrid(&grid, &A, &b, &x));
  PetscFunctionReturn(0);
}

static PetscErrorCode FullDiskLosesNoSolution(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE VIEW " /dev/full"));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 30);
  EXPECT_ERROR(KSPMonitorYokeViewFlush(ksp), "No space left");
  PetscCall(KSPSetType(ksp, KSPCG)); /* the monitor stays, and must leave another type's data alone */
  PetscCall(TestSolve(ksp, &system, &outcome));
  PetscCall(KSPMonitorYokeViewFlush(ksp));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode FilmKeepsItsLastFrame(void)
{
  static const char path[] = "100%s %n.png";
  unsigned char rgb[3 * 40 * 30];
  Picture seen = {.rgb = NULL};
  YokeFilm film;

  PetscFunctionBeginUser;
  EXPECT_ERROR(YokeFilmCreate(PETSC_COMM_WORLD, "", &film), "cannot write pictures");
  PetscCall(YokeFilmCreate(PETSC_COMM_WORLD, path, &film));
  for (int frame = 1; frame <= 30; frame++) {
    for (size_t k = 0; k < sizeof rgb; k++) rgb[k] = (unsigned char)(256 * TestNoise(frame, (PetscInt)k, 0));
    PetscCall(YokeFilmShow(film, 40, frame, IsRoot() ? rgb : NULL));
  }
  EXPECT_ERROR(YokeFilmShow(film, 0, 30, rgb), "1 to 16384 a side");
  PetscCall(YokeFilmDestroy(&film));
  if (IsRoot())
    EXPECT(ReadPicture(path, &seen) && SamePixels(&seen, &(Picture){40, 30, .rgb = rgb}) && !unlink(path),
           "it is wrong");
  free(seen.rgb);
  PetscCall(YokeFilmCreate(PETSC_COMM_WORLD, "/dev/full", &film));
  PetscCall(YokeFilmShow(film, 40, 30, rgb));
  EXPECT_ERROR(YokeFilmDestroy(&film), "No space left");
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(LargerValuesAreLighter), CASE(FilmKeepsItsLastFrame), CASE(RefusesWhatItCannotShow),
          CASE(FullDiskLosesNoSolution), CASE(StuckWriterDelaysNothing), CASE(KeepsLargeRegionsWithinTheLimit),
          CASE(ShowsRegionsOfGrids), CASE(ShowsRowsThatMetisHasCut), CASE(ShowsRenumberedRowsAndThinsThem),
          CASE(ShowsEachIterationBesideACycle), CASE(FollowsNewDistributionsAndRegions))
