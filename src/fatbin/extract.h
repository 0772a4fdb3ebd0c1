/*
 * Lists, streams or writes out the selected modules of several files, on several threads. What the
 * listener hears, and in what order, does not depend on their number.
 */
#ifndef GP_FATBIN_EXTRACT_H
#define GP_FATBIN_EXTRACT_H

#include "base/path.h"
#include "fatbin/tally.h"

enum {
    GP_EXTRACT_MAX_THREADS = 64, /* more are not started */
};

/* {0} selects all PTX. The filters apply in the order of the fields. */
typedef struct {
    bool with_cubins;
    gp_fatbin_arch *archs; /* any of these; one without a suffix also takes 'a' and 'f' */
    size_t arch_count;
    uint32_t best_for; /* if not 0: of each container, only what a GPU of this number would load */
    gp_texts kernel_globs; /* modules that define a kernel matching any of these */
    bool isolates;         /* cuts PTX down to those kernels and what they need */
    bool unique;           /* only the first of identical modules */
} gp_fatbin_selection;

typedef enum {
    GP_EXTRACT_LIST,   /* decodes only if kernels or uniqueness ask for it */
    GP_EXTRACT_STREAM, /* hands the contents to the listener */
    GP_EXTRACT_FILES,
} gp_extract_mode;

typedef struct {
    gp_extract_mode mode;
    gp_paths paths;        /* "-" is standard input */
    const char *directory; /* for GP_EXTRACT_FILES; made if it is missing */
    const char *prefix;    /* NULL for each input's default */
    gp_fatbin_selection selection;
    size_t threads;
    /* For GP_EXTRACT_LIST: */
    bool with_undecodable; /* entries of every kind, and protected ones */
    bool with_kernels;
    bool with_kernel_sizes;
} gp_extract_options;

typedef struct {
    const char *path;
    const char *prefix;
    bool has_numbered_prefix; /* an earlier input had taken the plain one */
    gp_fatbin_file *file;     /* NULL if it could not be opened */
    bool is_unreadable;
    bool is_empty;
    uint64_t member_count; /* of the archives in it */
    gp_fatbin_tally tally;
    uint64_t module_count; /* these three count what has been heard of so far */
    uint64_t duplicate_count;
    uint64_t fault_count;
} gp_extract_input;

typedef struct {
    const gp_extract_input *input;
    const char *member;     /* as in fatbin/archive.h; the entry's offset counts within it */
    uint64_t member_number; /* tells members of one name apart */
    const gp_fatbin_entry *entry;
    gp_fatbin_module contents; /* for GP_EXTRACT_STREAM */
    gp_bytes kernels;          /* with `with_kernels`; see gp_fatbin_next_kernel */
    gp_bytes kernel_sizes;     /* with `with_kernel_sizes`: 64 bits for each, for a gp_cursor */
} gp_extract_module;

/*
 * Called in file order and one at a time, though from any thread. What is passed lasts for the
 * call. A fault is damage or an unreadable input; the run goes on after it.
 */
typedef struct {
    bool (*module)(void *context, const gp_extract_module *module, gp_error *error);
    void (*fault)(void *context, const gp_extract_input *input, const char *message);
    void (*input_done)(void *context, const gp_extract_input *input);
    /* Modules decoded, and those found so far that need it. */
    void (*progress)(void *context, uint64_t done, uint64_t found);
    void *context;
} gp_extract_listener;

/* Fails on a write error, a noted signal, lack of memory, or the listener's word. */
bool gp_extract(const gp_extract_options *options, const gp_extract_listener *listener,
                gp_error *error);

#endif
