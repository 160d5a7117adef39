/* Yoke's C interface. A program that loads Yoke with -dll_append needs none of it: every setter here has an option.
   docs/options.md describes the settings. The comments that begin with @ become the manual pages. */
#pragma once
#include <petscksp.h>
#include <yokepacking.h>

#define YOKE_VERSION "0.2.0"

#define KSPYOKE "yoke"
#define KSPYOKECG "yokecg"
#define KSPYOKEGMRES "yokegmres"
#define KSPYOKEIR "yokeir"
#define PCYOKEMG "yokemg"
#define PCYOKESMOOTHER "yokesmoother"
#define MATYOKEAIJ "yokeaij"
#define MATSEQAIJYOKE "seqaijyoke"
#define MATMPIAIJYOKE "mpiaijyoke"
#define MATPARTITIONINGYOKE "yoke"

/* Loading. A program that uses -dll_append needs no call. */

/*@ Registers Yoke's types, for programs that link to it. All ranks of PETSC_COMM_WORLD must call it. A second call
    does nothing. Collective. */
PETSC_EXTERN PetscErrorCode YokeInitializePackage(void);

/* Devices. These hold for the whole process, and reach each solver at its first set-up. All ranks must make the same
   calls. A -yoke_ option overrides its call. */

typedef enum { YOKE_DEVICE_AUTO, YOKE_DEVICE_GPU, YOKE_DEVICE_CPU } YokeDevice;
typedef enum { YOKE_PARTITION_AUTO, YOKE_PARTITION_CONTIGUOUS, YOKE_PARTITION_METIS } YokePartition;
typedef enum { YOKE_HIDING_AUTO, YOKE_HIDING_ALWAYS, YOKE_HIDING_NEVER } YokeHiding;

/*@ Chooses where to solve. Logically collective.
    device - the GPU, the CPU, or whichever gives the answer sooner */
PETSC_EXTERN PetscErrorCode YokeSetDevice(YokeDevice device);

/*@ Lists the GPUs that each node's ranks share out. Logically collective.
    count - their number, or 0 for Yoke's choice
    gpus - their numbers in CUDA */
PETSC_EXTERN PetscErrorCode YokeSetGPUs(PetscInt count, const PetscInt gpus[]);

/*@ Sets the CPU's threads on each rank. Logically collective.
    threads - their number, or PETSC_DECIDE for the rank's share of the cores */
PETSC_EXTERN PetscErrorCode YokeSetThreads(PetscInt threads);

/*@ Confines Yoke to a part of each GPU. Logically collective.
    count - the multiprocessors to use, or 0 for all */
PETSC_EXTERN PetscErrorCode YokeSetGPUMultiprocessors(PetscInt count);

/*@ Limits Yoke's memory on each GPU. Logically collective.
    bytes - the limit, or 0 for none */
PETSC_EXTERN PetscErrorCode YokeSetGPUMemory(PetscInt64 bytes);

/*@ Chooses how a rank's rows are cut between its devices. Logically collective.
    partition - into ranges, by METIS, or as the matrix calls for */
PETSC_EXTERN PetscErrorCode YokeSetPartition(YokePartition partition);

/*@ Chooses whether products compute while their halo travels. Logically collective.
    hiding - auto is the same as always */
PETSC_EXTERN PetscErrorCode YokeSetHiding(YokeHiding hiding);

/*@ Lets MPI carry halos from the GPUs' own memory. Logically collective.
    on - PETSC_TRUE only if the MPI supports CUDA */
PETSC_EXTERN PetscErrorCode YokeSetGPUAwareMPI(PetscBool on);

/*@ Gives each kernel an event in -log_view. That waits for each, which slows a GPU. Logically collective.
    on - whether to do so */
PETSC_EXTERN PetscErrorCode YokeSetKernelLogging(PetscBool on);

