/* Turns values into colours. It may run on any thread. */
#pragma once
#include "picture.h"

/* low and high are the values at the ends of the colour map. If low >= high, each frame's own values set them. */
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
