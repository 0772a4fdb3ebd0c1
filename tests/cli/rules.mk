# The example of the public header, which the tests run.
CACHE_EXAMPLE := $(BUILD)/examples/tuning/read_cache
TEST_AIDS += $(CACHE_EXAMPLE)

$(CACHE_EXAMPLE): %: %.o $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(DYNAMIC_LIBS) -o $@