/*@ Tells what a solver for a large system would run on now. It starts the GPU if that is usable. Collective.
    device (out) - YOKE_DEVICE_GPU or YOKE_DEVICE_CPU; may be NULL
    name (out) - the devices in words; may be NULL
    size - the room in `name` */
PETSC_EXTERN PetscErrorCode YokeGetDeviceInUse(MPI_Comm comm, YokeDevice *device, char name[], size_t size);

/*@ Times a streaming read on all ranks at once. Collective.
    device - the kind of device to time
    bytes_per_second (out) - the sum of the ranks' rates */
PETSC_EXTERN PetscErrorCode YokeMeasureBandwidth(MPI_Comm comm, YokeDevice device, PetscLogDouble *bytes_per_second);

/*@ Gives this rank's use of memory since YokeResetUsage(). Any output may be NULL. Not collective.
    gpu_peak (out) - the most bytes that Yoke held at once on its GPUs
    cpu_peak (out) - the same on the CPU
    bytes_moved (out) - the bytes that its products and vector kernels had to move */
PETSC_EXTERN PetscErrorCode YokeGetUsage(PetscLogDouble *gpu_peak, PetscLogDouble *cpu_peak,
                                         PetscLogDouble *bytes_moved);

/*@ Starts the counts of YokeGetUsage() again. Not collective. */
PETSC_EXTERN PetscErrorCode YokeResetUsage(void);

/* Soft errors. These hold for the whole process, from the next solve on. All ranks must make the same calls. */

typedef enum {
  YOKE_REDUNDANCY_NONE,
  YOKE_REDUNDANCY_TWICE,
  YOKE_REDUNDANCY_INTERLEAVED,
  YOKE_REDUNDANCY_PAIRED,
  YOKE_REDUNDANCY_CHECKSUM
} YokeRedundancy;

typedef enum { YOKE_FAULT_TARGET_ANY, YOKE_FAULT_TARGET_OUTPUT, YOKE_FAULT_TARGET_STORED } YokeFaultTarget;
typedef enum { YOKE_FAULT_BIT_ANY, YOKE_FAULT_BIT_EXPONENT } YokeFaultBit;

/*@ Chooses how a solve is checked for flipped bits. Logically collective.
    redundancy - the mode */
PETSC_EXTERN PetscErrorCode YokeSetRedundancy(YokeRedundancy redundancy);

/*@ Flips one bit early in each solve, to try the checks. Logically collective.
    seed - picks the bit; -1 turns the injection off
    target - a kernel's output, stored data, or either
    bit - any bit, or the top one of the exponent */
PETSC_EXTERN PetscErrorCode YokeSetFaultInjection(PetscInt seed, YokeFaultTarget target, YokeFaultBit bit);

/*@ Counts the faults of the last solve. Any output may be NULL. Not collective.
    injected (out) - the bits that were flipped on purpose
    detected (out) - the faults that were found
    recovered (out) - those that were mended */
PETSC_EXTERN PetscErrorCode KSPYokeGetFaults(KSP ksp, PetscInt *injected, PetscInt *detected, PetscInt *recovered);

/* Any solver. KSPYOKE and KSPYOKEGMRES also take KSPGMRESSetRestart(). The setters do nothing to a KSP of PETSc's. */

/*@ Makes Yoke answer to one of PETSc's type names from now on. Logically collective.
    name - "hypre", "gamg", "cg" or "gmres" */
PETSC_EXTERN PetscErrorCode YokeReplace(const char name[]);

/*@ Sets the CPU's share of the rows, for any of Yoke's KSP types. Logically collective.
    share - a fraction, or PETSC_DECIDE for the model's choice */
PETSC_EXTERN PetscErrorCode KSPYokeSetCPUShare(KSP ksp, PetscReal share);

/* KSPYOKECG. The setters do nothing to a KSP of another type. */

typedef enum { KSP_YOKECG_MODEL_BARRIERS, KSP_YOKECG_MODEL_CLASSIC } KSPYokeCGModel;

