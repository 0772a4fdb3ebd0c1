# The programs that the benchmarks run. The tests build them too, so that they cannot rot.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
TEST_AIDS += $(BENCH_PROGRAMS)

$(BENCH_PROGRAMS): %: %.o $(LIBRARY)
	@echo "  LINK  $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(PROGRAM_LIBS) -o $@
