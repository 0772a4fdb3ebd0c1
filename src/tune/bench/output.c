#include "tune/bench/job_check.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "data/scalar.h"
#include "judge/compare.h"

typedef struct {
    double epsilon;
    double relative;     /* what a long sum of terms of one sign may be off by */
    double least;        /* a denormal may be flushed; those of halves are too useful to ignore */
    double perturbation; /* of an input, as a fraction of it */
} precision;

/* Rounding may move a value this many times as far as any perturbed run did. */
static const double NOISE_FACTOR = 4;

/* A value that is updated in place must be right to this fraction of the update. */
static const double UPDATE_FRACTION = 1.0 / 64;

/* No difference of more than this fraction of a value is put down to a candidate's rounding. */
static const double ROUNDING_CEILING = 1.0 / 128;

enum {
    NEIGHBOURS = 64,
};

static const precision *precision_of(gp_scalar_type type)
{
    static const precision by_type[] = {
        [GP_TYPE_F16] = {0x1p-10, 0x1p-8, 0x1p-24, 0x1p-9},
        [GP_TYPE_F32] = {FLT_EPSILON, 1e-4, FLT_MIN, 0x1p-17},
        [GP_TYPE_F64] = {DBL_EPSILON, 1e-10, DBL_MIN, 0x1p-37},
        /* Sums are wider than these, which only round them. */
        [GP_TYPE_BF16] = {0x1p-7, 0x1p-7, FLT_MIN, 0x1p-7},
        [GP_TYPE_E4M3] = {0x1p-3, 0x1p-3, 0x1p-9, 0x1p-3},
        [GP_TYPE_E5M2] = {0x1p-2, 0x1p-2, 0x1p-16, 0x1p-2},
    };
    return &by_type[gp_scalar_is_float(type) ? type : GP_TYPE_F64];
}

/* One compared value of an output. It starts as {0}. */
typedef struct {
    size_t offset;
    size_t size;
    gp_scalar_type type;
    size_t floats_before;
} cursor;

static bool advance(const gp_output *output, cursor *at)
{
    at->floats_before += gp_scalar_is_float(at->type);
    for (at->offset += at->size; at->offset < output->end.size; at->offset++) {
        at->type = output->types[at->offset];
        at->size = gp_scalar_size(at->type);
        if (at->size > 0)
            return true;
    }
    return false;
}

static uint64_t bits_at(gp_bytes bytes, const cursor *at)
{
    return gp_scalar_load(at->type, bytes.data + at->offset);
}

static double number_at(gp_bytes bytes, const cursor *at)
{
    return gp_scalar_to_double(at->type, bits_at(bytes, at));
}

