/* -ksp_monitor_yoke_view: a monitor that takes pictures of x or r where they lie, on the parts. */
#pragma once
#include "ksp/solver.h"
#include "snapshotter.h"
#include <yoke.h>

typedef struct {
  KSPYokeViewField field;
  RegionRequest region;
  PetscInt every;
  double low, high; /* equal for each frame's own */
} ViewSettings;

#define DEFAULT_VIEW_SETTINGS ((ViewSettings){.every = 1})

typedef struct {
  ViewSettings settings;
  char path[PETSC_MAX_PATH_LEN]; /* "" while it is off */
  Snapshotter snapshotter;
  int64_t attempt;           /* the solver's, when the view last looked, */
  PetscInt iteration;        /* and the KSP's */
  bool is_aimed, is_current; /* in this solve, and whether that iteration was shot */
  bool is_due;               /* the monitor has left its look for later */
} LiveView;

/* The KSP's view, which its list of monitors owns, or NULL. With `create` a yokecg or a yokeir always has one. */
PetscErrorCode LiveViewOf(KSP ksp, bool create, LiveView **view);

/* Sends every frame that the monitor has asked for all the way to the writer. Collective. */
PetscErrorCode LiveViewUnload(KSP ksp, LiveView *view);

/* Waits for the last frame, and turns the view off. A frame that could not be written is told of on stderr: that is no
   reason to lose a solution. Collective. */
PetscErrorCode LiveViewStop(LiveView *view);

PetscErrorCode LiveViewSetFromOptions(KSP ksp, OptionItems PetscOptionsObject);