/*@ Sets the CPU's share of the rows. Logically collective.
    share - a fraction, or PETSC_DECIDE for the model's choice */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetCPUShare(KSP ksp, PetscReal share);

/*@ Chooses the cost model behind the CPU's share. Logically collective.
    model - one that knows the barriers, or one that only adds up the work */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetModel(KSP ksp, KSPYokeCGModel model);

/*@ Tells how the rows lie after a set-up. Either output may be NULL. Collective.
    cpu_share (out) - the fraction that the CPU has
    halo_bytes (out) - the bytes that one product with Amat sends between parts */
PETSC_EXTERN PetscErrorCode KSPYokeCGGetSplit(KSP ksp, PetscReal *cpu_share, PetscInt64 *halo_bytes);

/*@ Gives the seconds of an iteration of the last solve, or 0 for what is not known. Not collective.
    predicted (out) - by the cost model
    measured (out) - in the solve */
PETSC_EXTERN PetscErrorCode KSPYokeCGGetIterationTime(KSP ksp, PetscLogDouble *predicted, PetscLogDouble *measured);

/*@ Saves the model's timings as JSON. Rank 0 writes them after the next solve, and after any that is calibrated
    anew. A path that cannot be written is an error at once. Collective.
    path - the file, or NULL to save nothing */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetCalibrationOutput(KSP ksp, const char path[]);

/*@ Takes the model's timings from a file. The next set-up reads it and times nothing. A damaged file, or one from
    other hardware, is an error there. Collective.
    path - the file, or NULL to load nothing */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetCalibrationInput(KSP ksp, const char path[]);

/* KSPYOKEIR. The setters do nothing to a KSP of another type. */

typedef enum {
  KSP_YOKEIR_INNER_AUTO,
  KSP_YOKEIR_INNER_CYCLES,
  KSP_YOKEIR_INNER_CG,
  KSP_YOKEIR_INNER_GMRES
} KSPYokeIRInnerType;

typedef enum { KSP_YOKEIR_PRECISION_SINGLE, KSP_YOKEIR_PRECISION_DOUBLE } KSPYokeIRPrecision;

/*@ Chooses the solver for the corrections. Logically collective.
    type - auto is CG for a symmetric matrix, and GMRES for any other */
PETSC_EXTERN PetscErrorCode KSPYokeIRSetInnerType(KSP ksp, KSPYokeIRInnerType type);

/*@ Sets the precision in which the inner solver begins. Logically collective.
    precision - single or double */
PETSC_EXTERN PetscErrorCode KSPYokeIRSetInnerPrecision(KSP ksp, KSPYokeIRPrecision precision);

/*@ Sets when the inner solver stops. Logically collective.
    rtol - its relative tolerance
    max_it - its most iterations for one correction */
PETSC_EXTERN PetscErrorCode KSPYokeIRSetInnerTolerances(KSP ksp, PetscReal rtol, PetscInt max_it);

/*@ Sets the CPU's share of the rows. Logically collective.
    share - a fraction, or PETSC_DECIDE for the model's choice */
PETSC_EXTERN PetscErrorCode KSPYokeIRSetCPUShare(KSP ksp, PetscReal share);

/*@ Tells how the last solve ended. Any output may be NULL. Not collective.
    type (out) - its inner solver, or auto if it needed no correction
    precision (out) - that solver's precision
    iterations (out) - all its inner iterations */
PETSC_EXTERN PetscErrorCode KSPYokeIRGetInnerSolve(KSP ksp, KSPYokeIRInnerType *type, KSPYokeIRPrecision *precision,
                                                   PetscInt *iterations);

/* PCYOKEMG. The setters do nothing to a PC of another type. */

typedef enum {
  PC_YOKEMG_COARSENING_AUTO,
  PC_YOKEMG_COARSENING_CLASSICAL,
  PC_YOKEMG_COARSENING_AGGREGATION,
  PC_YOKEMG_COARSENING_ADVECTIVE
} PCYokeMGCoarsening;

