/* Takes the place of png.c in a build without libpng. */
#include "picture.h"

FileWriter *const png_writer = NULL;
