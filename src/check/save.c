#include "check/save.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/output.h"

enum {
    LONGEST_NAME = 60,
    LONGEST_LIST = 4096, /* in bytes; nobody reads more values than that */
};

const char *gp_saved_name(gp_arena *arena, const char *job_name)
{
    const char *file = gp_path_name(job_name ?: "");
    size_t length = strlen(file) - strlen(gp_path_extension(file));
    char *name = length > 0 ? gp_arena_copy(arena, file, GP_MIN(length, LONGEST_NAME))
                            : gp_arena_strdup(arena, "job");
    for (char *at = name; at && *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("-.", *at))
            *at = '_';
    }
    return name;
}

/* A profile that the user gave as a file lies beside the job. */
static bool record_profile(gp_arena *arena, const gp_loaded_profile *profile, gp_job *job,
                           gp_data_files *data)
{
    static const char file[] = "profile.json";
    if (profile->text.size == 0)
        return true;
    gp_buffer name = {0};
    gp_buffer_add_text(&name, profile->is_shipped ? profile->profile.name : file);
    if (profile->member)
        gp_buffer_printf(&name, "#%s", profile->member);
    if (profile->subgroup_size)
        gp_buffer_printf(&name, "@%u", profile->subgroup_size);
    job->profile = gp_buffer_finish(&name, arena);
    if (!job->profile || profile->is_shipped)
        return job->profile != NULL;
    return GP_APPEND(arena, data->items, data->count,
                     (gp_output){file, .is_derived = true, .contents = profile->text});
}

bool gp_saved_job_make(gp_arena *arena, const gp_job *job, const gp_loaded_profile *profile,
                       gp_saved_job *saved, gp_error *error)
{
    gp_buffer out = {0};
    gp_job own = *job;
    /* The folders are not known yet. No file can be at this stem, so all are listed. */
    saved->data = (gp_data_files){arena, "/dev/null/data", .longest_list = LONGEST_LIST};
    if (profile && !record_profile(arena, profile, &own, &saved->data))
        return gp_fail_memory(error);
    bool ok = gp_job_emit(&own, NULL, &saved->data, &out, error);
    saved->text.size = out.size;
    saved->text.data = (const uint8_t *)gp_buffer_finish(&out, arena);
    saved->name = gp_saved_name(arena, job->name);
    return ok && ((saved->text.data && saved->name) || gp_fail_memory(error));
}

uint64_t gp_saved_job_size(const gp_saved_job *saved)
{
    uint64_t size = saved->text.size;
    for (size_t i = 0; i < saved->data.count; i++)
        size += saved->data.items[i].contents.size;
    return size;
}

bool gp_finding_save(gp_arena *arena, gp_finding_store *store, gp_finding *finding,
                     const gp_saved_job *saved, gp_error *error)
{
    const gp_output own = {"job.yaml", .is_derived = true, .contents = saved->text};
    const char *name = gp_arena_printf(arena, "%03zu-%s", ++store->count, saved->name);
    const char *folder = name ? gp_path_join(arena, store->directory, name) : NULL;
    const char *job = folder ? gp_path_join(arena, name, own.path) : NULL;
    size_t count = 1 + saved->data.count;
    gp_output *outputs = GP_NEW_ARRAY(arena, gp_output, count);
    if (!outputs || !job)
        return gp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        outputs[i] = i == 0 ? own : saved->data.items[i - 1];
        if (!(outputs[i].path = gp_path_join(arena, folder, gp_path_name(outputs[i].path))))
            return gp_fail_memory(error);
    }
    if (!gp_directory_make(folder, 0777, error) ||
        !gp_outputs_write(outputs, count, store->inputs, error))
        return false;
    finding->job = job;
    return true;
}

bool gp_finding_save_report(gp_arena *arena, const gp_finding_store *store,
                            const gp_finding *finding, const gp_buffer *report, gp_error *error)
{
    int folder_length = (int)(gp_path_name(finding->job) - finding->job);
    const char *name = gp_arena_printf(arena, "%.*sreport.txt", folder_length, finding->job);
    gp_output output = {name ? gp_path_join(arena, store->directory, name) : NULL,
                        .is_derived = true, .contents = gp_buffer_bytes(report)};
    if (!output.path)
        return gp_fail_memory(error);
    return gp_buffer_check(report, error) && gp_outputs_write(&output, 1, store->inputs, error);
}
