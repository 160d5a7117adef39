/* Turns values into colours. It may run on any thread. */
#pragma once
#include "picture.h"

/* Which values the ends of the scale stand for. With low >= high they are the frame's own. */
typedef struct {
  bool logarithmic; /* in the values' magnitudes */
  double low, high;
} ColourScale;

/* Value k belongs at pixel[k] of a picture of this size. */
typedef struct {
  int width, height, count;
  const int *pixel;
} Canvas;

/* A small picture is enlarged by a whole factor. Its caption is `title` and the scale's ends. Returns false if there is
   no memory. */
bool Paint(const Canvas *canvas, const double value[], ColourScale scale, const char title[], Picture *picture);
