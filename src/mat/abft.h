/* Algorithm-based fault tolerance for a linear operator M (Huang and Abraham, 1984). With fixed weights u, and v = M' u
   found once, y = M x must give u.y = v.x. A wrong entry of y, or of anything on the way to it, upsets that. So under
   -yoke_redundancy checksum this one check takes the place of a second copy of each of M's kernels. */
#pragma once
#include "linop.h"

typedef struct {
  LinOp inner;
  DVec v;
  double tolerance; /* as a share of the size of the sums' terms */
  bool is_usable;
} AbftOp;

/* Finds v, in `arena`, and tries the check on a random vector. With no transpose it takes M for symmetric, and the
   check is unusable if M is not. The layout and the precision are those of M's vectors. Collective. */
PetscErrorCode AbftSetUp(Arena *arena, const LinOp *op, const LinOp *transpose, const Layout *layout,
                         Precision precision, double tolerance, AbftOp *abft);

/* The checked operator if the check is usable, or else `plain`. */
LinOp LinOpFromAbft(AbftOp *abft, LinOp plain);