typedef enum {
  PC_YOKEMG_PRECISION_SINGLE,
  PC_YOKEMG_PRECISION_DOUBLE,
  PC_YOKEMG_PRECISION_HALF,
  PC_YOKEMG_PRECISION_AUTO
} PCYokeMGPrecision;

typedef enum {
  PC_YOKEMG_HIERARCHY_ALGEBRAIC,
  PC_YOKEMG_HIERARCHY_DM,
  PC_YOKEMG_HIERARCHY_GAMG,
  PC_YOKEMG_HIERARCHY_HYPRE
} PCYokeMGHierarchy;

typedef enum { PC_YOKEMG_CYCLE_V, PC_YOKEMG_CYCLE_W, PC_YOKEMG_CYCLE_F } PCYokeMGCycle;

typedef enum {
  PC_YOKEMG_EFFORT_AUTO,
  PC_YOKEMG_EFFORT_LOW,
  PC_YOKEMG_EFFORT_MEDIUM,
  PC_YOKEMG_EFFORT_HIGH
} PCYokeMGEffort;

/*@ Sets how strong a hierarchy is built. Logically collective.
    effort - auto starts low, and rises when that pays */
PETSC_EXTERN PetscErrorCode PCYokeMGSetEffort(PC pc, PCYokeMGEffort effort);

/*@ Sets the steps that lower the energy of aggregation's interpolation. Logically collective.
    steps - 1 to 16, or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode PCYokeMGSetEnergySteps(PC pc, PetscInt steps);

/*@ Limits the last level, which is inverted on the device. Logically collective.
    rows - up to 8,192, or PETSC_DECIDE to choose by the cost */
PETSC_EXTERN PetscErrorCode PCYokeMGSetDenseRows(PC pc, PetscInt rows);

/*@ Sets how many near-null vectors to find beside the known ones. Logically collective.
    modes - 0 to 11, or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode PCYokeMGSetFindModes(PC pc, PetscInt modes);

/*@ Chooses where the interpolations come from. Logically collective.
    hierarchy - Yoke's own coarsening, the PC's DM, GAMG or hypre */
PETSC_EXTERN PetscErrorCode PCYokeMGSetHierarchy(PC pc, PCYokeMGHierarchy hierarchy);

/*@ Sets the cycle's shape. Logically collective.
    cycle - V, W or F; the last is not symmetric */
PETSC_EXTERN PetscErrorCode PCYokeMGSetCycle(PC pc, PCYokeMGCycle cycle);

/*@ Chooses how levels are coarsened. Logically collective.
    coarsening - auto chooses from the matrix */
PETSC_EXTERN PetscErrorCode PCYokeMGSetCoarsening(PC pc, PCYokeMGCoarsening coarsening);

/*@ Chooses how the levels are stored. The answer is in double all the same. Logically collective.
    precision - auto is single, with halves where they pay */
PETSC_EXTERN PetscErrorCode PCYokeMGSetPrecision(PC pc, PCYokeMGPrecision precision);

/*@ Sets which couplings are strong. Logically collective.
    threshold - the share of its row's largest that one must reach, or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode PCYokeMGSetThreshold(PC pc, PetscReal threshold);

/*@ Chooses the smoother of every level. Logically collective.
    name - "auto", "jacobi", "block_jacobi", "gauss_seidel", "fsai" or "spai" */
PETSC_EXTERN PetscErrorCode PCYokeMGSetSmoother(PC pc, const char name[]);

/*@ Sets the smoothing steps before and after the coarse correction. Logically collective.
    degree - 1 to 16, or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode PCYokeMGSetSmootherDegree(PC pc, PetscInt degree);

/*@ Sets how many levels are coarsened at distance 2. Logically collective.
    levels - counted from the finest, or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode PCYokeMGSetAggressiveLevels(PC pc, PetscInt levels);

/*@ Limits the number of levels. Logically collective.
    levels - the most, with the finest */
