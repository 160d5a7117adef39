# make examples   builds examples/*.c, yoke-adaptive and the benchmark driver yoke-bench, in $(BUILD)/examples
# make fortran    builds examples/fortran/*.F90, if PETSc has Fortran
# make bench      runs the driver; BENCH="..." gives it options and LAUNCH="mpiexec -n 4" gives it ranks
# make demo       installs what is missing, then runs the driver on small problems, with a rank on each core
.PHONY: examples fortran

BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard examples/bench/*.c))
ADAPTIVE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %/gpu_absent.c,$(wildcard examples/adaptive/*.c))) \
  $(BUILD)/$(if $(NVCC),cuda/examples/adaptive.o,examples/adaptive/gpu_absent.o)
# These use PETSc alone, and get Yoke from their options. halo, the exchange's benchmark, calls the library's insides.
PLAIN_EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(filter-out examples/halo.c,$(wildcard examples/*.c)))
FORTRAN_EXAMPLES := $(if $(PETSC_FORTRAN),$(patsubst %.F90,$(BUILD)/%,$(wildcard examples/fortran/*.F90)))

# Links to libyoke.so, which lies at the relative path $(1) from the program, so the build folder can be moved.
link_yoke = -L$(BUILD) -lyoke -Wl,-rpath,'$$ORIGIN/$(1)' $(PETSC_LIBS) -fopenmp -lm

# For a make started after the installation: this one looked for PETSc before it was there.
ALL_CORES = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

examples: $(BUILD)/libyoke.so $(PLAIN_EXAMPLES) $(addprefix $(BUILD)/examples/,yoke-bench yoke-adaptive halo)
fortran: $(FORTRAN_EXAMPLES)

$(PLAIN_EXAMPLES): %: %.o
	$(MPICC) $(LDFLAGS) $^ $(PETSC_LIBS) -lm -o $@

$(FORTRAN_EXAMPLES): $(BUILD)/%: %.F90 $(BUILD)/yoke.pc
	$(compile_fortran)

$(BUILD)/examples/yoke-bench: $(BENCH_OBJECTS) | $(BUILD)/libyoke.so
	$(MPICC) $(LDFLAGS) $^ $(call link_yoke,..) -o $@

$(BUILD)/examples/yoke-adaptive: $(ADAPTIVE_OBJECTS) | $(BUILD)/libyoke.so
	$(MPICC) $(LDFLAGS) $^ $(call link_yoke,..) $(CUDA_LIBS) -o $@

$(BUILD)/examples/halo: $(BUILD)/examples/halo.o $(OBJECTS)
	$(MPICC) $(LDFLAGS) $^ $(LIBS) -o $@

bench: $(BUILD)/examples/yoke-bench
	$(LAUNCH) $< $(BENCH)

demo:
	@config/install-dependencies
	@$(MAKE) -s $(ALL_CORES) examples
	@YOKE_BENCH=$(BUILD)/examples/yoke-bench config/yoke-compare -rows 100000 $(BENCH)

-include $(BENCH_OBJECTS:.o=.d) $(ADAPTIVE_OBJECTS:.o=.d) $(PLAIN_EXAMPLES:=.d) $(BUILD)/examples/halo.d
