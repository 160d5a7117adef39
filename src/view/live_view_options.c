/* The live view's options, and its calls. */
#include "live_view.h"
#include "sys/options.h"
#include <errno.h>
#include <string.h>

#define VIEW "-ksp_monitor_yoke_view"

PetscErrorCode KSPMonitorYokeViewSetPath(KSP ksp, const char path[])
{
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, path != NULL, &view));
  if (!view || (path && *path && !strcmp(path, view->path))) PetscFunctionReturn(0);
  PetscCall(LiveViewStop(view));
  if (!path) PetscFunctionReturn(0);
  PetscCall(FrameWriterCreate(PetscObjectComm((PetscObject)ksp), path, &view->snapshotter.writer));
  PetscCall(PetscStrncpy(view->path, path, sizeof view->path));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewFlush(KSP ksp)
{
  char failure[DESCRIPTION_SIZE];
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, false, &view));
  if (!view) PetscFunctionReturn(0);
  PetscCall(LiveViewUnload(ksp, view));
  FrameWriterFlush(view->snapshotter.writer, failure, sizeof failure);
  PetscCall(ShareError(PetscObjectComm((PetscObject)ksp), *failure ? PETSC_ERR_FILE_WRITE : 0, failure));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetField(KSP ksp, KSPYokeViewField field)
{
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, true, &view));
  CHECK_RANGE(ksp, (unsigned)field <= KSP_YOKE_VIEW_RESIDUAL, "The view's field must be the solution or the residual");
  if (view) view->settings.field = field;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetRegion(KSP ksp, RegionRequest request)
{
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, true, &view));
  if (view) request.component = view->settings.region.component;
  if (view) view->settings.region = request;
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckSpan(KSP ksp, PetscInt first, PetscInt end)
{
  PetscFunctionBegin;
  CHECK_RANGE(ksp, first >= 0 && (end > first || LeavesChoice((PetscReal)end)),
              "The view's region needs 0 <= first < end, not %" PetscInt_FMT " and %" PetscInt_FMT, first, end);
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetRows(KSP ksp, PetscInt first, PetscInt end, PetscInt width)
{
  PetscFunctionBegin;
  PetscCall(CheckSpan(ksp, first, end));
  CHECK_RANGE(ksp, width > 0 || LeavesChoice((PetscReal)width),
              "The view's width must be at least 1, not %" PetscInt_FMT, width);
  PetscCall(SetRegion(ksp, (RegionRequest){REGION_ROWS, .first = {first}, .end = {end}, .width = width}));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetSlice(KSP ksp, PetscInt axis, PetscInt index)
{
  PetscFunctionBegin;
  CHECK_RANGE(ksp, axis >= 0 && axis < 3, "The slice's axis must be 0, 1 or 2, not %" PetscInt_FMT, axis);
  CHECK_RANGE(ksp, index >= 0 || LeavesChoice((PetscReal)index),
              "The slice's index must be at least 0, not %" PetscInt_FMT, index);
  PetscCall(SetRegion(ksp, (RegionRequest){REGION_SLICE, .first = {index}, .axis = axis}));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetBox(KSP ksp, const PetscInt first[3], const PetscInt end[3])
{
  PetscFunctionBegin;
  CHECK_RANGE(ksp, first && end, "The view's box needs both its corners");
  for (int a = 0; a < 3; a++) PetscCall(CheckSpan(ksp, first[a], end[a]));
  PetscCall(SetRegion(
      ksp, (RegionRequest){REGION_BOX, .first = {first[0], first[1], first[2]}, .end = {end[0], end[1], end[2]}}));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetComponent(KSP ksp, PetscInt component)
{
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, true, &view));
  CHECK_RANGE(ksp, component >= 0, "The view's component must be at least 0, not %" PetscInt_FMT, component);
  if (view) view->settings.region.component = component;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetInterval(KSP ksp, PetscInt iterations)
{
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, true, &view));
  CHECK_RANGE(ksp, iterations > 0, "The view's interval must be at least 1, not %" PetscInt_FMT, iterations);
  if (view) view->settings.every = iterations;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPMonitorYokeViewSetRange(KSP ksp, PetscReal low, PetscReal high)
{
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, true, &view));
  CHECK_RANGE(ksp, isfinite(low) && isfinite(high) && low <= high,
              "The view's range needs finite ends, the lower first, not %g and %g", low, high);
  if (view) view->settings.low = low;
  if (view) view->settings.high = high;
  PetscFunctionReturn(0);
}

/* Reads whole numbers between commas. Returns how many, or 0 for any other text. PETSc's own reader would take 2-5 for
   a list, and drop what does not fit. */
static int ReadIndices(const char text[], int most, PetscInt index[])
{
  for (int count = 0; count < most;) {
    char *rest;
    errno = 0;
    const long long number = strtoll(text, &rest, 10);
    index[count++] = (PetscInt)number;
    if (rest == text || errno || index[count - 1] != number || (*rest && *rest != ',')) return 0;
    if (!*rest) return count;
    text = rest + 1;
  }
  return 0;
}

