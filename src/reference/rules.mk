# Times the interpreter for tests/bench/reference.sh.

TEST_AIDS += $(BUILD)/tests/bench/reference_speed

$(BUILD)/tests/bench/reference_speed: %: %.o $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(DYNAMIC_LIBS) -o $@
