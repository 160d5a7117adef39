/* Draws the plan as SVG, in three panels: the choices, and the time and the efficiency of both kinds of scaling. What
   is extrapolated is hollow, and its lines are dashed. */
#include "plan.h"
#include <math.h>

enum { PANEL = 380, LEFT = 56, WIDTH = 300, TOP = 44, HEIGHT = 240, BOTTOM = TOP + HEIGHT, FOOT = 84 };

static const char *const colours[] = {"#1f5fa8", "#d0661a"};

/* A panel's vertical axis runs from 0, or in decades. */
typedef struct {
  bool logarithmic;
  double low, high, step;
} Axis;

static double Y(const Axis *axis, double value)
{
  const double along = ((axis->logarithmic ? log10(value) : value) - axis->low) / (axis->high - axis->low);
  return BOTTOM - HEIGHT * fmin(fmax(along, 0), 1);
}

static Axis LinearAxis(double largest)
{
  const double decade = pow(10, floor(log10(largest)));
  const double step = decade * (largest > 5 * decade ? 2 : largest > 2 * decade ? 1 : 0.25);
  return (Axis){false, 0, step * ceil(largest / step - 1e-9), step};
}

static void DrawText(FILE *file, double x, double y, const char anchor[], const char text[])
{
  (void)fprintf(file, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, text);
}

static void DrawNumber(FILE *file, double x, double y, const char anchor[], double number)
{
  char text[32];
  (void)snprintf(text, sizeof text, "%.4g", number);
  DrawText(file, x, y, anchor, text);
}

/* The caller ends the panel with </g>. */
static void BeginPanel(FILE *file, int panel, const char title[], const Axis *axis, const char *const key[2])
{
  (void)fprintf(file, "<g transform='translate(%d)'>\n<text x='%d' y='24' font-weight='bold'>%s</text>\n",
                panel * PANEL, LEFT, title);
  for (int k = 0; k <= round((axis->high - axis->low) / axis->step); k++) {
    const double tick = axis->logarithmic ? pow(10, axis->low + k * axis->step) : k * axis->step;
    (void)fprintf(file, "<path d='M%d %.1fh%d' stroke='#ddd'/>\n", LEFT, Y(axis, tick), WIDTH);
    DrawNumber(file, LEFT - 6, Y(axis, tick) + 4, "end", tick);
  }
  for (int k = 0; k < 2; k++)
    (void)fprintf(file, "<text x='%d' y='%d' fill='%s' font-weight='bold'>%s</text>\n", LEFT + k * WIDTH / 2,
                  BOTTOM + 52, colours[k], key[k]);
}

static void PlotChoices(FILE *file, const Scenario line[CHOICES])
{
  const double slot = (double)WIDTH / CHOICES, bar = 0.38 * slot;
  double largest = 1;
  for (int k = 0; k < CHOICES; k++) largest = fmax(largest, fmax(line[k].speedup, line[k].cost));
  const Axis axis = LinearAxis(1.05 * largest);
  BeginPanel(file, 0, "Choices, against the present", &axis, (const char *[]){"speed", "cost of a solve"});
  for (int k = 0; k < CHOICES; k++) {
    const double middle = LEFT + (k + 0.5) * slot, value[] = {line[k].speedup, line[k].cost};
    char note[32];
    for (int side = 0; side < 2; side++) {
      const double x = middle + (side - 1) * bar, y = Y(&axis, value[side]);
      (void)fprintf(file, "<path d='M%.1f %dV%.1fh%.1fV%dz' stroke='%s' fill='%s' fill-opacity='%g'%s/>\n", x + 1,
                    BOTTOM, y, bar - 2, BOTTOM, colours[side], colours[side], line[k].forecast.extrapolated ? 0.15 : 1,
                    line[k].forecast.extrapolated ? " stroke-dasharray='4 3'" : "");
      DrawNumber(file, x + bar / 2, y - 4, "middle", round(100 * value[side]) / 100);
    }
    (void)snprintf(note, sizeof note, "%.0f%% efficient", 100 * line[k].efficiency);
    DrawText(file, middle, BOTTOM + 16, "middle", line[k].name);
    (void)fprintf(file, "<g font-size='10'>");
    DrawText(file, middle, BOTTOM + 30, "middle", line[k].forecast.fits ? note : "no room");
    (void)fprintf(file, "</g>\n");
  }
  (void)fprintf(file, "</g>\n");
}

typedef double Metric(const Scenario *line);

static double Milliseconds(const Scenario *line) { return 1e3 * line->forecast.seconds; }
static double Percent(const Scenario *line) { return 100 * line->efficiency; }
static double X(int k) { return LEFT + WIDTH * (k + 0.5) / SCALING_LINES; }

static void PlotCurve(FILE *file, const Axis *axis, Metric *metric, const Scenario line[], const char colour[])
{
  for (int k = 1; k < SCALING_LINES; k++)
    (void)fprintf(file, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='2'%s/>\n", X(k - 1),
                  Y(axis, metric(&line[k - 1])), X(k), Y(axis, metric(&line[k])), colour,
                  line[k - 1].forecast.extrapolated || line[k].forecast.extrapolated ? " stroke-dasharray='4 3'" : "");
  for (int k = 0; k < SCALING_LINES; k++)
    (void)fprintf(file, "<circle cx='%.1f' cy='%.1f' r='3.5' stroke='%s' stroke-width='1.5' fill='%s'/>\n", X(k),
                  Y(axis, metric(&line[k])), colour, line[k].forecast.extrapolated ? "white" : colour);
}

static void PlotScaling(FILE *file, int panel, const char title[], bool logarithmic, Metric *metric, const Plan *plan)
{
  double least = INFINITY, largest = 0;
  for (int k = 0; k < SCALING_LINES; k++) {
    least = fmin(least, fmin(metric(&plan->strong[k]), metric(&plan->weak[k])));
    largest = fmax(largest, fmax(metric(&plan->strong[k]), metric(&plan->weak[k])));
  }
  const Axis axis = logarithmic ? (Axis){true, floor(log10(least)), floor(log10(largest)) + 1, 1} : LinearAxis(largest);
  BeginPanel(file, panel, title, &axis, (const char *[]){"strong scaling", "weak scaling"});
  for (int k = 0; k < SCALING_LINES; k += 2)
    DrawNumber(file, X(k), BOTTOM + 16, "middle", plan->strong[k].cluster.gpus);
  DrawText(file, X(SCALING_LINES / 2), BOTTOM + 32, "middle", "GPUs");
  PlotCurve(file, &axis, metric, plan->strong, colours[0]);
  PlotCurve(file, &axis, metric, plan->weak, colours[1]);
  (void)fprintf(file, "</g>\n");
}

bool PlanPlot(FILE *file, const void *plan)
{
  (void)fprintf(file,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
                "font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
                3 * PANEL, BOTTOM + FOOT);
  PlotChoices(file, ((const Plan *)plan)->choice);
  PlotScaling(file, 1, "Time of an iteration, ms", true, Milliseconds, plan);
  PlotScaling(file, 2, "Efficiency, %", false, Percent, plan);
  DrawText(file, LEFT, BOTTOM + FOOT - 10, "start", "All are predictions. What is hollow or dashed is extrapolated.");
  (void)fprintf(file, "</svg>\n");
  return !ferror(file);
}
