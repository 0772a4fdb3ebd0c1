# make            build/gpuprobe and build/libgpuprobe.a; installs nothing
# make demo       reduce a real driver bug          } these first install
# make test       run the tests                     } the packages that
# make bench      run the benchmarks                } they need and that
# make lint       check format, lint and warnings   } are missing
#
# LINK=dynamic    link against shared libraries
# SANITIZE=1      build with AddressSanitizer and UBSan; give it a BUILD of its own
# LAVAPIPE=, SWIFTSHADER=   the manifests of the two drivers that the tests use

BUILD ?= build
LINK ?= $(if $(SANITIZE),dynamic,static)
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g1)
# Debian's Python modules belong to Debian's interpreter, whatever else is on PATH.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

include third_party/libraries.mk

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wvla -Wno-missing-field-initializers $(if $(WERROR),-Werror)
EDGE_COUNTERS := -fsanitize-coverage=inline-8bit-counters -fsanitize-coverage=pc-table
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
# With clang, also count the edges that guide libFuzzer.
SANITIZERS += $(if $(SANITIZE),$(if $(findstring clang,$(CC)),$(EDGE_COUNTERS)))
ALL_CPPFLAGS = -D_GNU_SOURCE $(if $(SANITIZE),-DGP_SANITIZE) -Iinclude -Isrc -I$(BUILD)/generated \
	$(LIBRARY_CFLAGS) $(CPPFLAGS)
# The reference must round each operation as it is written.
ALL_CFLAGS = -std=gnu11 -pthread -ffp-contract=off -ffunction-sections -fdata-sections \
	$(WARNINGS) $(SANITIZERS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--gc-sections $(SANITIZERS) $(LDFLAGS)
PROGRAM_LIBS := $(if $(filter static,$(LINK)),-static $(STATIC_LIBS),$(DYNAMIC_LIBS))

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
PROGRAM_OBJECTS := $(call objects,$(filter src/cli/%,$(SOURCES)))
LIBRARY_OBJECTS := $(call objects,$(filter-out src/cli/% src/vulkan/%,$(SOURCES)))
PROGRAM := $(BUILD)/gpuprobe
LIBRARY := $(BUILD)/libgpuprobe.a

# A folder's rules.mk may add to these, and to LIBRARY_OBJECTS.
GENERATED_HEADERS :=
TEST_AIDS :=

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAM) $(LIBRARY)

include $(wildcard src/*/rules.mk tests/*/rules.mk) tests/rules.mk

PACKAGES = CC='$(CC)' PROBE_FLAGS='$(LIBRARY_CFLAGS) $(CPPFLAGS)' PYTHON='$(PYTHON)' \
	third_party/packages.sh

$(BUILD)/packages-checked: third_party/packages.txt
	@$(PACKAGES) check build
	@mkdir -p $(@D) && touch $@

# Holds the settings, and changes when they do, so that what depends on them is made again.
remember = @mkdir -p $(@D); echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@
$(BUILD)/compile-settings: FORCE
	$(call remember,$(CC) $(COMPILE_SETTINGS))
$(BUILD)/link-settings: FORCE
	$(call remember,$(LINK_SETTINGS))
COMPILE_SETTINGS := $(ALL_CPPFLAGS) $(ALL_CFLAGS)
LINK_SETTINGS := $(ALL_LDFLAGS) $(PROGRAM_LIBS) $(SOURCES)

$(GENERATED_HEADERS): | $(BUILD)/packages-checked

$(BUILD)/%.o: %.c $(BUILD)/compile-settings | $(BUILD)/packages-checked $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/link-settings
	@echo "  AR    $@"
	@rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(PROGRAM): $(PROGRAM_OBJECTS) $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(PROGRAM_LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