PETSC_EXTERN PetscErrorCode PCYokeMGSetMaxLevels(PC pc, PetscInt levels);

/*@ Keeps the symbolic work of a set-up when only the values change. Logically collective.
    reuse - whether to do so */
PETSC_EXTERN PetscErrorCode PCYokeMGSetReuseCoarsening(PC pc, PetscBool reuse);

/*@ Also keeps the interpolations for new values, while they suit. Logically collective.
    reuse - whether to do so */
PETSC_EXTERN PetscErrorCode PCYokeMGSetReuseInterpolation(PC pc, PetscBool reuse);

/*@ Keeps the coarse levels while the matrix changes little. Logically collective.
    tolerance - the change of their rows that is allowed, 0 to 1 */
PETSC_EXTERN PetscErrorCode PCYokeMGSetLagTolerance(PC pc, PetscReal tolerance);

/*@ Prepares for curl curl on the lowest edge elements. The PC also needs the vertices, from PCSetCoordinates(), or
    PCYokeMGSetEdgeConstantVectors(). PCHYPRESetDiscreteGradient() reaches it too. Collective.
    gradient - from the vertices to the edges, with no boundary conditions; NULL takes it back */
PETSC_EXTERN PetscErrorCode PCYokeMGSetDiscreteGradient(PC pc, Mat gradient);

/*@ Gives the edges' lengths in place of the vertices. PCHYPRESetEdgeConstantVectors() reaches it too. Collective.
    x - the lengths along the first axis
    y - along the second
    z - along the third, or NULL in 2D */
PETSC_EXTERN PetscErrorCode PCYokeMGSetEdgeConstantVectors(PC pc, Vec x, Vec y, Vec z);

/*@ Prepares for grad div on the lowest face elements, in 3D. The PC also needs the discrete gradient and the
    vertices. PCHYPRESetDiscreteCurl() reaches it too. Collective.
    curl - from the edges to the faces; NULL takes it back */
PETSC_EXTERN PetscErrorCode PCYokeMGSetDiscreteCurl(PC pc, Mat curl);

/*@ Gives the last level to a solver of PETSc's on the CPU, from the first call on. Collective.
    ksp (out) - that solver, which the PC owns */
PETSC_EXTERN PetscErrorCode PCYokeMGGetCoarseSolve(PC pc, KSP *ksp);

/*@ Sets where coarsening stops, if a solver of PETSc's takes the last level. Logically collective.
    rows - the most that this level has */
PETSC_EXTERN PetscErrorCode PCYokeMGSetCoarseEqLimit(PC pc, PetscInt rows);

/*@ Gives the number of levels after a set-up. Not collective.
    levels (out) - with the finest */
PETSC_EXTERN PetscErrorCode PCYokeMGGetLevels(PC pc, PetscInt *levels);

/*@ Gives the global size of a level after a set-up. Not collective.
    level - 0 is the finest
    rows (out) - its rows
    nonzeros (out) - its entries */
PETSC_EXTERN PetscErrorCode PCYokeMGGetLevelSize(PC pc, PetscInt level, PetscInt64 *rows, PetscInt64 *nonzeros);

/* PCYOKESMOOTHER. The setters do nothing to a PC of another type. */

typedef enum { PC_YOKESMOOTHER_JACOBI, PC_YOKESMOOTHER_CHEBYSHEV, PC_YOKESMOOTHER_GAUSS_SEIDEL } PCYokeSmootherType;

/*@ Chooses the smoother. Logically collective.
    type - l1-Jacobi, Chebyshev on that, or multicolour Gauss-Seidel */
PETSC_EXTERN PetscErrorCode PCYokeSmootherSetType(PC pc, PCYokeSmootherType type);

/*@ Sets the work of one application. Logically collective.
    sweeps - the sweeps, or Chebyshev's degree, 1 to 1000 */
PETSC_EXTERN PetscErrorCode PCYokeSmootherSetSweeps(PC pc, PetscInt sweeps);

