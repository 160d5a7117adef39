/* Yoke's C interface. A program that loads Yoke with -dll_append needs none of it: every setter here has an option.
   docs/options.md describes the settings. */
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

/* Registers the types, for programs that link to Yoke. Collective on PETSC_COMM_WORLD; a second call does nothing. */
PETSC_EXTERN PetscErrorCode YokeInitializePackage(void);

/* Devices. These hold for the whole process, and reach each solver at its first set-up. All ranks must make the same
   calls. A -yoke_ option overrides its call. */

typedef enum { YOKE_DEVICE_AUTO, YOKE_DEVICE_GPU, YOKE_DEVICE_CPU } YokeDevice;
typedef enum { YOKE_PARTITION_AUTO, YOKE_PARTITION_CONTIGUOUS, YOKE_PARTITION_METIS } YokePartition;
typedef enum { YOKE_HIDING_AUTO, YOKE_HIDING_ALWAYS, YOKE_HIDING_NEVER } YokeHiding;

PETSC_EXTERN PetscErrorCode YokeSetDevice(YokeDevice device);
PETSC_EXTERN PetscErrorCode YokeSetGPUs(PetscInt count, const PetscInt gpus[]);
PETSC_EXTERN PetscErrorCode YokeSetThreads(PetscInt threads);
PETSC_EXTERN PetscErrorCode YokeSetGPUMultiprocessors(PetscInt count);
PETSC_EXTERN PetscErrorCode YokeSetGPUMemory(PetscInt64 bytes);
PETSC_EXTERN PetscErrorCode YokeSetPartition(YokePartition partition);
PETSC_EXTERN PetscErrorCode YokeSetHiding(YokeHiding hiding);
PETSC_EXTERN PetscErrorCode YokeSetGPUAwareMPI(PetscBool on);
PETSC_EXTERN PetscErrorCode YokeSetKernelLogging(PetscBool on);

/* What a solver for a large system on comm would run on now, in words and as YOKE_DEVICE_GPU or YOKE_DEVICE_CPU.
 * Collective. */
PETSC_EXTERN PetscErrorCode YokeGetDeviceInUse(MPI_Comm comm, YokeDevice *device, char name[], size_t size);

/* Times a streaming read on the given kind of device, all ranks of comm at once, and adds their rates. Collective. */
PETSC_EXTERN PetscErrorCode YokeMeasureBandwidth(MPI_Comm comm, YokeDevice device, PetscLogDouble *bytes_per_second);

/* This rank's use since YokeResetUsage(): the most bytes that Yoke held at once on its GPUs and on the CPU executor,
   and the bytes that its products and vector kernels had to move. Any output may be NULL. */
PETSC_EXTERN PetscErrorCode YokeGetUsage(PetscLogDouble *gpu_peak, PetscLogDouble *cpu_peak,
                                         PetscLogDouble *bytes_moved);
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

PETSC_EXTERN PetscErrorCode YokeSetRedundancy(YokeRedundancy redundancy);

/* A seed of -1 turns the injection off. */
PETSC_EXTERN PetscErrorCode YokeSetFaultInjection(PetscInt seed, YokeFaultTarget target, YokeFaultBit bit);

/* Of the last solve of a yokecg or a yokeir. Any output may be NULL. */
PETSC_EXTERN PetscErrorCode KSPYokeGetFaults(KSP ksp, PetscInt *injected, PetscInt *detected, PetscInt *recovered);

/* From now on Yoke answers to this name of PETSc's: "hypre", "gamg", "cg" or "gmres". */
PETSC_EXTERN PetscErrorCode YokeReplace(const char name[]);

/* For any of Yoke's KSP types; it does nothing to another. KSPYOKE and KSPYOKEGMRES also take KSPGMRESSetRestart(). */
PETSC_EXTERN PetscErrorCode KSPYokeSetCPUShare(KSP ksp, PetscReal share);

/* KSPYOKECG. The setters do nothing to a KSP of another type. */

typedef enum { KSP_YOKECG_MODEL_BARRIERS, KSP_YOKECG_MODEL_CLASSIC } KSPYokeCGModel;

