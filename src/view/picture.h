/* An RGB image in memory, and its PNG encoder. */
#pragma once
#include "model/replace.h"
#include <stdlib.h>

enum { MAX_PIXELS_A_SIDE = 16384 };

typedef struct {
  int width, height;
  unsigned char *rgb;  /* in rows from the top; from malloc() */
  char caption[160];   /* the PNG's Description, or "" */
  void (*pause)(void); /* called before each row is written, unless it is NULL */
} Picture;

/* Leaves the pixels undefined. Returns false if there is no memory. */
static inline bool PictureResize(Picture *picture, int width, int height)
{
  unsigned char *rgb = realloc(picture->rgb, (size_t)3 * width * height);
  if (!rgb) return false;
  picture->rgb = rgb;
  picture->width = width;
  picture->height = height;
  return true;
}

/* Writes a Picture as a PNG file. It is NULL in a build without libpng. */
extern FileWriter *const png_writer;
