# What the ptx-extract benchmark measures its floor with.

TEST_AIDS += $(BUILD)/tests/bench/ptx_floor

$(BUILD)/tests/bench/ptx_floor: %: %.o $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(PROGRAM_LIBS) -o $@