/* The fraction of the rows that the CPU takes, or PETSC_DECIDE for the model's choice. */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetCPUShare(KSP ksp, PetscReal share);
PETSC_EXTERN PetscErrorCode KSPYokeCGSetModel(KSP ksp, KSPYokeCGModel model);

/* After a set-up: the fraction that the CPU has, and the bytes that one product with Amat sends between parts. Either
   output may be NULL. Collective. */
PETSC_EXTERN PetscErrorCode KSPYokeCGGetSplit(KSP ksp, PetscReal *cpu_share, PetscInt64 *halo_bytes);

/* The seconds that an iteration of the last solve was predicted to take, and took; 0 for what is not known. */
PETSC_EXTERN PetscErrorCode KSPYokeCGGetIterationTime(KSP ksp, PetscLogDouble *predicted, PetscLogDouble *measured);

/* A KSPYOKECG's calibration as a file of JSON, which rank 0 reads or writes. NULL turns either off. They do nothing to
   a KSP of another type. Collective. */

/* After the next solve, and after any that is calibrated anew. A path that cannot be written is an error at once. */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetCalibrationOutput(KSP ksp, const char path[]);

/* The next set-up reads it and times nothing. A damaged file, or one from other hardware, is an error there. */
PETSC_EXTERN PetscErrorCode KSPYokeCGSetCalibrationInput(KSP ksp, const char path[]);

/* KSPYOKEIR. The setters do nothing to a KSP of another type. */

typedef enum {
  KSP_YOKEIR_INNER_AUTO,
  KSP_YOKEIR_INNER_CYCLES,
  KSP_YOKEIR_INNER_CG,
  KSP_YOKEIR_INNER_GMRES
} KSPYokeIRInnerType;

typedef enum { KSP_YOKEIR_PRECISION_SINGLE, KSP_YOKEIR_PRECISION_DOUBLE } KSPYokeIRPrecision;

PETSC_EXTERN PetscErrorCode KSPYokeIRSetInnerType(KSP ksp, KSPYokeIRInnerType type);
PETSC_EXTERN PetscErrorCode KSPYokeIRSetInnerPrecision(KSP ksp, KSPYokeIRPrecision precision);
PETSC_EXTERN PetscErrorCode KSPYokeIRSetInnerTolerances(KSP ksp, PetscReal rtol, PetscInt max_it);
PETSC_EXTERN PetscErrorCode KSPYokeIRSetCPUShare(KSP ksp, PetscReal share);

/* The inner solver and precision with which the last solve ended, and all its inner iterations. The type is auto if it
   needed no correction. Any output may be NULL. */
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

PETSC_EXTERN PetscErrorCode PCYokeMGSetEffort(PC pc, PCYokeMGEffort effort);
PETSC_EXTERN PetscErrorCode PCYokeMGSetEnergySteps(PC pc, PetscInt steps);
PETSC_EXTERN PetscErrorCode PCYokeMGSetDenseRows(PC pc, PetscInt rows);
PETSC_EXTERN PetscErrorCode PCYokeMGSetFindModes(PC pc, PetscInt modes);
PETSC_EXTERN PetscErrorCode PCYokeMGSetHierarchy(PC pc, PCYokeMGHierarchy hierarchy);
PETSC_EXTERN PetscErrorCode PCYokeMGSetCycle(PC pc, PCYokeMGCycle cycle);
PETSC_EXTERN PetscErrorCode PCYokeMGSetCoarsening(PC pc, PCYokeMGCoarsening coarsening);
PETSC_EXTERN PetscErrorCode PCYokeMGSetPrecision(PC pc, PCYokeMGPrecision precision);
PETSC_EXTERN PetscErrorCode PCYokeMGSetThreshold(PC pc, PetscReal threshold);
PETSC_EXTERN PetscErrorCode PCYokeMGSetSmoother(PC pc, const char name[]);
PETSC_EXTERN PetscErrorCode PCYokeMGSetSmootherDegree(PC pc, PetscInt degree);
PETSC_EXTERN PetscErrorCode PCYokeMGSetAggressiveLevels(PC pc, PetscInt levels);
PETSC_EXTERN PetscErrorCode PCYokeMGSetMaxLevels(PC pc, PetscInt levels);
PETSC_EXTERN PetscErrorCode PCYokeMGSetReuseCoarsening(PC pc, PetscBool reuse);
PETSC_EXTERN PetscErrorCode PCYokeMGSetReuseInterpolation(PC pc, PetscBool reuse);
PETSC_EXTERN PetscErrorCode PCYokeMGSetLagTolerance(PC pc, PetscReal tolerance);

