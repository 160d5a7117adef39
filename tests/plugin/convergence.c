/* Iterations and operator complexity under the default options, each held to 10% both ways. A change that improves a
   row writes the new figures here; -print_table gives them. Iterations are cycles, to 1e-8, for a random solution.
   ranks: 1 3 */
#include "solves.h"

typedef enum {
  GRID,
  TWO_FIELDS,
  POSITIVE,
  LONG_ROW,
  REACTION,
  EDGES,
  FACES,
  TETRAHEDRA,
  BRICKS,
  SOLID,
  SOLID_WITHOUT_MODES,
  SOLID_BY_FUNCTION
} Kind;

typedef struct {
  const char *name;
  double iterations, complexity;
  Kind kind;
  TestGrid grid; /* for tetrahedra: the cells along an edge, their degree, and the decades */
  TestBar bar;
  TestBricks bricks;
  TestEdges edges;
} Row;

/* clang-format off */
static const Row table[] = {
  {"Poisson, 2D",                        13, 1.64, GRID,                .grid = {.points = {60, 60}}},
  {"Poisson, 2D, 9 times the rows",      13, 1.69, GRID,                .grid = {.points = {180, 180}}},
  {"Poisson, 3D",                        12, 1.72, GRID,                .grid = {.points = {16, 16, 16}}},
  {"Poisson, 3D, 8 times the rows",      12, 1.80, GRID,                .grid = {.points = {32, 32, 32}}},
  {"Neumann",                            13, 1.73, GRID,                .grid = {.points = {20, 20, 20}, .neumann = true}},
  {"random conductances",                11, 2.44, GRID,                .grid = {.points = {20, 20, 20}, .decades = 4}},
  {"islands",                            15, 1.67, GRID,                .grid = {.points = {90, 90}, .contrast = 1e6, .islands = 8}},
  {"anisotropy",                         17, 1.85, GRID,                .grid = {.points = {90, 90}, .anisotropy = 1e3}},
  {"advection",                          15, 2.61, GRID,                .grid = {.points = {90, 90}, .wind = 10}},
  {"pure transport",                     10, 2.54, GRID,                .grid = {.points = {90, 90}, .wind = 1e4}},
  {"central advection",                  22, 3.38, GRID,                .grid = {.points = {90, 90}, .eddy = 4}},
  {"a long row",                         17, 1.53, LONG_ROW,            .grid = {.points = {60, 60}}},
  {"positive couplings",                 12, 1.34, POSITIVE,            .grid = {.points = {90, 90}}},
  {"two fields",                          8, 1.37, TWO_FIELDS,          .grid = {.points = {16, 16, 16}}},
  {"two fields, anisotropy",             10, 1.81, TWO_FIELDS,          .grid = {.points = {16, 16, 16}, .anisotropy = 1e4}},
  {"two fields, advection",              12, 2.80, TWO_FIELDS,          .grid = {.points = {60, 60}, .wind = 10}},
  {"two fields, central advection",      25, 3.36, TWO_FIELDS,          .grid = {.points = {60, 60}, .eddy = 4}},
  {"two fields, fast rotation",           8, 1.33, REACTION,            .grid = {.points = {60, 60}, .wind = 0.5}},
  {"edge elements",                      12, 1.00, EDGES,               .edges = {3, 12, 1e-2, 1e-2}},
  {"face elements",                      19, 1.00, FACES,               .edges = {3, 12, 1e-2, 1e-2}},
  {"linear tetrahedra",                  12, 1.49, TETRAHEDRA,          .grid = {.points = {18, 1}, .decades = 1}},
  {"quadratic tetrahedra",               10, 1.85, TETRAHEDRA,          .grid = {.points = {9, 2}}},
  {"boundary layer, 2D",                 12, 1.92, BRICKS,              .bricks = {.dimension = 2, .order = 1, .cells = 60, .aspect = 1e3}},
  {"boundary layer, 2D, quadratic",      12, 1.73, BRICKS,              .bricks = {.dimension = 2, .order = 2, .cells = 30, .aspect = 1e3}},
  {"boundary layer, 3D",                 18, 1.68, BRICKS,              .bricks = {.dimension = 3, .order = 1, .cells = 11, .aspect = 1e3}},
  {"boundary layer, 8 times the rows",   16, 2.09, BRICKS,              .bricks = {.dimension = 3, .order = 1, .cells = 23, .aspect = 1e3}},
  {"a thin boundary layer",              18, 1.26, BRICKS,              .bricks = {.dimension = 2, .order = 1, .cells = 100, .layer_cells = 8, .aspect = 1e3}},
  {"order 3, 3D",                         9, 1.24, BRICKS,              .bricks = {.dimension = 3, .order = 3, .cells = 5}},
  {"order 4, 2D",                         7, 1.65, BRICKS,              .bricks = {.dimension = 2, .order = 4, .cells = 16}},
  {"order 4, boundary layer",            11, 1.55, BRICKS,              .bricks = {.dimension = 2, .order = 4, .cells = 16, .aspect = 1e2}},
  {"discontinuous, blocks of 9",          8, 1.55, BRICKS,              .bricks = {.dimension = 2, .order = 2, .cells = 20, .is_discontinuous = true}},
  {"discontinuous, blocks of 27",        13, 1.68, BRICKS,              .bricks = {.dimension = 3, .order = 2, .cells = 5, .is_discontinuous = true}},
  {"solid, 2D",                          13, 1.23, SOLID,               .bar = {.dimension = 2, .width = 24}},
  {"solid, 3D",                          13, 1.09, SOLID,               .bar = {.dimension = 3, .width = 5}},
  {"solid, 3D, 8 times the rows",        14, 1.11, SOLID,               .bar = {.dimension = 3, .width = 10}},
  {"solid, Poisson's ratio 0.49",        42, 1.11, SOLID,               .bar = {.dimension = 3, .width = 7, .poisson = 0.49}},
  {"solid, stretched cells",             20, 1.25, SOLID,               .bar = {.dimension = 3, .width = 6, .stretch = 4}},
  {"thin plate",                         27, 1.65, SOLID,               .bar = {.dimension = 3, .width = 16, .layers = 3, .flatness = 4}},
  {"slender beam",                       19, 1.11, SOLID,               .bar = {.dimension = 3, .width = 4, .length = 90}},
  {"stiff inclusions",                   17, 1.13, SOLID,               .bar = {.dimension = 3, .width = 9, .contrast = 1e4}},
  {"free slip",                          30, 1.24, SOLID,               .bar = {.dimension = 2, .width = 24, .slip = 1e4}},
  {"solid by function, with no blocks",  44, 1.03, SOLID_BY_FUNCTION,   .bar = {.dimension = 3, .width = 7}},
  {"solid without modes",                45, 1.03, SOLID_WITHOUT_MODES, .bar = {.dimension = 3, .width = 7}},
};
/* clang-format on */

