/* A line "MOCK(Name);" in a test sends the calls of Name() from the library's other files to the test's Mock_Name().
   That may call Real_Name(). tests.mk finds these lines, and has the linker do it. */
#pragma once

#define MOCK(name)                                                                                                     \
  __attribute__((visibility("default"))) __typeof__(name) Mock_##name __asm__("__wrap_" #name),                        \
      Real_##name __asm__("__real_" #name)
