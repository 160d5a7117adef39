# Finds PETSc: under PETSC_DIR and PETSC_ARCH if PETSC_DIR is set, else wherever pkg-config looks.
PETSC_PC := $(if $(PETSC_DIR),$(PETSC_DIR)/$(PETSC_ARCH)/lib/pkgconfig/PETSc.pc,PETSc)
petsc_config = $(shell pkg-config $(1) $(PETSC_PC) 2>/dev/null)

PETSC_PREFIX := $(call petsc_config,--variable=prefix)
PETSC_VERSION := $(call petsc_config,--modversion)
PETSC_CFLAGS := $(patsubst -I%,-isystem %,$(call petsc_config,--cflags))
PETSC_LIBDIR := $(call petsc_config,--variable=libdir)
# conda's linker looks for an -rpath under its own sysroot.
PETSC_LIBS := $(call petsc_config,--libs) -Wl,-rpath,$(PETSC_LIBDIR),-rpath-link,$(PETSC_LIBDIR)
MPICC ?= $(call petsc_config,--variable=ccompiler)
MPIFC ?= $(call petsc_config,--variable=fcompiler)
# PETSc's macros make long lines.
FFLAGS ?= -O2 -ffree-line-length-none

# Not empty if PETSc has its Fortran modules, and their compiler is here.
PETSC_FORTRAN := $(and $(wildcard $(call petsc_config,--variable=includedir)/petscksp.mod),$(shell $(MPIFC) --version 2>/dev/null))
define compile_fortran
@mkdir -p $(@D)
$(MPIFC) $(FFLAGS) $(call petsc_config,--cflags) $(LDFLAGS) $< $(PETSC_LIBS) -o $@
endef

ifneq ($(PETSC_VERSION),)
  petsc_defines := $(shell $(MPICC) $(PETSC_CFLAGS) -E -dM -include petscconf.h -x c /dev/null)
  PETSC_REAL_DOUBLE := $(if $(filter PETSC_USE_COMPLEX,$(petsc_defines)),no,$(if $(filter PETSC_USE_REAL_DOUBLE,$(petsc_defines)),yes,no))
endif

.PHONY: have-petsc
have-petsc:
	$(if $(PETSC_VERSION),,$(error pkg-config cannot find $(PETSC_PC). Set PETSC_DIR and PETSC_ARCH, or run config/install-dependencies))
