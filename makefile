# make          builds build/libyoke.so and build/yoke-plan; config/optional.mk has what may be left out
# make demo     installs what is missing, then runs a short benchmark
# make test     installs what is missing, then runs the tests
# make bench    runs the benchmark; BENCH="..." passes options to it
# make install  installs under PREFIX; config/install.mk has this, uninstall, dist, deb and site
VERSION := $(shell sed -n 's/.*define YOKE_VERSION "\(.*\)"/\1/p' include/yoke.h)
BUILD ?= build
CFLAGS ?= -O3 -g1
NVCC ?= $(shell command -v nvcc)
WARNINGS ?= -Wall -Wextra

.PHONY: all bench clean demo test
all: $(BUILD)/libyoke.so

include config/petsc.mk
include config/cuda.mk
include config/optional.mk

YOKE_CFLAGS = -std=c11 -fopenmp -fno-math-errno -fno-trapping-math -ffp-contract=off $(WARNINGS) -Iinclude -Isrc \
  $(PETSC_CFLAGS) $(OPTIONAL_CFLAGS)
# LAPACK is the one that PETSc itself is linked to.
LIBS = -fopenmp -Wl,--as-needed,--copy-dt-needed-entries $(PETSC_LIBS) -lmetis $(OPTIONAL_LIBS) -pthread -lrt -lm

# Against a PETSc whose scalars are not real doubles the library holds only the entry that says so.
ifeq ($(PETSC_REAL_DOUBLE),no)
  OBJECTS := $(BUILD)/src/plugin.o
else
  SOURCES := $(filter-out src/plan/% $(UNUSED_SOURCES),$(wildcard src/*.c src/*/*.c src/*/*/*.c src/*/*/*/*.c))
  OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
  ifeq ($(NVCC),)
    OBJECTS += $(BUILD)/cuda/absent.o
  else
    OBJECTS += $(patsubst %.cu,$(BUILD)/%.o,$(wildcard cuda/*.cu))
    LIBS += $(CUDA_LIBS)
  endif
endif

# With no fused multiply-add, kernels that add in the CPU's order give its bits.
NVCCFLAGS = -std=c++17 -O3 -lineinfo -fmad=false -Isrc -Xcompiler "-fPIC -fopenmp -fvisibility=hidden $(WARNINGS)" \
  $(if $(filter -Werror,$(WARNINGS)),-Werror all-warnings) $(CUDA_CODES)

# PetscFinalize() closes the library while OpenMP's threads and the CUDA runtime still need its code: hence nodelete.
$(BUILD)/libyoke.so: $(OBJECTS)
	$(MPICC) -shared -Wl,--no-undefined,--exclude-libs,ALL,-z,nodelete $(LDFLAGS) $^ $(LIBS) -o $@
	$(if $(NVCC),,@echo "No nvcc was found: $@ has the CPU executor alone.")
	$(if $(LEFT_OUT),@echo "Left out: $(LEFT_OUT).")

PLAN_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/plan/*.c) \
  $(addprefix src/,model/forecast.c model/model.c model/calibration_file.c model/replace.c))

$(BUILD)/yoke-plan: $(PLAN_OBJECTS)
	$(MPICC) -Wl,--as-needed $(LDFLAGS) $^ $(OPTIONAL_LIBS) -lm -o $@

all examples: $(PLANNER)

# It names the PETSc, and is rewritten only when it changes. So what depends on it is built again for another PETSc.
$(BUILD)/yoke.pc: config/yoke.pc.in have-petsc
	@mkdir -p $(@D)
	@text=$$(sed $(foreach name,VERSION PETSC_PREFIX PETSC_VERSION PETSC_CFLAGS PETSC_LIBS,-e 's|@$(name)@|$($(name))|') $<) && \
	  { echo "$$text" | cmp -s - $@ || echo "$$text" >$@; }

COMPILE = $(MPICC) $(YOKE_CFLAGS) -fPIC -fvisibility=hidden $(CFLAGS)

$(BUILD)/%.o: %.c $(BUILD)/yoke.pc
	@mkdir -p $(@D)
	$(COMPILE) $(PRECOMPILED) -MMD -MP -c $< -o $@

# Most of the time for a file of these folders would go into reading PETSc's headers.
$(BUILD)/petsc.h.gch: src/sys/petsc_releases.h $(BUILD)/yoke.pc
	echo '#include "sys/petsc_releases.h"' >$(basename $@)
	$(COMPILE) -x c-header -c $(basename $@) -o $@

ON_PETSC := $(filter $(addprefix $(BUILD)/src/,ksp/% pc/% mat/import/% mat/sparse/% vec/%),$(OBJECTS))
$(ON_PETSC): PRECOMPILED = -include $(BUILD)/petsc.h
$(ON_PETSC): $(BUILD)/petsc.h.gch

$(BUILD)/%.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) -MMD -MP -c $< -o $@

-include $(sort $(OBJECTS:.o=.d) $(PLAN_OBJECTS:.o=.d))
include config/install.mk
-include examples/examples.mk tests/tests.mk

clean:
	rm -rf $(BUILD)
