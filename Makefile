# make            build/gpuprobe and build/libgpuprobe.a; installs nothing
# make demo       find and reduce a real driver bug } these first install
# make test       run the tests                     } the packages that
# make bench      run the benchmarks                } they need and that
# make lint       check format, lint and types      } are missing
# make install    also uninstall; both take PREFIX and DESTDIR
# make dist       a source archive; make deb, a Debian package
#
# LINK=dynamic    link against shared libraries
# SANITIZE=1      build with AddressSanitizer and UBSan; give it a BUILD of its own
# MICROMAMBA=     use the system's SPIRV-Tools and headers, and fetch no newer ones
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

.PHONY: all demo clean install uninstall dist deb FORCE
.DELETE_ON_ERROR:

all: $(PROGRAM) $(LIBRARY)

# A goal that installs packages then starts make again, because the libraries' flags are read when
# make starts. That run uses every processor.
REMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

include $(wildcard src/*/rules.mk tests/*/rules.mk) tests/rules.mk

PACKAGES = CC='$(CC)' PROBE_FLAGS='$(LIBRARY_CFLAGS) $(CPPFLAGS)' PYTHON='$(PYTHON)' \
	LAVAPIPE='$(LAVAPIPE)' SWIFTSHADER='$(SWIFTSHADER)' third_party/packages.sh

$(BUILD)/packages-checked: third_party/packages.txt
	@$(PACKAGES) check build
	@mkdir -p $(@D) && touch $@

$(KHRONOS)/ready: third_party/khronos.sh third_party/make_static.py | $(BUILD)/packages-checked
	@echo "  FETCH $(@D)"
	@CC='$(CC)' AR='$(AR)' PYTHON='$(PYTHON)' MICROMAMBA='$(MICROMAMBA)' $< $(@D)
	@touch $@

# Holds the settings, and changes when they do, so that what depends on them is made again.
remember = @mkdir -p $(@D); echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@
$(BUILD)/compile-settings: FORCE
	$(call remember,$(CC) $(COMPILE_SETTINGS))
$(BUILD)/link-settings: FORCE
	$(call remember,$(LINK_SETTINGS))
COMPILE_SETTINGS := $(ALL_CPPFLAGS) $(ALL_CFLAGS)
LINK_SETTINGS := $(ALL_LDFLAGS) $(PROGRAM_LIBS) $(SOURCES)

$(GENERATED_HEADERS): $(KHRONOS)/ready

$(BUILD)/%.o: %.c $(BUILD)/compile-settings $(KHRONOS)/ready | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# What the installed headers reach may end up in an application's shared library.
$(BUILD)/src/base/%.o $(BUILD)/src/syntax/%.o $(BUILD)/src/cache/%.o $(BUILD)/src/fatbin/%.o: \
	private ALL_CFLAGS += -fPIC -fno-semantic-interposition

$(LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/link-settings
	@echo "  AR    $@"
	@rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(PROGRAM): $(PROGRAM_OBJECTS) $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(PROGRAM_LIBS) -o $@

demo:
	@$(PACKAGES) install demo
	@+$(REMAKE) all
	@PATH="$(abspath $(BUILD)):$$PATH" VK_DRIVER_FILES='$(LAVAPIPE)' examples/demo.sh $(BUILD)/demo

# ---- Installing ----

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*define GP_VERSION "\(.*\)"/\1/p' include/gpuprobe/version.h)

# Each entry is FILE:PLACE, the place being under PREFIX.
INSTALLED := $(PROGRAM):bin/gpuprobe $(LIBRARY):lib/libgpuprobe.a \
	$(BUILD)/gpuprobe.pc:lib/pkgconfig/gpuprobe.pc \
	$(BUILD)/completion.bash:share/bash-completion/completions/gpuprobe \
	$(BUILD)/completion.zsh:share/zsh/site-functions/_gpuprobe \
	$(BUILD)/completion.fish:share/fish/vendor_completions.d/gpuprobe.fish \
	$(foreach header,$(wildcard include/gpuprobe/*.h),$(header):$(header)) \
	$(foreach page,$(wildcard man/*.1),$(page):share/man/man1/$(notdir $(page))) \
	$(foreach page,$(wildcard man/*.5),$(page):share/man/man5/$(notdir $(page))) \
	$(foreach file,README.md CHANGELOG.md LICENSE third_party/README.md \
		$(wildcard docs/*.md docs/*/*.* examples/*.* examples/*/*.* man/*),$(file):share/doc/gpuprobe/$(file))

$(BUILD)/completion.%: $(PROGRAM)
	@$(PROGRAM) completion $* >$@

# The library is an archive, so its users link what the public interface needs themselves.
$(BUILD)/gpuprobe.pc: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' 'prefix=$(PREFIX)' '' 'Name: gpuprobe' 'Version: $(VERSION)' \
		'Description: Read tuning caches, and the PTX in CUDA fatbins' \
		'Requires: yaml-0.1 jansson liblz4 libzstd libxxhash' 'Cflags: -I$${prefix}/include' \
		'Libs: -L$${prefix}/lib -lgpuprobe -lunistring -lm -pthread' >$@

install: $(foreach entry,$(INSTALLED),$(firstword $(subst :, ,$(entry))))
	@for entry in $(INSTALLED); do \
		install -D -m 644 "$${entry%%:*}" '$(DESTDIR)$(PREFIX)'/"$${entry#*:}" || exit; \
	done
	@chmod 755 '$(DESTDIR)$(PREFIX)'/bin/gpuprobe '$(DESTDIR)$(PREFIX)'/share/doc/gpuprobe/examples/*.sh

uninstall:
	@for entry in $(INSTALLED); do rm -f '$(DESTDIR)$(PREFIX)'/"$${entry#*:}" || exit; done
	@rm -rf '$(DESTDIR)$(PREFIX)'/include/gpuprobe '$(DESTDIR)$(PREFIX)'/share/doc/gpuprobe

DISTRIBUTED := Makefile README.md CHANGELOG.md LICENSE .ci .clang-format .clang-tidy .flake8 \
	.gitignore docs examples include man src tests third_party

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/gpuprobe-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ --transform='s|^|gpuprobe-$(VERSION)/|' $(DISTRIBUTED)

deb: override PREFIX := /usr
deb: override DESTDIR := $(BUILD)/deb
deb: install
	@third_party/deb.sh $(BUILD)/deb $(VERSION)

clean:
	rm -rf $(BUILD)

-include $(foreach top,src tests examples,$(wildcard $(BUILD)/$(top)/*/*.d $(BUILD)/$(top)/*/*/*.d))
