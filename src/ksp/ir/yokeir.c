/* KSPYOKEIR: PETSc's contract for a Krylov method, its options and its calls, around refinement.c. */
#include "yokeir.h"
#include "data.h"
#include "ksp/balance/cpu_share.h"
#include "sys/options.h"

static const char *const inner_types[] = {"auto", "cycles", "cg", "gmres"}, *const precisions[] = {"single", "double"};

static PetscErrorCode KSPSolve_YokeIR(KSP ksp) { return SolverSolve(ksp->data, IterateYokeIR); }

/* NULL for a KSP of another type. */
static PetscErrorCode GetData(KSP ksp, KSP_YokeIR **ir)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  *ir = ksp->ops->solve == KSPSolve_YokeIR ? ksp->data : NULL;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeIRSetInnerType(KSP ksp, KSPYokeIRInnerType type)
{
  KSP_YokeIR *ir;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &ir));
  CHECK_RANGE(ksp, (unsigned)type <= KSP_YOKEIR_INNER_GMRES, "The inner solver must be auto, cycles, cg or gmres");
  if (ir) ir->options.type = type;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeIRSetInnerPrecision(KSP ksp, KSPYokeIRPrecision precision)
{
  KSP_YokeIR *ir;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &ir));
  CHECK_RANGE(ksp, (unsigned)precision <= KSP_YOKEIR_PRECISION_DOUBLE, "The precision must be single or double");
  if (ir) ir->options.precision = precision;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeIRSetInnerTolerances(KSP ksp, PetscReal rtol, PetscInt max_it)
{
  KSP_YokeIR *ir;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &ir));
  CHECK_RANGE(ksp, LeavesChoice(rtol) || (rtol > 0 && rtol < 1),
              "The inner tolerance must be above 0 and below 1, not %g", rtol);
  CHECK_RANGE(ksp, LeavesChoice((PetscReal)max_it) || max_it > 0,
              "The inner solver needs at least 1 iteration, not %" PetscInt_FMT, max_it);
  if (ir) ir->options.rtol = rtol;
  if (ir) ir->options.max_it = max_it;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeIRSetCPUShare(KSP ksp, PetscReal share)
{
  KSP_YokeIR *ir;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &ir));
  PetscCall(BalancerSetCPUShare(ksp, ir ? &ir->solver.balancer : NULL, share));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeIRGetInnerSolve(KSP ksp, KSPYokeIRInnerType *type, KSPYokeIRPrecision *precision,
                                      PetscInt *iterations)
{
  KSP_YokeIR *ir;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &ir));
  PetscCheck(ir, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONGSTATE, "The KSP must be a yokeir");
  if (type) *type = ir->record.type;
  if (precision) *precision = ir->record.precision == FP64 ? KSP_YOKEIR_PRECISION_DOUBLE : KSP_YOKEIR_PRECISION_SINGLE;
  if (iterations) *iterations = ir->record.iterations;
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPSetFromOptions_YokeIR(KSP ksp, OptionItems PetscOptionsObject)
{
  KSP_YokeIR *ir = ksp->data;
  InnerOptions o = ir->options;
  PetscInt type = o.type, precision = o.precision;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's iterative refinement");
  PetscCall(PetscOptionsEList("-ksp_yokeir_inner_type", "auto is cg for a symmetric matrix and gmres for any other",
                              "KSPYokeIRSetInnerType", inner_types, 4, inner_types[type], &type, NULL));
  PetscCall(PetscOptionsEList("-ksp_yokeir_inner_precision", "The precision in which the inner solver begins",
                              "KSPYokeIRSetInnerPrecision", precisions, 2, precisions[precision], &precision, NULL));
  PetscCall(PetscOptionsReal("-ksp_yokeir_inner_rtol", "The inner solver's relative tolerance; -1 lets Yoke choose",
                             "KSPYokeIRSetInnerTolerances", o.rtol, &o.rtol, NULL));
  PetscCall(PetscOptionsInt("-ksp_yokeir_inner_max_it", "Its most iterations for one correction; -1 lets Yoke choose",
                            "KSPYokeIRSetInnerTolerances", o.max_it, &o.max_it, NULL));
  PetscCall(BalancerReadCPUShare(ksp, &ir->solver.balancer, PetscOptionsObject, "-ksp_yokeir_cpu_share",
                                 "KSPYokeIRSetCPUShare"));
  PetscCall(read_view_options(ksp, PetscOptionsObject));
  PetscOptionsHeadEnd();
  PetscCall(KSPYokeIRSetInnerType(ksp, (KSPYokeIRInnerType)type));
  PetscCall(KSPYokeIRSetInnerPrecision(ksp, (KSPYokeIRPrecision)precision));
  PetscCall(KSPYokeIRSetInnerTolerances(ksp, o.rtol, o.max_it));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPView_YokeIR(KSP ksp, PetscViewer viewer)
{
  const KSP_YokeIR *ir = ksp->data;
  const InnerRecord *record = &ir->record;
  bool more = false;

  PetscFunctionBegin;
  PetscCall(SolverView(&ir->solver, viewer, &more));
  if (more && record->type != KSP_YOKEIR_INNER_AUTO)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  inner solver: %s in %s, %" PetscInt_FMT " iterations in all\n",
                                     inner_types[record->type], precisions[record->precision == FP64],
                                     record->iterations));
  if (more && record->raised_at)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  precision raised after refinement %" PetscInt_FMT "\n", record->raised_at));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPReset_YokeIR(KSP ksp) { return SolverReset(ksp->data); }

static PetscErrorCode KSPDestroy_YokeIR(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_YokeIR(ksp));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPCreate_YokeIR(KSP ksp)
{
  KSP_YokeIR *ir;

  PetscFunctionBegin;
  PetscCall(PetscNew(&ir));
  ir->options = (InnerOptions){.rtol = PETSC_DECIDE, .max_it = PETSC_DECIDE};
  SolverInstall(ksp, &ir->solver);
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_RIGHT, 1));
  ksp->ops->solve = KSPSolve_YokeIR;
  ksp->ops->setfromoptions = KSPSetFromOptions_YokeIR;
  ksp->ops->view = KSPView_YokeIR;
  ksp->ops->reset = KSPReset_YokeIR;
  ksp->ops->destroy = KSPDestroy_YokeIR;
  PetscFunctionReturn(0);
}