/* For curl curl on the lowest edge elements. The gradient leads from the vertices to the edges, with no boundary
   conditions; NULL takes it back. The PC also needs the vertices, from PCSetCoordinates(), or the edges' lengths along
   each axis, of which the third is NULL in 2D. hypre's calls of the same names reach it too. Collective. */
PETSC_EXTERN PetscErrorCode PCYokeMGSetDiscreteGradient(PC pc, Mat gradient);
PETSC_EXTERN PetscErrorCode PCYokeMGSetEdgeConstantVectors(PC pc, Vec x, Vec y, Vec z);

/* For grad div on the lowest face elements, in 3D. The curl leads from the edges to the faces; NULL takes it back. The
   PC also needs the discrete gradient and the vertices. PCHYPRESetDiscreteCurl() reaches it too. Collective. */
PETSC_EXTERN PetscErrorCode PCYokeMGSetDiscreteCurl(PC pc, Mat curl);

/* From the first call on, this solver of PETSc's takes the last level, on the CPU. The PC owns it. Collective. */
PETSC_EXTERN PetscErrorCode PCYokeMGGetCoarseSolve(PC pc, KSP *ksp);
PETSC_EXTERN PetscErrorCode PCYokeMGSetCoarseEqLimit(PC pc, PetscInt rows);

/* The number of levels after a set-up, and the global size of each. Level 0 is the finest. */
PETSC_EXTERN PetscErrorCode PCYokeMGGetLevels(PC pc, PetscInt *levels);
PETSC_EXTERN PetscErrorCode PCYokeMGGetLevelSize(PC pc, PetscInt level, PetscInt64 *rows, PetscInt64 *nonzeros);

/* PCYOKESMOOTHER. The setters do nothing to a PC of another type. */

typedef enum { PC_YOKESMOOTHER_JACOBI, PC_YOKESMOOTHER_CHEBYSHEV, PC_YOKESMOOTHER_GAUSS_SEIDEL } PCYokeSmootherType;

PETSC_EXTERN PetscErrorCode PCYokeSmootherSetType(PC pc, PCYokeSmootherType type);
PETSC_EXTERN PetscErrorCode PCYokeSmootherSetSweeps(PC pc, PetscInt sweeps);
PETSC_EXTERN PetscErrorCode PCYokeSmootherSetBlock(PC pc, PetscBool block);

/* Films: PNG frames that a thread of rank 0 writes. Each frame replaces the file at `path` whole. If the path is a
   folder, frames go into it as 000000.png, 000001.png...; if it is a pipe, one after another. */

typedef struct YokeFilmData *YokeFilm;

/* A path that rank 0 cannot write is an error on all ranks. Collective. */
PETSC_EXTERN PetscErrorCode YokeFilmCreate(MPI_Comm comm, const char path[], YokeFilm *film);

/* Copies rank 0's pixels, three bytes each in rows from the top, and returns. A frame still waiting for the writer is
   dropped. A side has 1 to 16,384 pixels. Collective; the other ranks' size and pixels are not read. */
PETSC_EXTERN PetscErrorCode YokeFilmShow(YokeFilm film, PetscInt width, PetscInt height, const unsigned char rgb[]);

/* Waits for the last frame. If any frame could not be written, that is an error on all ranks. Collective. */
PETSC_EXTERN PetscErrorCode YokeFilmDestroy(YokeFilm *film);

/* The live view of any of Yoke's KSP types, which is one of its monitors. The setters do nothing to a KSP of another
   type. All are collective. Ranges leave out their end. */

typedef enum { KSP_YOKE_VIEW_SOLUTION, KSP_YOKE_VIEW_RESIDUAL } KSPYokeViewField;

/* Turns it on, with a path as for a film; or off, with NULL. */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetPath(KSP ksp, const char path[]);
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetField(KSP ksp, KSPYokeViewField field);
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetInterval(KSP ksp, PetscInt iterations);

