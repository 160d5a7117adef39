# Asks nvcc what it can compile for, and where its libraries are.
ifneq ($(NVCC),)
  # Each generation from Volta on that this nvcc knows. Machine code, unlike PTX, runs under a driver that is older
  # than the toolkit.
  known_archs := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code))
  CUDA_ARCHS ?= $(foreach arch,70 75 80 90 100 120,$(filter $(arch),$(known_archs)))

  # PTX serves the other cards, if they are no older than it. Those of 100 and up have other generations between them.
  ptx_arch = $(lastword $(or $(filter-out 1%,$(CUDA_ARCHS)),$(CUDA_ARCHS)))
  CUDA_CODES = $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    -gencode arch=compute_$(ptx_arch),code=compute_$(ptx_arch)

  # nvcc may be a wrapper that lies far from them, as the HPC SDK's is.
  cuda_folders := $(subst ",,$(shell $(NVCC) --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^.. LIBRARIES=//p'))
  CUDA_LIBS := $(filter-out %/stubs,$(cuda_folders)) -lcudart_static -lstdc++ -ldl -lrt
endif
