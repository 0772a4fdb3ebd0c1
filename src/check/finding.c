#include "check/finding.h"

#include "reference/sanitizer.h"

const char *gp_finding_kind(size_t index)
{
    static const char *const others[] = {
        GP_KIND_EXPECTATION,  GP_KIND_DEVICE_LIMIT, GP_KIND_DRIVER_MISMATCH,
        GP_KIND_DRIVER_CRASH, GP_KIND_DEVICE_LOST,  GP_KIND_UNCONFIRMED_MISMATCH,
        GP_KIND_PROGRAM_DIED,
    };
    if (index < GP_FAULT_KIND_COUNT)
        return gp_fault_kind_name((gp_fault_kind)index);
    return index - GP_FAULT_KIND_COUNT < GP_COUNT(others) ? others[index - GP_FAULT_KIND_COUNT]
                                                          : NULL;
}

static bool keep_text(gp_arena *arena, const char **text)
{
    return !*text || (*text = gp_text_copy_printable(arena, *text));
}

static bool keep_texts(gp_arena *arena, gp_texts *texts)
{
    gp_texts originals = *texts;
    *texts = (gp_texts){0};
    for (size_t i = 0; i < originals.count; i++) {
        if (!gp_texts_add(arena, texts, gp_text_copy_printable(arena, originals.items[i]), NULL))
            return false;
    }
    return true;
}

static bool keep_places(gp_arena *arena, gp_source_place *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!keep_text(arena, &places[i].file) || !keep_text(arena, &places[i].function) ||
            !keep_text(arena, &places[i].text))
            return false;
    }
    return true;
}

bool gp_finding_keep(gp_arena *arena, gp_finding *finding)
{
    for (size_t i = 0; i < finding->event_count; i++) {
        gp_finding_event *event = &finding->events[i];
        if (!keep_text(arena, &event->action) ||
            !GP_COPY_ARRAY(arena, event->stack, event->depth) ||
            !keep_places(arena, event->stack, event->depth))
            return false;
    }
    return keep_text(arena, &finding->message) && keep_text(arena, &finding->element) &&
           keep_texts(arena, &finding->notes) &&
           keep_places(arena, finding->places, finding->place_count) &&
           keep_text(arena, &finding->dispatch.name) &&
           keep_texts(arena, &finding->dispatch.labels) && keep_text(arena, &finding->driver) &&
           keep_text(arena, &finding->profile) && keep_text(arena, &finding->command) &&
           keep_text(arena, &finding->job);
}

bool gp_finding_add_note(gp_arena *arena, gp_finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *note = gp_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    if (note)
        gp_text_make_printable(note);
    return gp_texts_add(arena, &finding->notes, note, NULL);
}
