#include "model/replace.h"
#include "plan.h"
#include <err.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
  static SavedCalibration saved;
  const PlanOptions options = PlanOptionsRead(argc, argv, &saved);
  Plan plan;

  if (!PlanCompute(&saved, &options, &plan))
    errx(EXIT_FAILURE, "cannot plan from %s: it gives no time for such a cluster", options.calibration);
  const int error = options.plot ? ReplaceFile(options.plot, PlanPlot, &plan, false) : 0;
  if (error) errx(EXIT_FAILURE, "cannot write the plot to %s: %s", options.plot, strerror(error));
  PlanPrint(&saved, &options, &plan);
  if (fflush(stdout) || ferror(stdout)) errx(EXIT_FAILURE, "cannot print: the output failed");
  return EXIT_SUCCESS;
}
