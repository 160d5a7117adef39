#include "plot.h"
#include <ctype.h>

enum { LEFT = 70, TOP = 20, WIDTH = 480, HEIGHT = 330, HIGHEST = 1, LOWEST = -9 };

#define DRAW(...) PetscCall(PetscViewerASCIIPrintf(svg, __VA_ARGS__))

static double Height(double exponent)
{
  return TOP + HEIGHT * (HIGHEST - fmax(fmin(exponent, HIGHEST), LOWEST)) / (HIGHEST - LOWEST);
}

static PetscErrorCode DrawAxes(PetscViewer svg, int step)
{
  PetscFunctionBeginUser;
  for (int exponent = 0; exponent > LOWEST; exponent -= 2) {
    DRAW("<path d='M%d %.0fh%d' stroke='#ddd'/>\n", LEFT, Height(exponent), WIDTH);
    DRAW("<text x='%d' y='%.0f' text-anchor='end'>1e%d</text>\n", LEFT - 6, Height(exponent) + 4, exponent);
  }
  for (int k = 0; k <= 5; k++)
    DRAW("<text x='%d' y='%d' text-anchor='middle'>%d</text>\n", LEFT + k * WIDTH / 5, TOP + HEIGHT + 18, k * step);
  DRAW("<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='#444'/>\n", LEFT, TOP, WIDTH, HEIGHT);
  DRAW("<text x='%d' y='%d' text-anchor='middle'>iteration</text>\n", LEFT + WIDTH / 2, TOP + HEIGHT + 40);
  DRAW("<text transform='translate(18 %d) rotate(-90)' text-anchor='middle'>relative residual</text>\n",
       TOP + HEIGHT / 2);
  PetscFunctionReturn(0);
}

static PetscErrorCode DrawSolver(PetscViewer svg, int step, int s, const Solver *solver, const Measurement *result)
{
  static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#000000"};
  const char *colour = colours[s % PETSC_STATIC_ARRAY_LENGTH(colours)];

  PetscFunctionBeginUser;
  DRAW("<polyline fill='none' stroke='%s' stroke-width='2' points='", colour);
  for (PetscInt k = 0; k < result->recorded; k++)
    DRAW("%.1f,%.1f ", LEFT + WIDTH * (double)k / (5 * step), Height(log10f(result->history[k])));
  DRAW("'/>\n<text x='%d' y='%d' fill='%s'>", LEFT + WIDTH + 14, TOP + 14 + 20 * s, colour);
  for (const char *c = solver->name; *c; c++) DRAW("%c", isalnum((unsigned char)*c) ? *c : '_');
  DRAW(": %.3g s%s</text>\n", result->setup + result->solve, result->right ? "" : ", failed");
  PetscFunctionReturn(0);
}

PetscErrorCode PlotConvergence(const char path[], PetscInt count, const Solver solvers[], const Measurement results[])
{
  PetscViewer svg;
  int step = 1;

  PetscFunctionBeginUser;
  for (PetscInt s = 0; s < count; s++) step = PetscMax(step, (int)(results[s].recorded + 3) / 5);
  PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path, &svg));
  DRAW("<svg xmlns='http://www.w3.org/2000/svg' width='740' height='400' font-family='sans-serif' font-size='13'>\n");
  DRAW("<rect width='740' height='400' fill='white'/>\n");
  PetscCall(DrawAxes(svg, step));
  for (int s = 0; s < count; s++) PetscCall(DrawSolver(svg, step, s, &solvers[s], &results[s]));
  DRAW("</svg>\n");
  PetscCall(PetscViewerDestroy(&svg));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The convergence is drawn in %s\n", path));
  PetscFunctionReturn(0);
}