/*@ Relaxes the rows of each of the matrix's blocks together. Logically collective.
    block - whether to do so */
PETSC_EXTERN PetscErrorCode PCYokeSmootherSetBlock(PC pc, PetscBool block);

/* Films. These are PNG frames that a thread of rank 0 writes. Each frame replaces the file at `path` whole. If the path
   is a folder, frames go into it as 000000.png, 000001.png...; if it is a pipe, one after another. */

typedef struct YokeFilmData *YokeFilm;

/*@ Begins a film. A path that rank 0 cannot write is an error on all ranks. Collective.
    path - a file, a folder or a pipe
    film (out) - the new film */
PETSC_EXTERN PetscErrorCode YokeFilmCreate(MPI_Comm comm, const char path[], YokeFilm *film);

/*@ Copies a frame from rank 0, and returns. A frame still waiting for the writer is dropped. The other ranks' size
    and pixels are not read. Collective.
    film - the film
    width - 1 to 16,384 pixels
    height - likewise
    rgb - three bytes for each pixel, in rows from the top */
PETSC_EXTERN PetscErrorCode YokeFilmShow(YokeFilm film, PetscInt width, PetscInt height, const unsigned char rgb[]);

/*@ Waits for the last frame, and ends the film. If any frame could not be written, that is an error on all ranks.
    Collective.
    film - the film, which becomes NULL */
PETSC_EXTERN PetscErrorCode YokeFilmDestroy(YokeFilm *film);

/* The live view. It is a monitor for any of Yoke's KSP types. The setters do nothing to a KSP of another type. */

typedef enum { KSP_YOKE_VIEW_SOLUTION, KSP_YOKE_VIEW_RESIDUAL } KSPYokeViewField;

/*@ Turns the live view on or off. Collective.
    path - as for a film, or NULL for off */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetPath(KSP ksp, const char path[]);

/*@ Chooses what the live view shows. Collective.
    field - the solution or the residual */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetField(KSP ksp, KSPYokeViewField field);

/*@ Sets how often the live view takes a frame. Collective.
    iterations - from one frame to the next */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetInterval(KSP ksp, PetscInt iterations);

/*@ Sets the values at the ends of the colours. Equal ones give each frame its own. Collective.
    low - the first
    high - the last */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetRange(KSP ksp, PetscReal low, PetscReal high);

/*@ Shows a range of rows, folded into lines, from the next solve on. Collective.
    first - its first row
    end - the row past its last, or PETSC_DECIDE for all
    width - the rows in a line, or PETSC_DECIDE for a square */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetRows(KSP ksp, PetscInt first, PetscInt end, PetscInt width);

/*@ Shows a plane of the DMDA, from the next solve on. Collective.
    axis - the one across the plane, 0 to 2
    index - the plane's place, or PETSC_DECIDE for the middle */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetSlice(KSP ksp, PetscInt axis, PetscInt index);

/*@ Shows a box of the DMDA, from the next solve on. Collective.
    first - its first point
    end - the points past its last, along each axis */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetBox(KSP ksp, const PetscInt first[3], const PetscInt end[3]);

/*@ Chooses which of the DMDA's components to show, from the next solve on. Collective.
    component - counted from 0 */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetComponent(KSP ksp, PetscInt component);

/*@ Waits until the newest frame is written. If any since the last call could not be, that is an error on all ranks.
    Collective. */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewFlush(KSP ksp);

/* MATPARTITIONINGYOKE. The setters do nothing to a MatPartitioning of another type. */

/*@ Sets how uneven the parts may be. Logically collective.
    imbalance - the fraction by which a part's time may exceed the ideal */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetImbalance(MatPartitioning part, PetscReal imbalance);

