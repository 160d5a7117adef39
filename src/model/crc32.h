#pragma once
#include <stddef.h>
#include <stdint.h>

/* Extends `crc` by the bytes, as zlib's crc32() does. Saved calibrations hold its results, so it must not change. */
static inline uint32_t Crc32(uint32_t crc, const void *bytes, size_t size)
{
  crc = ~crc;
  for (size_t k = 0; k < size; k++) {
    crc ^= ((const unsigned char *)bytes)[k];
    for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >> 1) ^ 0xedb88320 : crc >> 1;
  }
  return ~crc;
}
