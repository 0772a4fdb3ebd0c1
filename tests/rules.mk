# Tests, benchmarks and linters. Each goal installs its packages, then starts make again, because
# the libraries' flags are read when make starts.

LAVAPIPE ?= $(firstword $(wildcard /usr/share/vulkan/icd.d/lvp_icd.$(shell uname -m).json \
	/usr/share/vulkan/icd.d/lvp_icd.json))
SWIFTSHADER ?= /usr/lib/chromium/vk_swiftshader_icd.json
export LAVAPIPE SWIFTSHADER PYTHON

PROCESSORS := $(shell nproc)
REMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(PROCESSORS))
unexport LIBRARY_CFLAGS

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_SUPPORT := $(call objects,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))

$(BUILD)/tests/%.o: WARNINGS := -Wall -Wextra

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/support.a $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(TEST_LIBS) $(DYNAMIC_LIBS) -o $@

.PHONY: test test-programs run-tests bench run-bench

test:
	@$(PACKAGES) install test
	@+$(REMAKE) run-tests

test-programs: all $(UNIT_TESTS) $(TEST_AIDS)

run-tests: test-programs
	@BUILD=$(abspath $(BUILD)) tests/run.sh $(UNIT_TESTS) tests/cli/*.bats