/*@ Sets what a step pays for a unit of edge weight that is cut. Logically collective.
    cost - where a part of average speed takes 1 for a unit of vertex weight; or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetEdgeCost(MatPartitioning part, PetscReal cost);

/*@ Sets what a step pays for a unit of vertex weight that changes its part. Logically collective.
    cost - where a part of average speed takes 1 for a unit of vertex weight; or PETSC_DECIDE */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetMoveCost(MatPartitioning part, PetscReal cost);

/*@ Takes a vertex's previous part to be the rank that owns its row, if there are as many parts as ranks. Logically
    collective.
    repartition - whether to do so */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetRepartition(MatPartitioning part, PetscBool repartition);

/*@ Gives the previous part of each of this rank's vertices. Collective.
    previous - negative for a new vertex; NULL forgets them */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetPrevious(MatPartitioning part, IS previous);

/*@ Gives the place of each of this rank's vertices. Collective.
    dimension - up to 3; 0 forgets them
    vertices - their number
    coordinates - as x y x y...; they are copied */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetCoordinates(MatPartitioning part, PetscInt dimension,
                                                              PetscInt vertices, const PetscReal coordinates[]);

/*@ Describes the last partition. Any output may be NULL. Not collective.
    imbalance (out) - the fraction by which the slowest part exceeds the ideal time
    cut (out) - the weight of the cut edges
    moved (out) - the fraction of the vertex weight that changed its part */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeGetQuality(MatPartitioning part, PetscReal *imbalance, PetscReal *cut,
                                                          PetscReal *moved);

/* Patches. These plan a rank's own kernels on the patches of an adaptive mesh. */

/*@ Gives this rank's devices, for the program's own kernels. Any output may be NULL. Not collective.
    threads (out) - those that the rank may use
    gpu (out) - its GPU, or -1
    stream (out) - the cudaStream_t of Yoke's own kernels, or NULL. -yoke_gpu_sms applies to it, and it lasts until
      PetscFinalize() */
PETSC_EXTERN PetscErrorCode YokeGetPatchDevices(PetscInt *threads, PetscInt *gpu, void **stream);

/*@ Packs patches into thread blocks, so that one launch serves them all. yokepacking.h has what the kernel needs.
    Not collective.
    count - the number of patches
    sizes - each one's cells along x, y and z
    block - the shape of a thread block
    packing (out) - the blocks and their tiles */
PETSC_EXTERN PetscErrorCode YokePackPatches(PetscInt count, const PetscInt sizes[], const PetscInt block[3],
                                            YokePacking *packing);

/*@ Frees what YokePackPatches() has made. Not collective.
    packing - the packing */
PETSC_EXTERN PetscErrorCode YokePackingDestroy(YokePacking *packing);

/* The seconds that a device takes for a kernel: once if it has any patch, for each patch, and for each cell. */
typedef struct {
  PetscLogDouble launch, patch, cell;
} YokePatchCost;

/*@ Gives the cost model's figures for a kernel on patches. Not collective.
    memory_bytes - what the kernel moves for a cell in memory
    bus_bytes - what it moves for a cell over the bus, if it runs on the GPU
    cpu (out) - its cost on the CPU
    gpu (out) - its cost on the GPU; with none, the launch is infinite */
PETSC_EXTERN PetscErrorCode YokeGetPatchCosts(PetscLogDouble memory_bytes, PetscLogDouble bus_bytes, YokePatchCost *cpu,
                                              YokePatchCost *gpu);

/*@ Gives each patch to the CPU or the GPU so that, working side by side, they finish soonest. Not collective.
    count - the number of patches
    sizes - each one's cells along x, y and z
    cpu - the cost on the CPU
    gpu - the cost on the GPU
    device (out) - YOKE_DEVICE_CPU or YOKE_DEVICE_GPU for each patch
    seconds (out) - the time that they take; may be NULL */
PETSC_EXTERN PetscErrorCode YokeSplitPatches(PetscInt count, const PetscInt sizes[], const YokePatchCost *cpu,
                                             const YokePatchCost *gpu, YokeDevice device[], PetscLogDouble *seconds);
