# Finds the libraries that Yoke can do without. Each variable is a name for pkg-config, or empty to leave a part out:
#   PNG       pictures
#   JANSSON   calibration files and yoke-plan
if_found = $(shell pkg-config --exists $(1) 2>/dev/null && echo $(1))
PNG ?= $(call if_found,libpng)
JANSSON ?= $(call if_found,jansson)
PNG := $(PNG)
JANSSON := $(JANSSON)

flags_of = $(if $(strip $(2)),$(shell pkg-config $(1) $(2)))
OPTIONAL_CFLAGS := $(patsubst -I%,-isystem %,$(call flags_of,--cflags,$(PNG) $(JANSSON)))
OPTIONAL_LIBS := $(call flags_of,--libs,$(PNG) $(JANSSON))

# One file calls each library. Without the library, a stub whose name ends in _absent takes that file's place.
OPTIONAL_SOURCES := src/view/png$(if $(PNG),,_absent).c src/model/calibration_file$(if $(JANSSON),,_absent).c
UNUSED_SOURCES := src/view/png$(if $(PNG),_absent).c src/model/calibration_file$(if $(JANSSON),_absent).c
PLANNER := $(if $(JANSSON),$(BUILD)/yoke-plan)
LEFT_OUT := $(strip $(if $(PNG),,pictures (no libpng)$(if $(JANSSON),,;)) \
  $(if $(JANSSON),,calibration files and yoke-plan (no Jansson)))

# This file is rewritten only when the choice changes, so that what was linked for another choice is linked again.
$(BUILD)/optional: have-petsc
	@mkdir -p $(@D)
	@text='$(OPTIONAL_CFLAGS) $(OPTIONAL_LIBS)' && \
	  { echo "$$text" | cmp -s - $@ || { echo "$$text" >$@ && rm -f $(BUILD)/yoke-plan; }; }

$(OPTIONAL_SOURCES:%.c=$(BUILD)/%.o): $(BUILD)/optional
