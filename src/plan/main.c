#include "model/replace.h"
#include "plan.h"
#include <stdlib.h>
#include <string.h>

static int Fail(const char what[], const char name[], const char why[])
{
  (void)fprintf(stderr, "yoke-plan: %s%s: %s\n", what, name, why);
  return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
  static SavedCalibration saved;
  Question question;
  Plan plan;
  int status;

  if (!ReadQuestion(argc, argv, &saved, &question, &status)) return status;
  if (!MakePlan(&saved, &question, &plan))
    return Fail("cannot plan from ", question.calibration, "it gives no time for such a cluster");
  const int error = question.plot ? ReplaceFile(question.plot, PlotPlan, &plan, false) : 0;
  if (error) return Fail("cannot write the plot to ", question.plot, strerror(error));
  PrintPlan(&saved, &question, &plan);
  return fflush(stdout) || ferror(stdout) ? Fail("cannot print", "", "the output failed") : EXIT_SUCCESS;
}
