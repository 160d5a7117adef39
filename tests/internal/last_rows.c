/* The lanes of a group visit each entry of the largest matrix's last row once, and no other.
   devices: cpu */
#include "backend/kernels/group.h"
#include "harness.h"

enum { LANES = 32, LENGTH = 45, LAST_END = INT_MAX - 1, FIRST = LAST_END - LENGTH };

/* Volatile, or the compiler would follow the loops itself, and take it that nothing overflows. */
static const struct {
  volatile int rowptr[2];
} matrix = {{FIRST, LAST_END}};

static PetscErrorCode LanesStopAtTheEnd(void)
{
  int visits[LENGTH] = {0};

  PetscFunctionBeginUser;
  for (int lane = 0; lane < LANES; lane++) {
    const Group g = {.lane = lane, .lanes = LANES};
    int steps = 0;
    FOR_ENTRIES (e, matrix, 0, g) {
      REQUIRE(e >= FIRST && e < LAST_END, "lane %d visits entry %d", lane, e);
      visits[e - FIRST]++;
    }
    FOR_STEPS (e, matrix.rowptr[0], matrix.rowptr[1], g) {
      REQUIRE(e >= FIRST, "lane %d steps to entry %d", lane, e);
      if (e < LAST_END) visits[e - FIRST]++;
      steps++;
    }
    EXPECT(steps == 2, "lane %d takes %d steps", lane, steps);
  }
  for (int k = 0; k < LENGTH; k++) EXPECT(visits[k] == 2, "the two loops visit entry %d %d times", k, visits[k]);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(LanesStopAtTheEnd))
