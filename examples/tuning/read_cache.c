/*
 * How an application takes its kernel's parameters from the cache that autotune filled.
 *
 *   cc read_cache.c $(pkg-config --static --cflags --libs gpuprobe) -o read_cache
 *   ./read_cache 'llvmpipe (LLVM 15.0.6, 256 bits)' 1920 1080
 */
#include <gpuprobe/cache.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The specialization constants of stencil.comp. */
typedef struct {
    int64_t group_x;
    int64_t group_y;
    int64_t rows;
    int64_t stage;
} stencil_constants;

/* `device` is VkPhysicalDeviceProperties.deviceName. Without an entry, the defaults stand. */
static stencil_constants choose_constants(const gp_cache *cache, const char *device, int64_t width,
                                          int64_t height)
{
    gp_cache_size sizes[] = {{"width", width}, {"height", height}};
    char *key = gp_cache_make_key(device, sizes, 2);
    const gp_cache_config *config = key ? gp_cache_find_nearest(cache, "stencil", key) : NULL;
    free(key);
    return (stencil_constants){
        .group_x = gp_cache_integer(config, "GROUP_X", 16),
        .group_y = gp_cache_integer(config, "GROUP_Y", 8),
        .rows = gp_cache_integer(config, "ROWS", 1),
        .stage = gp_cache_integer(config, "STAGE", 0),
    };
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: read_cache DEVICE WIDTH HEIGHT\n");
        return 2;
    }
    gp_error error;
    gp_cache *cache = gp_cache_open(NULL, &error);
    if (!cache) {
        fprintf(stderr, "read_cache: %s\n", error.message);
        return 2;
    }
    stencil_constants chosen =
        choose_constants(cache, argv[1], strtoll(argv[2], NULL, 10), strtoll(argv[3], NULL, 10));
    gp_cache_close(cache);
    printf("GROUP_X=%" PRId64 " GROUP_Y=%" PRId64 " ROWS=%" PRId64 " STAGE=%" PRId64 "\n",
           chosen.group_x, chosen.group_y, chosen.rows, chosen.stage);
    return 0;
}