static bool are_equal(gp_bytes a, gp_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static gp_tolerance tolerance_at(const gp_output *output, const cursor *at)
{
    if (output->tolerance)
        return *output->tolerance;
    const precision *type = precision_of(at->type);
    double value = fabs(number_at(output->end, at));
    double update = fabs(number_at(output->end, at) - number_at(output->start, at));
    double allowed = type->relative * value;
    if (update * UPDATE_FRACTION < allowed)
        allowed = fmax(update * UPDATE_FRACTION, 2 * type->epsilon * value);
    double noise = output->noise ? output->noise[at->floats_before] : 0;
    return (gp_tolerance){.absolute = allowed + noise + type->least};
}

static bool allows(const gp_output *output, const cursor *at, uint64_t bits)
{
    return bits == bits_at(output->end, at) ||
           (gp_scalar_is_float(at->type) &&
            gp_floats_agree(gp_scalar_to_double(at->type, bits), number_at(output->end, at),
                            tolerance_at(output, at)));
}

/* An input may hold a parameter, and then differs for no fault of the kernel. */
static bool is_left_alone(const gp_output *output, const cursor *at, gp_bytes start, gp_bytes end)
{
    return bits_at(output->start, at) == bits_at(output->end, at) &&
           (at->offset + at->size > end.size || bits_at(start, at) == bits_at(end, at));
}

static bool texel_agrees(const gp_output *output, const cursor *at, gp_bytes end)
{
    return gp_texels_agree(output->view->resource->format, output->end, end, at->offset,
                           output->tolerance ? *output->tolerance : GP_DEFAULT_TOLERANCE);
}

void gp_output_compare(gp_arena *arena, const gp_output *output, uint32_t resource, gp_bytes start,
                       gp_bytes end, gp_differences *differences, bool *may_be_noise)
{
    if (are_equal(output->end, end))
        return;
    for (cursor at = {0}; advance(output, &at);) {
        bool exists = at.offset + at.size <= end.size;
        if (is_left_alone(output, &at, start, end) ||
            (exists && (allows(output, &at, bits_at(end, &at)) || texel_agrees(output, &at, end))))
            continue;
        *may_be_noise |= gp_scalar_is_float(at.type) && !output->tolerance && !output->noise;
        gp_difference *difference = gp_differences_add(differences, resource, at.offset, at.type);
        if (!difference)
            continue;
        difference->place = gp_view_place(arena, output->view, at.offset);
        difference->expected = gp_describe_value(arena, at.type, bits_at(output->end, &at));
        difference->actual =
            exists ? gp_describe_value(arena, at.type, bits_at(end, &at)) : "past the buffer's end";
    }
}

gp_tolerance gp_output_coarse_tolerance(const gp_output *output)
{
    if (output->tolerance)
        return *output->tolerance;
    gp_tolerance coarse = {.absolute = DBL_MIN};
    for (cursor at = {0}; advance(output, &at);) {
        double value = fabs(number_at(output->end, &at));
        if (gp_scalar_is_float(at.type) && isfinite(value))
            coarse.absolute = fmax(coarse.absolute, value * precision_of(at.type)->relative);
    }
    return coarse;
}

static bool is_written(const gp_output *output)
{
    return !are_equal(output->start, output->end);
}

bool gp_output_is_unfilled(const gp_output *output)
{
    gp_bytes end = output->end;
    return !output->view->resource->has_given_contents && !is_written(output) && end.size > 0 &&
           end.data[0] == 0 && memcmp(end.data, end.data + 1, end.size - 1) == 0;
}

bool gp_job_marks_output(const gp_job *job)
{
    for (size_t i = 0; i < job->resource_count; i++)
        if (job->resources[i].is_output)
            return true;
    return false;
}

/* An output's compared values, by what they can tell. All but the first are of those written. */
typedef struct {
    size_t count;
    size_t changed;
    size_t nans;
    size_t infinities;
    bool is_zero;
    bool is_uniform;
    bool allows_zeros; /* a run that wrote only zeros would match */
    bool allows_start; /* and one that wrote nothing */
} value_census;

static value_census take_census(const gp_output *output)
{
    bool is_poisoned = gp_is_poisoned(output->view->resource);
    value_census census = {
        .is_zero = true, .is_uniform = true, .allows_zeros = true, .allows_start = !is_poisoned};
    uint64_t first = 0;
    for (cursor at = {0}; advance(output, &at);) {
        double value = number_at(output->end, &at);
        uint64_t bits = bits_at(output->end, &at);
        census.count++;
        if (!is_poisoned && bits == bits_at(output->start, &at))
            continue;
        first = census.changed++ == 0 ? bits : first;
        census.is_uniform &= bits == first;
        census.nans += isnan(value) != 0;
        census.infinities += isinf(value) != 0;
        census.is_zero &= value == 0;
        census.allows_zeros = census.allows_zeros && allows(output, &at, 0);
        census.allows_start =
            census.allows_start && allows(output, &at, bits_at(output->start, &at));
    }
    return census;
}

/* The resources that tell most about a job's check; NULL where there is none. */
typedef struct {
    const gp_output *largest_result;
    const gp_output *input;
    const gp_output *unfilled_input;
    bool marks_output;
    bool has_expectations;
} job_roles;

static job_roles find_roles(const gp_job *job, const gp_output *outputs)
{
    job_roles roles = {.marks_output = gp_job_marks_output(job),
                       .has_expectations = job->expectation_count > 0};
    for (const gp_output *output = outputs; output < outputs + job->resource_count; output++) {
        const gp_resource *resource = output->view->resource;
        bool is_result = resource->is_output || is_written(output);
        if (resource->expected_size >= output->end.size)
            continue;
        if (is_result &&
            (!roles.largest_result || output->end.size > roles.largest_result->end.size))
            roles.largest_result = output;
        if (is_result)
            continue;
        roles.input = output;
        if (gp_output_is_unfilled(output) && (roles.marks_output || !output->view->is_written) &&
            (!roles.unfilled_input || output->end.size > roles.unfilled_input->end.size))
            roles.unfilled_input = output;
    }
    return roles;
}

static void advise_on_output(const job_roles *roles, const gp_output *output, gp_buffer *advice)
{
    const char *label = output->view->label;
    bool is_largest = output == roles->largest_result;
    bool is_result = output->view->resource->is_output || is_largest;
    if (!is_result && !output->view->is_written)
        return;
    value_census census = take_census(output);
    bool is_unmarked_zeros = !roles->marks_output && gp_output_is_unfilled(output);
    bool is_whole = output->view->resource->expected_size == 0;
    bool is_blank = census.count > 0 && census.is_zero && is_whole;
    bool is_constant = is_largest && is_whole && census.changed > 1 && census.is_uniform;
    const gp_output *unfilled = roles->unfilled_input;
    if (census.nans * 2 > census.changed ||
        (census.nans + census.infinities) * 10 > census.changed * 9)
        gp_buffer_printf(advice,
                         "%zu of the %zu values that the baseline writes to %s are NaN or "
                         "infinite; give inputs for which the results are finite",
                         census.nans + census.infinities, census.changed, label);
    else if (unfilled && ((is_blank && (is_result || is_unmarked_zeros)) || is_constant))
        gp_buffer_printf(advice,
                         "%s has no contents, and the baseline leaves %s %s; give it contents, "
                         "such as 'random: [-1, 1]'",
                         unfilled->view->label, label, is_blank ? "all zeros" : "all alike");
    else if (is_blank && is_largest && !roles->has_expectations &&
             (roles->input || census.changed == 0))
        gp_buffer_printf(advice,
                         "the baseline leaves %s %s; give inputs that make it vary, or say what "
                         "is right with 'expect'",
                         label, census.changed > 0 ? "all zeros" : "unchanged");
    else if (is_result && !census.is_zero && (census.allows_zeros || census.allows_start))
        gp_buffer_printf(advice, "a kernel that wrote %s to %s would match the baseline; %s",
                         census.allows_zeros ? "zeros" : "nothing", label,
                         output->tolerance ? "lower the job's tolerance, or leave it out"
                                           : "the results are lost in rounding, so give other "
                                             "inputs, or a tolerance");
}

bool gp_find_blind_spot(gp_arena *arena, const gp_job *job, const gp_output *outputs,
                        const char **advice)
{
    job_roles roles = find_roles(job, outputs);
    gp_buffer text = {0};
    for (size_t i = 0; i < job->resource_count && text.size == 0; i++)
        advise_on_output(&roles, &outputs[i], &text);
    if (text.size == 0 && !roles.largest_result && !roles.has_expectations)
        gp_buffer_add_text(&text, "the baseline changes no buffer that is checked; give the job "
                                  "inputs, and mark its result with 'output: true'");
    const char *found = gp_buffer_finish(&text, arena);
    *advice = found && *found ? found : NULL;
    return found != NULL;
}

bool gp_noise_begin(gp_arena *arena, gp_output *outputs, size_t count)
{
    for (gp_output *output = outputs; output < outputs + count; output++) {
        size_t floats = 0;
        for (cursor at = {0}; advance(output, &at);)
            floats += gp_scalar_is_float(at.type);
        output->noise = GP_NEW_ARRAY(arena, double, floats);
        if (!output->noise)
            return false;
    }
    return true;
}

/* A kernel that writes halves may well round its inputs to halves. */
static double least_perturbation(const gp_output *outputs, size_t count)
{
    double least = 0;
    for (const gp_output *output = outputs; output < outputs + count; output++)
        if (is_written(output) && gp_scalar_is_float(output->view->type))
            least = fmax(least, precision_of(output->view->type)->perturbation);
    return least;
}

/* Whole numbers stay, since they may be counts or indices. */
static void perturb(uint8_t *bytes, gp_scalar_type type, double least, gp_random *random)
{
    double value = gp_scalar_to_double(type, gp_scalar_load(type, bytes));
    if (!isfinite(value) || value == floor(value))
        return;
    double fraction = fmax(precision_of(type)->perturbation, least);
    value += value * (gp_random_below(random, 2) ? fraction : -fraction);
    gp_scalar_store(type, bytes, gp_scalar_from_double(type, value));
}

bool gp_noise_perturb(gp_arena *arena, const gp_output *outputs, size_t count, unsigned run,
                      gp_resource *resources)
{
    gp_random random = {run};
    double least = least_perturbation(outputs, count);
    for (size_t i = 0; i < count; i++) {
        gp_bytes start = outputs[i].start;
        uint8_t *bytes = gp_arena_copy(arena, start.data, start.size);
        const uint8_t *types = gp_view_types(arena, outputs[i].view);
        if (!bytes || !types)
            return false;
        for (size_t offset = 0; offset < start.size; offset++)
            if (gp_scalar_is_float(types[offset]))
                perturb(bytes + offset, types[offset], least, &random);
        if (resources[i].contents.size == start.size)
            resources[i].contents.data = bytes;
    }
    return true;
}

void gp_noise_add_run(gp_output *output, gp_bytes start, gp_bytes end)
{
    for (cursor at = {0}; end.size == output->end.size && advance(output, &at);) {
        if (!gp_scalar_is_float(at.type))
            continue;
        double moved = number_at(end, &at) - number_at(output->end, &at);
        /* A value that is updated in place moves with its own start, which rounding does not. */
        double carried = number_at(start, &at) - number_at(output->start, &at);
        double noise = NOISE_FACTOR * fmin(fabs(moved), fabs(moved - carried));
        if (isfinite(noise))
            output->noise[at.floats_before] = fmax(output->noise[at.floats_before], noise);
    }
}

/* What the next floats have in common. */
typedef struct {
    double noise;     /* the median */
    double size;      /* the median */
    double tolerance; /* the relative parts' lower quartile, which large values cannot raise */
} neighbourhood;

static neighbourhood survey(const gp_output *output, cursor at)
{
    double noises[NEIGHBOURS];
    double sizes[NEIGHBOURS];
    double tolerances[NEIGHBOURS];
    size_t count = 0;
    size_t first = at.floats_before;
    do {
        double value = gp_scalar_is_float(at.type) ? fabs(number_at(output->end, &at)) : 0;
        if (value > 0 && isfinite(value)) {
            noises[count] = output->noise[at.floats_before];
            sizes[count] = value;
            tolerances[count++] = value * precision_of(at.type)->relative;
        }
    } while (advance(output, &at) && at.floats_before < first + NEIGHBOURS);
    if (count == 0)
        return (neighbourhood){0};
    gp_sort_numbers(noises, count);
    gp_sort_numbers(sizes, count);
    gp_sort_numbers(tolerances, count);
    return (neighbourhood){noises[count / 2], sizes[count / 2], tolerances[(count - 1) / 4]};
}

static bool has_integer_input(const gp_output *outputs, size_t count)
{
    for (const gp_output *output = outputs; output < outputs + count; output++) {
        const gp_view *view = output->view;
        bool is_parameters = view->binding && view->binding->kind == GP_BINDING_UNIFORM_BUFFER;
        if (view->resource->has_given_contents && !gp_scalar_is_float(view->type) && !is_parameters)
            return true;
    }
    return false;
}

/* Terms that come from integers cannot be perturbed. Their size shows in the values nearby. */
static double unperturbed_noise(const gp_output *output, const cursor *at, neighbourhood nearby)
{
    double start = number_at(output->start, at);
    double update = start == 0 ? INFINITY : fabs(number_at(output->end, at) - start);
    return fmin(nearby.tolerance, update * UPDATE_FRACTION);
}

void gp_noise_end(gp_output *outputs, size_t count, bool is_baseline)
{
    bool has_integers = has_integer_input(outputs, count);
    for (gp_output *output = outputs; output < outputs + count; output++) {
        if (!is_written(output))
            continue;
        neighbourhood nearby = {0};
        for (cursor at = {0}; advance(output, &at);) {
            if (!gp_scalar_is_float(at.type))
                continue;
            if (at.floats_before % NEIGHBOURS == 0)
                nearby = survey(output, at);
            double *noise = &output->noise[at.floats_before];
            /* Among millions of values, some have hardly moved in any run by chance. */
            *noise = fmax(*noise, fmin(*noise * NOISE_FACTOR, nearby.noise));
            /* One that stays while its neighbours move is no sum of the same inputs. */
            bool is_unmeasured =
                *noise == 0 && (nearby.noise == 0 || number_at(output->end, &at) == 0);
            if (is_baseline && (has_integers || is_unmeasured))
                *noise = fmax(*noise, unperturbed_noise(output, &at, nearby));
        }
    }
}

static double rounding_ceiling(const gp_output *output, const cursor *at, neighbourhood nearby)
{
    double start = number_at(output->start, at);
    double value = number_at(output->end, at);
    double size = fmax(fabs(value), nearby.size);
    return ROUNDING_CEILING * fmin(size, start == 0 ? INFINITY : fabs(value - start));
}

gp_output *gp_noise_widen(gp_arena *arena, const gp_output *outputs, const gp_output *candidate,
                          size_t count)
{
    gp_output *wide = gp_arena_copy(arena, outputs, count * sizeof *outputs);
    if (!wide || !gp_noise_begin(arena, wide, count))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const gp_output *output = &outputs[i];
        neighbourhood nearby = {0};
        for (cursor at = {0}; is_written(output) && advance(output, &at);) {
            size_t index = at.floats_before;
            if (!gp_scalar_is_float(at.type))
                continue;
            if (index % NEIGHBOURS == 0)
                nearby = survey(output, at);
            /* Moved inputs change only some of a sum's roundings, hence the factor once more. */
            double own = candidate ? candidate[i].noise[index] : INFINITY;
            double excess = NOISE_FACTOR * fmax(own - output->noise[index], 0);
            wide[i].noise[index] =
                output->noise[index] + fmin(excess, rounding_ceiling(output, &at, nearby));
        }
    }
    return wide;
}

