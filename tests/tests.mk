# make test            installs what is missing, builds the tests and runs them
# make test-programs   only builds them; tests/run then runs them, here or wherever the tree is copied
# Either takes TESTS="tests/plugin/restart.c ...", for those tests alone.
#
# Each C file in these folders is a program:
#   tests/plugin, tests/tools   linked to libyoke.so, as a user's would be
#   tests/internal              linked to the library's objects, so it can call what the library hides
#   tests/bench                 linked to the benchmark driver's objects
.PHONY: test-programs

YOKE_SHARED ?= ../shared
PETSC_EXAMPLES ?= $(or $(PETSC_DIR),$(PETSC_PREFIX))/share/petsc/examples/src

programs_in = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1:%=tests/%/*.c)))
PLUGIN_TESTS := $(call programs_in,plugin tools)
SKIPPED_TESTS := $(addprefix $(BUILD)/tests/internal/,$(if $(PNG),,live_view) \
  $(if $(JANSSON),,balancing calibration_files namesakes))
INTERNAL_TESTS := $(filter-out $(SKIPPED_TESTS),$(call programs_in,internal))
BENCH_TESTS := $(call programs_in,bench)
TEST_SUPPORT := $(addsuffix .o,$(call programs_in,support))
TEST_INCLUDES = -Itests/support -Iexamples/bench

$(BUILD)/tests/%.o: YOKE_CFLAGS += $(TEST_INCLUDES)

$(PLUGIN_TESTS) $(BENCH_TESTS): %: %.o $(TEST_SUPPORT) | $(BUILD)/libyoke.so
	$(MPICC) $(LDFLAGS) $^ $(call link_yoke,../..) -o $@

$(BENCH_TESTS): $(filter-out %/main.o,$(BENCH_OBJECTS))

# See tests/internal/mock.h.
mocks_of = $(shell sed -nE 's/^MOCK[(](.*)[)];$$/-Wl,--wrap=\1/p' $(1:$(BUILD)/%=%.c))

$(INTERNAL_TESTS): %: %.o $(TEST_SUPPORT) $(OBJECTS)
	$(MPICC) $(LDFLAGS) $(call mocks_of,$@) $^ $(LIBS) -o $@

# A test that needs a library which was left out becomes a script that says so.
$(SKIPPED_TESTS): $(BUILD)/optional
	@mkdir -p $(@D)
	printf '#!/bin/sh\necho "skip $(@F): this build lacks $(LEFT_OUT)"\n' >$@
	chmod +x $@

# Programs that know nothing of Yoke, compiled unchanged from where they lie. Tests of absent ones are skipped.
EXTERNAL := $(BUILD)/tests/external
HDF5_FLAGS := $(shell pkg-config --cflags --libs hdf5-openmpi 2>/dev/null)
KSP_TUTORIALS := ex2.c ex45.c ex50.c ex56.c $(if $(PETSC_FORTRAN),ex2f.F90)
SNES_TUTORIALS := ex5.c ex19.c ex62.c $(if $(HDF5_FLAGS),ex12.c)
TUTORIALS := $(wildcard $(KSP_TUTORIALS:%=$(PETSC_EXAMPLES)/ksp/ksp/tutorials/%) \
  $(SNES_TUTORIALS:%=$(PETSC_EXAMPLES)/snes/tutorials/%))
EXTERNAL_PROGRAMS := $(patsubst $(PETSC_EXAMPLES)/%,$(EXTERNAL)/%,$(basename $(TUTORIALS))) \
  $(if $(wildcard $(YOKE_SHARED)/client/solve.c),$(EXTERNAL)/client)

define compile_external
@mkdir -p $(@D)
$(MPICC) -O2 -fopenmp $(PETSC_CFLAGS) $(EXTERNAL_FLAGS) -c $< -o $@.o
$(MPICC) -fopenmp $(LDFLAGS) $@.o $(PETSC_LIBS) $(EXTERNAL_FLAGS) -lm -o $@
endef

$(EXTERNAL)/client: $(wildcard $(YOKE_SHARED)/client/solve.c $(YOKE_SHARED)/client/*.h) $(BUILD)/yoke.pc
	$(compile_external)

$(EXTERNAL)/%: $(PETSC_EXAMPLES)/%.c $(BUILD)/yoke.pc
	$(compile_external)

$(EXTERNAL)/%: $(PETSC_EXAMPLES)/%.F90 $(BUILD)/yoke.pc
	$(compile_fortran)

$(EXTERNAL)/snes/tutorials/ex12: EXTERNAL_FLAGS = $(HDF5_FLAGS)

test-programs: examples fortran
ifeq ($(TESTS),)
test-programs: $(PLUGIN_TESTS) $(INTERNAL_TESTS) $(SKIPPED_TESTS) $(BENCH_TESTS) $(EXTERNAL_PROGRAMS)
else
test-programs: $(call programs_in,tools) $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(TESTS))) \
  $(if $(shell grep -l tests/external $(TESTS)),$(EXTERNAL_PROGRAMS))
endif

test:
	@config/install-dependencies tests
	@$(MAKE) -s $(ALL_CORES) test-programs
	@BUILD=$(BUILD) YOKE_SHARED=$(YOKE_SHARED) tests/run $(TESTS)

-include $(wildcard $(BUILD)/tests/*/*.d)