/* What the auxiliary spaces need. */
typedef struct {
  Mat gradient, curl;
  PetscReal *position;
} Mesh;

static PetscErrorCode HandOver(KSP ksp, Mesh *mesh)
{
  PetscInt vertices;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatGetLocalSize(mesh->gradient, NULL, &vertices));
  PetscCall(PCYokeMGSetDiscreteGradient(pc, mesh->gradient));
  PetscCall(PCYokeMGSetDiscreteCurl(pc, mesh->curl));
  PetscCall(PCSetCoordinates(pc, 3, vertices, mesh->position));
  PetscCall(MatDestroy(&mesh->gradient));
  PetscCall(MatDestroy(&mesh->curl));
  PetscCall(PetscFree(mesh->position));
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeMatrix(const Row *row, Mat *A, Mesh *mesh)
{
  Vec coordinates;

  PetscFunctionBeginUser;
  if (row->kind == TETRAHEDRA) {
    PetscCall(TestTetrahedra(row->grid.points[0], row->grid.points[1], row->grid.decades, A));
  } else if (row->kind == EDGES) {
    PetscCall(TestCurlCurl(row->edges, A, &mesh->gradient, &mesh->position));
  } else if (row->kind == FACES) {
    PetscCall(TestGradDiv(row->edges, A, &mesh->curl, &mesh->gradient, &mesh->position));
  } else if (row->kind == BRICKS) {
    PetscCall(TestBrickDiffusion(row->bricks, A, NULL));
  } else if (row->kind >= SOLID) {
    PetscCall(TestSolid(row->bar, A, &coordinates));
    if (row->kind == SOLID) PetscCall(TestGiveModes(*A, coordinates));
    PetscCall(VecDestroy(&coordinates));
  } else {
    PetscCall(TestDiffusion(row->grid, A));
  }
  if (row->kind == SOLID_BY_FUNCTION) PetscCall(TestHideBlocks(A, true));
  if (row->kind == TWO_FIELDS) PetscCall(TestCoupleTwoFields(A));
  if (row->kind == REACTION) PetscCall(TestAddReaction(A, (double[]){0, 20, -20, 0}));
  if (row->kind == POSITIVE) PetscCall(TestDropSigns(*A));
  if (row->kind == LONG_ROW) PetscCall(TestAddLongRow(*A, 1500));
  PetscFunctionReturn(0);
}

static bool IsNear(double found, double due, double slack) { return fabs(found - due) <= fmax(0.1 * due, slack); }

static PetscErrorCode Hold(const Row *row)
{
  PetscBool prints = PETSC_FALSE;
  TestSystem system;
  TestOutcome outcome;
  TestLevels levels;
  Mesh mesh = {NULL, NULL, NULL};
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MakeMatrix(row, &A, &mesh));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolver(A, A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_rtol 1e-8",
                       row->grid.wind + row->grid.eddy > 0 ? "yokegmres" : "yokecg"));
  if (mesh.gradient) PetscCall(HandOver(ksp, &mesh));
  PetscCall(TestSolve(ksp, &system, &outcome));
  PetscCall(TestGetLevels(ksp, &levels));
  const double complexity = TestComplexity(&levels);
  EXPECT(outcome.reason > 0 && (outcome.error < 1e-5 || row->grid.neumann), "%s: %s", row->name, outcome.text);
  EXPECT(IsNear((double)outcome.cycles, row->iterations, 1) && IsNear(complexity, row->complexity, 0),
         "%s: %d iterations at a complexity of %.2f, not %.0f at %.2f", row->name, (int)outcome.cycles, complexity,
         row->iterations, row->complexity);
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-print_table", &prints, NULL));
  if (prints) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %d, %.2f\n", row->name, (int)outcome.cycles, complexity));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode HoldsTheTable(void)
{
  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(table); k++) PetscCall(Hold(&table[k]));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(HoldsTheTable))