static PetscErrorCode ReadRegion(KSP ksp, OptionItems PetscOptionsObject)
{
  PetscBool has_rows = PETSC_FALSE, has_slice = PETSC_FALSE, has_box = PETSC_FALSE;
  char text[256] = "";

  PetscFunctionBegin;
  PetscCall(PetscOptionsString(VIEW "_rows", "FIRST,END[,WIDTH]: the rows to show, folded into lines",
                               "KSPMonitorYokeViewSetRows", "", text, sizeof text, &has_rows));
  if (has_rows) {
    PetscInt n[] = {0, 0, PETSC_DECIDE};
    CHECK_RANGE(ksp, ReadIndices(text, 3, n) >= 2, VIEW "_rows takes FIRST,END or FIRST,END,WIDTH, not '%s'", text);
    PetscCall(KSPMonitorYokeViewSetRows(ksp, n[0], n[1], n[2]));
  }
  PetscCall(PetscOptionsString(VIEW "_slice", "x, y or z, or z=INDEX: a plane of the DMDA",
                               "KSPMonitorYokeViewSetSlice", "", text, sizeof text, &has_slice));
  if (has_slice) {
    PetscInt index = PETSC_DECIDE;
    CHECK_RANGE(ksp, *text >= 'x' && *text <= 'z' && (!text[1] || (text[1] == '=' && ReadIndices(text + 2, 1, &index))),
                VIEW "_slice takes x, y or z, or one with an index such as z=12, not '%s'", text);
    PetscCall(KSPMonitorYokeViewSetSlice(ksp, *text - 'x', index));
  }
  PetscCall(PetscOptionsString(VIEW "_box", "FIRST,END for each axis: a box of the DMDA", "KSPMonitorYokeViewSetBox",
                               "", text, sizeof text, &has_box));
  if (has_box) {
    PetscInt n[] = {0, PETSC_DECIDE, 0, PETSC_DECIDE, 0, PETSC_DECIDE};
    const int count = ReadIndices(text, 6, n);
    CHECK_RANGE(ksp, count && count % 2 == 0, VIEW "_box takes FIRST,END for each of up to three axes, not '%s'", text);
    PetscCall(KSPMonitorYokeViewSetBox(ksp, (PetscInt[]){n[0], n[2], n[4]}, (PetscInt[]){n[1], n[3], n[5]}));
  }
  CHECK_RANGE(ksp, !(has_rows && has_slice) && !(has_box && (has_rows || has_slice)),
              "The view takes one region: rows, a slice or a box");
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadAppearance(KSP ksp, OptionItems PetscOptionsObject, ViewSettings s)
{
  static const char *const fields[] = {"solution", "residual"};
  PetscReal range[3] = {s.low, s.high};
  PetscInt field = s.field, ends = 3;
  PetscBool given = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscOptionsEList(VIEW "_field", "What to show", "KSPMonitorYokeViewSetField", fields, 2, fields[field],
                              &field, &given));
  if (given) PetscCall(KSPMonitorYokeViewSetField(ksp, (KSPYokeViewField)field));
  PetscCall(PetscOptionsInt(VIEW "_component", "Which of the DMDA's components to show",
                            "KSPMonitorYokeViewSetComponent", s.region.component, &s.region.component, &given));
  if (given) PetscCall(KSPMonitorYokeViewSetComponent(ksp, s.region.component));
  PetscCall(PetscOptionsInt(VIEW "_interval", "Iterations from one frame to the next", "KSPMonitorYokeViewSetInterval",
                            s.every, &s.every, &given));
  if (given) PetscCall(KSPMonitorYokeViewSetInterval(ksp, s.every));
  PetscCall(PetscOptionsRealArray(VIEW "_range", "LOW,HIGH: the colours' ends; equal ones for each frame's own",
                                  "KSPMonitorYokeViewSetRange", range, &ends, &given));
  CHECK_RANGE(ksp, !given || ends == 2, VIEW "_range takes LOW,HIGH");
  if (given) PetscCall(KSPMonitorYokeViewSetRange(ksp, range[0], range[1]));
  PetscFunctionReturn(0);
}

PetscErrorCode LiveViewSetFromOptions(KSP ksp, OptionItems PetscOptionsObject)
{
  char path[PETSC_MAX_PATH_LEN + 1] = ""; /* so that one that is cut short is still too long */
  PetscBool given = PETSC_FALSE;
  LiveView *view;

  PetscFunctionBegin;
  PetscCall(LiveViewOf(ksp, false, &view));
  PetscCall(PetscOptionsString(VIEW, "Writes pictures of the solve to a PNG file, a folder or a pipe",
                               "KSPMonitorYokeViewSetPath", view ? view->path : "", path, sizeof path, &given));
  PetscCall(ReadRegion(ksp, PetscOptionsObject));
  PetscCall(ReadAppearance(ksp, PetscOptionsObject, view ? view->settings : DEFAULT_VIEW_SETTINGS));
  if (given) PetscCall(KSPMonitorYokeViewSetPath(ksp, *path ? path : "yoke-view.png"));
  PetscFunctionReturn(0);
}
