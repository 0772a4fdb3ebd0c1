# What tests/bench/queue-latency.sh runs.
TEST_AIDS += $(BUILD)/tests/bench/queue_latency

$(BUILD)/tests/bench/queue_latency: %: %.o $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(PROGRAM_LIBS) -o $@
