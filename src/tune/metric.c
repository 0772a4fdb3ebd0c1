#include "tune/metric.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* People write \d, which regcomp would silently take for the letter. */
static void spell_out_digits(const char *metric, gp_buffer *out)
{
    bool is_in_brackets = false;
    for (const char *next = metric; *next;) {
        size_t length = *next == '\\' && next[1] ? 2 : 1;
        if (length == 2 && next[1] == 'd')
            gp_buffer_add_text(out, is_in_brackets ? "0-9" : "[0-9]");
        else
            gp_buffer_add(out, next, length);
        if (*next == '[' || *next == ']')
            is_in_brackets = *next == '[';
        next += length;
    }
}

static bool compile(const char *text, regex_t *pattern, gp_error *error)
{
    gp_buffer posix = {0};
    spell_out_digits(text, &posix);
    int status = posix.failed
                     ? REG_ESPACE
                     : regcomp(pattern, gp_buffer_text(&posix), REG_EXTENDED | REG_NEWLINE);
    gp_buffer_release(&posix);
    if (status == 0)
        return true;
    char reason[200];
    regerror(status, pattern, reason, sizeof reason);
    return gp_fail(error, GP_ERROR_INPUT, "the metric '%s' is no POSIX extended expression: %s",
                   text, reason);
}

static bool starts_number(const char *text)
{
    text += *text == '-';
    text += *text == '.';
    return *text && strchr(DIGITS, *text);
}

/* The one number that starts in a span; the 16 of "fp16" is none. NULL if there are several. */
static const char *find_only_number(const char *start, const char *end)
{
    const char *number = NULL;
    for (const char *next = start; next < end;) {
        if (!starts_number(next) || (next > start && isalnum((unsigned char)next[-1]))) {
            next++;
            continue;
        }
        if (number)
            return NULL;
        char *after = NULL;
        (void)strtod(next, &after);
        number = next;
        next = after;
    }
    return number;
}

/* The number in the pattern's group; without one, that right after the match, or else in it. */
static const char *locate_number(const char *text, const regmatch_t *match)
{
    if (match[1].rm_so >= 0)
        return find_only_number(text + match[1].rm_so, text + match[1].rm_eo);
    const char *end = text + match[0].rm_eo;
    const char *inside = find_only_number(text + match[0].rm_so, end);
    const char *after = end + strspn(end, " \t:=");
    bool ends_in_digit = end > text && isdigit((unsigned char)end[-1]);
    return starts_number(after) && !(inside && ends_in_digit) ? after : inside;
}

/* Only the last line that matches counts, for warm-up runs may come before the result. */
static bool find_last_match(const regex_t *pattern, const char *text, const char **number)
{
    bool has_matched = false;
    regmatch_t match[2];
    while (*text && regexec(pattern, text, GP_COUNT(match), match, 0) == 0) {
        has_matched = true;
        *number = locate_number(text, match);
        text = strchrnul(text + match[0].rm_eo, '\n');
        text += *text != '\0';
    }
    return has_matched;
}

/* Many benchmarks choose their unit by the size of the time: "900 us", but "1.2 ms". */
static double to_milliseconds(double value, const char *after)
{
    static const struct {
        const char *name;
        double per_second;
    } units[] = {
        {"s", 1},         {"sec", 1},
        {"secs", 1},      {"seconds", 1},
        {"us", 1e6},      {"\u00b5s", 1e6},
        {"\u03bcs", 1e6}, {"usec", 1e6},
        {"usecs", 1e6},   {"microseconds", 1e6},
        {"ns", 1e9},      {"nsec", 1e9},
        {"nsecs", 1e9},   {"nanoseconds", 1e9},
    };
    after += strspn(after, " \t");
    for (size_t i = 0; i < GP_COUNT(units); i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(after, units[i].name, length) == 0 && !isalnum((unsigned char)after[length]))
            return value * 1000 / units[i].per_second;
    }
    return value;
}

/* "1,234", unless the metric has a comma of its own. */
static bool has_doubtful_comma(const gp_metric *metric, const char *number, const char *end)
{
    bool has_point = memchr(number, '.', (size_t)(end - number)) != NULL;
    return !has_point && end[0] == ',' && isdigit((unsigned char)end[1]) &&
           !strchr(metric->pattern, ',');
}

static bool take_cost(const gp_metric *metric, const char *number, gp_measurement *measurement)
{
    char *end = NULL;
    double value = number ? strtod(number, &end) : NAN;
    if (end && !metric->is_score)
        value = to_milliseconds(value, end);
    if (!end || !isfinite(value))
        return gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                   "the last line that the metric '%s' matches has no number there",
                                   metric->pattern);
    if (has_doubtful_comma(metric, number, end))
        return gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                   "the comma in '%.*s' may mark decimals or thousands; if it ends "
                                   "the number, put it in the metric",
                                   (int)strspn(number, "-.," DIGITS), number);
    /* Programs print -1 for a run that failed. */
    if (value < 0 && !metric->is_score)
        return gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                   "it printed the negative time %g; only a score may be negative",
                                   value);
    measurement->costs[measurement->count++] = metric->is_score ? -value : value;
    return true;
}

bool gp_metric_check(const gp_metric *metric, gp_error *error)
{
    regex_t pattern;
    if (!compile(metric->pattern, &pattern, error))
        return false;
    regfree(&pattern);
    return true;
}

bool gp_metric_read(const gp_metric *metric, const char *output, const char *errors,
                    gp_measurement *measurement, gp_error *error)
{
    regex_t pattern;
    if (!compile(metric->pattern, &pattern, error))
        return false;
    const char *number = NULL;
    bool has_matched =
        find_last_match(&pattern, output, &number) || find_last_match(&pattern, errors, &number);
    regfree(&pattern);
    if (!has_matched)
        return gp_measurement_fail(measurement, GP_TUNE_FAILED,
                                   "it printed nothing that the metric '%s' matches",
                                   metric->pattern);
    return take_cost(metric, number, measurement);
}
