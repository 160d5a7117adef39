/* Pixels, and their PNG. */
#pragma once
#include "model/replace.h"

enum { MAX_PIXELS_A_SIDE = 16384 };

typedef struct {
  int width, height;
  unsigned char *rgb;  /* in rows from the top; from malloc() */
  char caption[160];   /* the PNG's Description, or "" */
  void (*pause)(void); /* called before each row is written, unless it is NULL */
} Picture;

/* Gives it that size, with any pixels. Returns false if there is no memory. */
bool PictureResize(Picture *picture, int width, int height);

/* A FileWriter for a Picture. */
bool PictureWrite(FILE *file, const void *picture);
