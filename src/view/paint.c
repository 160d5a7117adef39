#include "paint.h"
#include <float.h>
#include <math.h>
#include <string.h>

enum { SHADES = 256, MIN_SIDE = 256, BACKGROUND = 255 };

typedef unsigned char Colour[3];

/* The colours run from dark blue through green to yellow. The map grows ever lighter, so it also reads in grey. */
static void MakeColourMap(Colour shade[SHADES])
{
  static const Colour stop[] = {{24, 12, 72}, {44, 76, 150}, {28, 144, 144}, {104, 200, 88}, {252, 236, 56}};
  enum { SPANS = sizeof stop / sizeof *stop - 1 };
  for (int s = 0; s < SHADES; s++) {
    const int span = s * SPANS / SHADES;
    const double along = (double)s * SPANS / (SHADES - 1) - span;
    for (int c = 0; c < 3; c++)
      shade[s][c] = (unsigned char)lround((1 - along) * stop[span][c] + along * stop[span + 1][c]);
  }
}

/* A logarithmic scale spans four decades. */
static ColourScale FitScale(int count, const double value[], bool logarithmic)
{
  double low = INFINITY, high = -INFINITY;
  for (int k = 0; k < count; k++) {
    if (!isfinite(value[k])) continue;
    if (value[k] < low) low = value[k];
    if (value[k] > high) high = value[k];
  }
  if (low > high) low = high = 0;
  const double largest = fmax(-low, high);
  return logarithmic ? (ColourScale){true, 1e-4 * largest, largest} : (ColourScale){false, low, high};
}

/* A linear scale halves the values, so that no difference of two overflows. */
static double Position(const ColourScale *scale, double value)
{
  return scale->logarithmic ? log(fabs(value) + DBL_TRUE_MIN) : value / 2;
}

static void Fill(Picture *picture, int x, int y, int zoom, const Colour colour)
{
  for (int row = y * zoom; row < (y + 1) * zoom; row++)
    for (int column = x * zoom; column < (x + 1) * zoom; column++)
      memcpy(picture->rgb + 3 * ((size_t)row * picture->width + column), colour, sizeof(Colour));
}

bool Paint(const Canvas *canvas, const double value[], ColourScale scale, const char title[], Picture *picture)
{
  static const Colour not_finite = {255, 0, 0};
  const int side = canvas->width > canvas->height ? canvas->width : canvas->height;
  const int zoom = (MIN_SIDE + side - 1) / side;
  Colour shade[SHADES];

  if (!PictureResize(picture, zoom * canvas->width, zoom * canvas->height)) return false;
  memset(picture->rgb, BACKGROUND, (size_t)3 * picture->width * picture->height);
  MakeColourMap(shade);
  if (scale.low >= scale.high) scale = FitScale(canvas->count, value, scale.logarithmic);
  const double low = Position(&scale, scale.low), span = Position(&scale, scale.high) - low;
  for (int k = 0; k < canvas->count; k++) {
    const double along = (Position(&scale, value[k]) - low) / span;
    const int s = along >= 1 ? SHADES - 1 : along > 0 ? (int)(along * SHADES) : 0;
    Fill(picture, canvas->pixel[k] % canvas->width, canvas->pixel[k] / canvas->width, zoom,
         isfinite(value[k]) ? shade[s] : not_finite);
  }
  (void)snprintf(picture->caption, sizeof picture->caption, "%s; %s from %.9g to %.9g", title,
                 scale.logarithmic ? "logarithmic" : "linear", scale.low, scale.high);
  return true;
}
