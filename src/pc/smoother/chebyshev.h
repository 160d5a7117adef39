/* Chebyshev's polynomials of the fourth kind (Lottes, 2023), which need no lower bound on the spectrum. For one within
   (0, 1], step k is x += momentum (x - previous) + weight (b - A x). */
#pragma once

static inline double ChebyshevMomentum(int k) { return k ? (2.0 * k - 1) / (2 * k + 3) : 0; }
static inline double ChebyshevWeight(int k) { return (8.0 * k + 4) / (2 * k + 3); }
