#include "picture.h"
#include <png.h>
#include <zlib.h> /* for Z_RLE */

/* libpng's own error handler would print a message. */
static void Abandon(png_structp png, png_const_charp message)
{
  (void)message;
  png_longjmp(png, 1);
}

/* Uses the quickest compression, in little memory, since the time that a frame takes decides how many are dropped. */
static void Encode(png_structp png, png_infop info, const Picture *picture)
{
  const png_text caption = {
      .compression = PNG_TEXT_COMPRESSION_NONE, .key = "Description", .text = (char *)picture->caption};
  png_set_IHDR(png, info, picture->width, picture->height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_compression_strategy(png, Z_RLE);
  png_set_compression_window_bits(png, 12);
  png_set_compression_mem_level(png, 6);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  if (*picture->caption) png_set_text(png, info, &caption, 1);
  png_write_info(png, info);
  for (int y = 0; y < picture->height; y++) {
    if (picture->pause) picture->pause();
    png_write_row(png, picture->rgb + (size_t)3 * y * picture->width);
  }
  png_write_end(png, NULL);
}

static bool TryToEncode(png_structp png, png_infop info, FILE *file, const Picture *picture)
{
  if (setjmp(png_jmpbuf(png))) return false;
  png_init_io(png, file);
  Encode(png, info, picture);
  return true;
}

static bool WritePng(FILE *file, const void *picture)
{
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, Abandon, NULL);
  png_infop info = png_create_info_struct(png);
  const bool written = info && TryToEncode(png, info, file, picture);
  png_destroy_write_struct(&png, &info);
  return written;
}

FileWriter *const png_writer = WritePng;