bool gp_output_starts_constant(const gp_output *output)
{
    gp_bytes start = output->start;
    cursor first = {.type = output->view->type, .size = gp_scalar_size(output->view->type)};
    if (!gp_scalar_is_float(first.type) || start.size < NEIGHBOURS * first.size)
        return false;
    double value = number_at(start, &first);
    return isfinite(value) && value != floor(value) &&
           memcmp(start.data, start.data + first.size, start.size - first.size) == 0;
}

bool gp_noise_vary_constants(gp_arena *arena, const gp_output *outputs, size_t count,
                             gp_resource *resources)
{
    const uint64_t steps = 1 << 24;
    for (size_t i = 0; i < count; i++) {
        if (!gp_output_starts_constant(&outputs[i]))
            continue;
        gp_bytes *contents = &resources[i].contents;
        uint8_t *bytes = gp_arena_copy(arena, contents->data, contents->size);
        if (!bytes)
            return false;
        gp_random random = {i};
        gp_scalar_type type = outputs[i].view->type;
        for (cursor at = {.type = type, .size = gp_scalar_size(type)};
             at.offset + at.size <= contents->size; at.offset += at.size) {
            double factor = 0.75 + 0.5 * (double)gp_random_below(&random, steps) / (double)steps;
            gp_scalar_store(type, bytes + at.offset,
                            gp_scalar_from_double(type, number_at(*contents, &at) * factor));
        }
        contents->data = bytes;
    }
    return true;
}