/* The values at the ends of the colours. Equal ones give each frame its own. */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetRange(KSP ksp, PetscReal low, PetscReal high);

/* The region of interest, from the next solve on. PETSC_DECIDE is the last end, a square, or the middle plane. */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetRows(KSP ksp, PetscInt first, PetscInt end, PetscInt width);
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetSlice(KSP ksp, PetscInt axis, PetscInt index);
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetBox(KSP ksp, const PetscInt first[3], const PetscInt end[3]);
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewSetComponent(KSP ksp, PetscInt component);

/* Waits until the newest frame is written. If any since the last call could not be, that is an error on all ranks. */
PETSC_EXTERN PetscErrorCode KSPMonitorYokeViewFlush(KSP ksp);

/* MATPARTITIONINGYOKE. The setters do nothing to a MatPartitioning of another type. */

/* The fraction by which a part's time may exceed the ideal. */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetImbalance(MatPartitioning part, PetscReal imbalance);

/* What a step pays for a unit of edge weight that is cut, and for a unit of vertex weight that changes its part, if a
   part of average speed takes 1 for a unit of vertex weight. PETSC_DECIDE restores the default. */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetEdgeCost(MatPartitioning part, PetscReal cost);
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetMoveCost(MatPartitioning part, PetscReal cost);

/* Whether, with as many parts as ranks, a vertex's previous part is the rank that owns its row. */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetRepartition(MatPartitioning part, PetscBool repartition);

/* The previous part of each of this rank's vertices, negative for a new one. NULL forgets it. */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetPrevious(MatPartitioning part, IS previous);

/* The place of each of this rank's vertices, as x y x y... in up to 3 dimensions. They are copied. A dimension of 0
   forgets them. */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeSetCoordinates(MatPartitioning part, PetscInt dimension,
                                                              PetscInt vertices, const PetscReal coordinates[]);

/* Of the last partition: the fraction by which the slowest part exceeds the ideal time, the weight of the cut edges,
   and the fraction of the vertex weight that changed its part. Any output may be NULL. */
PETSC_EXTERN PetscErrorCode MatPartitioningYokeGetQuality(MatPartitioning part, PetscReal *imbalance, PetscReal *cut,
                                                          PetscReal *moved);

/* Patches on one rank. None of these calls is collective. `sizes` has three numbers for each patch: its cells along x,
   y and z. */

/* The threads that this rank may use, and its GPU with the cudaStream_t of Yoke's own kernels, to which -yoke_gpu_sms
   applies. With no GPU they are -1 and NULL. The stream lasts until PetscFinalize(). Any output may be NULL. */
PETSC_EXTERN PetscErrorCode YokeGetPatchDevices(PetscInt *threads, PetscInt *gpu, void **stream);

/* Packs the patches into thread blocks of the given shape, so that one launch serves them all. yokepacking.h has what
   the kernel needs. */
PETSC_EXTERN PetscErrorCode YokePackPatches(PetscInt count, const PetscInt sizes[], const PetscInt block[3],
                                            YokePacking *packing);
PETSC_EXTERN PetscErrorCode YokePackingDestroy(YokePacking *packing);

/* The seconds that a device takes for a kernel: once if it has any patch, for each patch, and for each cell. */
typedef struct {
  PetscLogDouble launch, patch, cell;
} YokePatchCost;

/* The cost model's figures for a kernel that moves so many bytes for a cell in memory, and so many over the bus if it
   runs on the GPU. With no GPU, gpu->launch is infinite. */
PETSC_EXTERN PetscErrorCode YokeGetPatchCosts(PetscLogDouble memory_bytes, PetscLogDouble bus_bytes, YokePatchCost *cpu,
                                              YokePatchCost *gpu);

/* Gives each patch to YOKE_DEVICE_CPU or YOKE_DEVICE_GPU so that, working side by side, they finish soonest. `seconds`
   is that time, and may be NULL. */
PETSC_EXTERN PetscErrorCode YokeSplitPatches(PetscInt count, const PetscInt sizes[], const YokePatchCost *cpu,
                                             const YokePatchCost *gpu, YokeDevice device[], PetscLogDouble *seconds);
