# The names of opcodes, capabilities and so on, from the installed SPIRV-Headers.
GENERATED_HEADERS += $(BUILD)/generated/spirv_names.inc

$(BUILD)/generated/spirv_names.inc: src/spirv/names.awk $(BUILD)/compile-settings
	@mkdir -p $(@D)
	@echo "  GEN   $@"
	@$(CC) $(ALL_CPPFLAGS) -E -P -include spirv/unified1/spirv.h \
		-include spirv/unified1/GLSL.std.450.h -x c /dev/null | awk -f $< >$@

# Debian's libspirv.h defines this variable, so each file that includes it needs a name of its own.
$(BUILD)/src/spirv/%.o: private ALL_CPPFLAGS += -DkDefaultMaxIdBound=gp_unused_$(basename $(@F))
