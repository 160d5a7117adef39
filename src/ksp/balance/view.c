/* Prints the split and the model's phases for -ksp_view. */
#include "balancer.h"
#include <string.h>

static bool SameLabel(Label a, Label b) { return a.level == b.level && !strcmp(a.name, b.name); }

/* Prints one line for all the phases that have the label of phase `first`, unless an earlier phase has it too. */
static PetscErrorCode ViewPhases(const Team *team, const Profile *profile, int first, PetscViewer viewer)
{
  const Label label = profile->label[first];
  double work[MAX_DEVICES] = {0}, total = 0;
  Iteration one = ProfileIteration(team, profile, MODEL_BARRIERS);
  char line[256];

  PetscFunctionBegin;
  one.count = 1;
  for (int k = 0; k < profile->count; k++) {
    if (!SameLabel(profile->label[k], label)) continue;
    if (k < first) PetscFunctionReturn(0);
    one.phase = &profile->phase[k];
    total += ModelTime(&one, profile->share);
    for (int d = 0; d < one.devices; d++) work[d] += one.phase->latency[d] + profile->share[d] * one.phase->whole[d];
  }
  if (total == 0) PetscFunctionReturn(0);
  int used = label.level < 0 ? snprintf(line, sizeof line, "%-14s", label.name)
                             : snprintf(line, sizeof line, "%s %-8d", label.name, label.level);
  for (int d = 0; d < one.devices; d++) used += snprintf(line + used, sizeof line - used, " %9.3f", 1e3 * work[d]);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %s %9.3f\n", line, 1e3 * total));
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewProfile(const Team *team, const Profile *profile, PetscViewer viewer)
{
  const Iteration barriers = ProfileIteration(team, profile, MODEL_BARRIERS),
                  classic = ProfileIteration(team, profile, MODEL_CLASSIC);
  char heads[128] = "";

  PetscFunctionBegin;
  for (int d = 0, used = 0; d < team->device_count - 1; d++)
    used += snprintf(heads + used, sizeof heads - used, "     GPU %d", d);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  phase, in ms  %s       CPU    in all\n", heads));
  for (int k = 0; k < profile->count; k++) PetscCall(ViewPhases(team, profile, k, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  models: barriers %.3f ms, classic %.3f ms\n",
                                   1e3 * ModelTime(&barriers, profile->share),
                                   1e3 * ModelTime(&classic, profile->share)));
  PetscFunctionReturn(0);
}

/* Returns the decimals that give three significant digits. */
static int Decimals(double ms) { return ms >= 100 ? 0 : 2 - (int)floor(log10(ms)); }

PetscErrorCode BalancerView(const Balancer *b, const System *s, PetscViewer viewer)
{
  const Halo *halo = s->device_mat ? s->device_mat->matrix.halo : NULL;
  const double predicted = 1e3 * b->predicted, measured = 1e3 * b->measured;
  char times[128];

  PetscFunctionBegin;
  PetscCall(DistributionView(s->distribution, viewer));
  if (halo && halo->ghosts) {
    Traffic most;
    PetscCall(HaloTraffic(halo, &most));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  halo: %" PetscInt64_FMT " bytes a product, %s\n",
                                     halo->ghosts * (int)sizeof(double), HaloOverlaps(halo) ? "hidden" : "not hidden"));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  most that a part sends: %.0f messages, %.0f bytes\n", most.messages,
                                     most.entries * sizeof(double)));
  }
  if (b->loaded) PetscCall(PetscViewerASCIIPrintf(viewer, "  calibration: loaded from %s\n", b->files.load));
  if (b->rebalances) PetscCall(PetscViewerASCIIPrintf(viewer, "  rebalances: %d\n", b->rebalances));
  if (predicted > 0) PetscCall(ViewProfile(s->team, &b->profile, viewer));
  if (measured <= 0) PetscFunctionReturn(0);
  if (predicted > 0)
    (void)snprintf(times, sizeof times, "predicted %.*f ms, measured %.*f ms", Decimals(predicted), predicted,
                   Decimals(measured), measured);
  else (void)snprintf(times, sizeof times, "measured %.*f ms", Decimals(measured), measured);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  iteration: %s\n", times));
  PetscFunctionReturn(0);
}
