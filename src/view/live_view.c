#include "live_view.h"
#include "pc/mg/yokemg.h"

/* A monitor outlives a change of the KSP's type. */
static PetscErrorCode SolverOf(KSP ksp, Solver **solver)
{
  PetscBool is_yokes;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_yokes, KSPYOKE, KSPYOKECG, KSPYOKEGMRES, KSPYOKEIR, ""));
  *solver = is_yokes ? ksp->data : NULL;
  PetscFunctionReturn(0);
}

/* A solve may place its rows anew as it goes. */
static bool IsAimed(const LiveView *view, const System *s)
{
  return view->is_aimed && s->solve && view->snapshotter.sampler->distribution == s->distribution;
}

static PetscErrorCode Shoot(LiveView *view, const System *s)
{
  const bool residual = view->settings.field == KSP_YOKE_VIEW_RESIDUAL;
  char title[64];

  PetscFunctionBegin;
  (void)snprintf(title, sizeof title, "%s at iteration %" PetscInt_FMT, residual ? "residual" : "solution",
                 s->ksp->its);
  PetscCall(SnapshotterTake(&view->snapshotter, residual ? s->r.data : s->x.data,
                            (ColourScale){residual, view->settings.low, view->settings.high}, title));
  PetscFunctionReturn(0);
}

static PetscErrorCode Aim(LiveView *view, const System *s)
{
  const ViewSettings *settings = &view->settings;
  Region region;

  PetscFunctionBegin;
  view->is_aimed = false;
  PetscCheck(settings->field != KSP_YOKE_VIEW_RESIDUAL || settings->low == settings->high || settings->low > 0,
             s->team->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The residual's scale is logarithmic, so its range must be above 0");
  PetscCall(RegionFind(&settings->region, s->ksp->dm, s->ksp->vec_sol, &region));
  PetscCall(SnapshotterSetRegion(&view->snapshotter, s->distribution, &region));
  view->is_aimed = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Look(LiveView *view, const Solver *solver)
{
  const System *s = &solver->system;
  const bool goes_on = view->attempt == solver->attempts && IsAimed(view, s);

  PetscFunctionBegin;
  view->is_due = false;
  if (!*view->path || (goes_on && view->iteration == s->ksp->its)) PetscFunctionReturn(0);
  if (!goes_on) PetscCall(Aim(view, s));
  view->attempt = solver->attempts;
  view->iteration = s->ksp->its;
  view->is_current = view->iteration % view->settings.every == 0;
  PetscCall(view->is_current ? Shoot(view, s) : SnapshotterProgress(&view->snapshotter));
  PetscFunctionReturn(0);
}

/* The cycle, and then the view's work while the host would only wait for that. */
static PetscErrorCode CycleAndLook(void *context, const DVec *b, const DVec *x, DotProducts *dots)
{
  const Solver *solver = context;
  KSP ksp = solver->system.ksp;
  LiveView *view;
  ScaledOp cycle;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetCycle(ksp->pc, b->precision, false, &cycle));
  PetscCall(LinOpApply(&cycle.inner, b, x, dots));
  PetscCall(LiveViewOf(ksp, false, &view));
  if (view) WITHOUT_FAULT_CHECKS(solver->system.team, Look(view, solver));
  PetscFunctionReturn(0);
}

PetscErrorCode LiveViewUnload(KSP ksp, LiveView *view)
{
  Solver *solver = NULL;

  PetscFunctionBegin;
  PetscCall(SolverOf(ksp, &solver));
  if (solver && solver->solving && view->is_due) PetscCall(Look(view, solver));
  PetscCall(SnapshotterFlush(&view->snapshotter));
  PetscFunctionReturn(0);
}

/* A monitor cannot tell which iteration is the last, so this is called as a viewer of the converged reason. */
static PetscErrorCode EndSolve(KSP ksp, void *unused)
{
  Solver *solver = NULL;
  LiveView *view;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(LiveViewOf(ksp, false, &view));
  PetscCall(SolverOf(ksp, &solver));
  if (!view || !solver) PetscFunctionReturn(0);
  if (view->is_due && solver->system.solve) PetscCall(Look(view, solver));
  if (!view->is_aimed) PetscFunctionReturn(0);
  if (!view->is_current && IsAimed(view, &solver->system)) PetscCall(Shoot(view, &solver->system));
  view->is_aimed = false;
  PetscCall(SnapshotterFlush(&view->snapshotter));
  PetscFunctionReturn(0);
}

/* The devices idle while monitors run. A cycle changes neither x nor r, so the look waits if one comes next. Under
   redundancy it cannot, since its reductions would swallow a fault that the cycle has flagged. */
static PetscErrorCode Monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  LiveView *view = context;
  Solver *solver = NULL;

  PetscFunctionBegin;
  (void)iteration, (void)norm;
  PetscCall(SolverOf(ksp, &solver));
  if (!solver || !solver->solving || !*view->path) PetscFunctionReturn(0);
  PetscCall(KSPConvergedReasonViewSet(ksp, EndSolve, NULL, NULL));
  const bool looks_in_cycle =
      solver->is_cg && SystemHasCycle(&solver->system) && !solver->recovery.protection.redundancy;
  LinOp *cycle = &solver->system.cycle.inner;
  if (looks_in_cycle) *cycle = (LinOp){CycleAndLook, solver, cycle->width};
  view->is_due = looks_in_cycle && (ksp->normtype == KSP_NORM_UNPRECONDITIONED || ksp->normtype == KSP_NORM_NONE);
  if (!view->is_due) PetscCall(Look(view, solver));
  PetscFunctionReturn(0);
}

PetscErrorCode LiveViewStop(LiveView *view)
{
  char failure[DESCRIPTION_SIZE] = "";

  PetscFunctionBegin;
  *view->path = 0;
  view->is_aimed = view->is_due = false;
  PetscCall(SnapshotterDestroy(&view->snapshotter, failure, sizeof failure));
  if (*failure) PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR, "Yoke: %s\n", failure));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(ContextAddress address)
{
  void **view = address;

  PetscFunctionBegin;
  PetscCall(LiveViewStop(*view));
  PetscCall(PetscFree(*view));
  PetscFunctionReturn(0);
}

PetscErrorCode LiveViewOf(KSP ksp, bool create, LiveView **view)
{
  Solver *solver = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  *view = NULL;
  for (PetscInt k = 0; k < ksp->numbermonitors; k++)
    if (ksp->monitor[k] == Monitor) *view = ksp->monitorcontext[k];
  PetscCall(SolverOf(ksp, &solver));
  if (*view || !create || !solver) PetscFunctionReturn(0);
  PetscCheck(ksp->numbermonitors < MAXKSPMONITORS, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The view is a monitor, and the KSP already has the %d that PETSc allows", MAXKSPMONITORS);
  PetscCall(PetscNew(view));
  (*view)->settings = DEFAULT_VIEW_SETTINGS;
  PetscCall(KSPMonitorSet(ksp, Monitor, *view, Destroy));
  PetscFunctionReturn(0);
}
