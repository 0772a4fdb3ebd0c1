#include "tune/chart.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEFT = 64, /* margins around a plot */
    RIGHT = 12,
    TOP = 10,
    BOTTOM = 40,
    MOST_DOTS = 1500,
    MOST_TICKS = 7,
    CHARACTER_WIDTH = 7,
    INTERVAL_WIDTH = 180,
};

void gp_html_add_text(gp_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            gp_buffer_printf(out, "&#%d;", *text);
        else
            gp_buffer_add_char(out, *text);
    }
}

void gp_html_add_point(gp_buffer *out, const gp_space *space, const gp_point *point)
{
    gp_buffer text = {0};
    gp_point_describe(space, point, &text);
    gp_html_add_text(out, gp_buffer_text(&text));
    out->failed |= text.failed;
    gp_buffer_release(&text);
}

typedef struct {
    double low;
    double high;
    bool is_logarithmic;
} scale;

/* From 0 at the low end to 1 at the high end. */
static double place_on(const scale *range, double value)
{
    if (range->high <= range->low)
        return 0.5;
    if (range->is_logarithmic)
        return log(value / range->low) / log(range->high / range->low);
    return (value - range->low) / (range->high - range->low);
}

static double shown_median(const gp_tuning *tuning, const gp_tune_trial *trial)
{
    return gp_cost_as_shown(&trial->cost, tuning->bench->is_score).median;
}

static scale scale_of_costs(const gp_tuning *tuning)
{
    scale range = {INFINITY, -INFINITY, false};
    for (size_t i = 0; i < tuning->ranked_count; i++) {
        range.low = fmin(range.low, shown_median(tuning, tuning->ranking[i]));
        range.high = fmax(range.high, shown_median(tuning, tuning->ranking[i]));
    }
    range.is_logarithmic = range.low > 0 && range.high > 5 * range.low;
    double margin = (range.high - range.low) / 20;
    range.low = range.is_logarithmic ? range.low / 1.1 : range.low - margin;
    range.high = range.is_logarithmic ? range.high * 1.1 : range.high + margin;
    return range;
}

/* The first of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least `least`. */
static double round_number_from(double least)
{
    double power = pow(10, floor(log10(least)));
    double digit = least / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static double tick_after(const scale *range, double value)
{
    if (!range->is_logarithmic) {
        double step = round_number_from((range->high - range->low) / MOST_TICKS);
        return (floor(value / step + 1e-6) + 1) * step;
    }
    double decades = log10(range->high / range->low);
    if (decades < 2.5)
        return round_number_from(value * 1.001);
    return pow(10, floor(log10(value) + 1e-6) + ceil(decades / MOST_TICKS));
}

typedef struct {
    gp_buffer *out;
    const gp_tuning *tuning;
    double width;
    double height;
    scale costs;
} plot;

static double x_of(const plot *chart, double fraction)
{
    return LEFT + fraction * (chart->width - LEFT - RIGHT);
}

static double y_of(const plot *chart, double shown)
{
    return TOP + (1 - place_on(&chart->costs, shown)) * (chart->height - TOP - BOTTOM);
}

static void add_cost_line(const plot *chart, double shown)
{
    double y = y_of(chart, shown);
    gp_buffer_printf(chart->out,
                     "<path class='grid' d='M%d %.1fH%.0f'/>"
                     "<text class='end' x='%d' y='%.1f'>%s</text>\n",
                     LEFT, y, x_of(chart, 1), LEFT - 6, y + 4,
                     gp_cost_format(shown, chart->tuning->bench->is_score).text);
}

static plot begin_plot(gp_buffer *out, const gp_tuning *tuning, double width, double height)
{
    plot chart = {out, tuning, width, height, scale_of_costs(tuning)};
    gp_buffer_printf(out, "<svg class='plot' role='img' viewBox='0 0 %.0f %.0f'>\n", width, height);
    if (chart.costs.high <= chart.costs.low)
        add_cost_line(&chart, chart.costs.low);
    double tick = chart.costs.low;
    for (int i = 0; chart.costs.high > chart.costs.low && i < 2 * MOST_TICKS; i++) {
        tick = tick_after(&chart.costs, tick);
        if (tick <= chart.costs.high)
            add_cost_line(&chart, tick);
    }
    return chart;
}

static void add_label(const plot *chart, double fraction, int row, const char *text)
{
    gp_buffer_printf(chart->out, "<text x='%.1f' y='%.0f'>", x_of(chart, fraction),
                     chart->height - BOTTOM + 16 + 18 * row);
    gp_html_add_text(chart->out, text);
    gp_buffer_add_text(chart->out, "</text>\n");
}

/* A correct trial is a dot at its cost, and a failure is a cross along the top. */
static void add_mark(const plot *chart, const gp_tune_trial *trial, double fraction, bool has_title)
{
    const gp_tuning *tuning = chart->tuning;
    double x = x_of(chart, fraction);
    bool is_ok = trial->status == GP_TUNE_OK;
    gp_buffer_add_text(chart->out, has_title ? "<g><title>" : "<g>");
    if (has_title) {
        gp_cost_text cost = gp_cost_format(shown_median(tuning, trial), tuning->bench->is_score);
        gp_html_add_point(chart->out, &tuning->bench->space, &trial->point);
        gp_buffer_printf(chart->out, ": %s</title>",
                         is_ok ? cost.text : gp_tune_status_name(trial->status));
    }
    if (!is_ok)
        gp_buffer_printf(chart->out, "<path class='failure' d='M%.1f 1l6 6m0 -6l-6 6'/>", x - 3);
    else
        gp_buffer_printf(chart->out, "<circle class='%s' cx='%.1f' cy='%.1f' r='%d'/>",
                         trial == gp_tuning_winner(tuning) ? "winner" : "dot", x,
                         y_of(chart, shown_median(tuning, trial)),
                         trial == gp_tuning_winner(tuning) ? 5 : 3);
    gp_buffer_add_text(chart->out, "</g>\n");
}

/* A very long search shows an even sample of its trials, so that the page stays small. */
static bool is_drawn(const gp_tuning *tuning, size_t index)
{
    const gp_tune_trial *trial = &tuning->trials[index];
    uint64_t drawn = gp_random_below(&(gp_random){index}, tuning->trial_count);
    return !trial->is_outside && trial != gp_tuning_winner(tuning) && drawn < MOST_DOTS;
}

static void add_best_so_far(const plot *chart)
{
    const gp_tuning *tuning = chart->tuning;
    const gp_tune_trial *best = NULL;
    gp_buffer_add_text(chart->out, "<path class='best' d='");
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const gp_tune_trial *trial = &tuning->trials[i];
        if (trial->status != GP_TUNE_OK || trial->is_outside ||
            (best && trial->cost.median >= best->cost.median))
            continue;
        gp_buffer_printf(chart->out, "%c%.1f%c%.1f", best ? 'H' : 'M',
                         x_of(chart, (double)(i + 1) / (double)tuning->trial_count),
                         best ? 'V' : ' ', y_of(chart, shown_median(tuning, trial)));
        best = trial;
    }
    gp_buffer_printf(chart->out, "H%.1f'/>\n", x_of(chart, 1));
}

void gp_chart_convergence(gp_buffer *out, const gp_tuning *tuning)
{
    plot chart = begin_plot(out, tuning, 960, 300);
    double count = (double)tuning->trial_count;
    size_t step = (size_t)round_number_from(fmax(count / 10, 1));
    for (size_t tick = step; tick <= tuning->trial_count; tick += step) {
        char text[24];
        snprintf(text, sizeof text, "%zu", tick);
        add_label(&chart, (double)tick / count, 0, text);
    }
    add_label(&chart, 0.5, 1, "configurations tried");
    add_best_so_far(&chart);
    for (size_t i = 0; i < tuning->trial_count; i++)
        if (is_drawn(tuning, i))
            add_mark(&chart, &tuning->trials[i], (double)(i + 1) / count, true);
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    add_mark(&chart, winner, (double)(winner - tuning->trials + 1) / count, true);
    gp_buffer_add_text(out, "</svg>\n");
}

/* Where a value's column is, from 0 to 1. */
static double column_of(const gp_axis_traits *traits, size_t count, uint16_t choice)
{
    return (traits->values[choice].place + 0.5) / (double)count;
}

static void add_value_labels(const plot *chart, const gp_axis *axis, const gp_axis_traits *traits)
{
    size_t longest = 1;
    for (size_t i = 0; i < axis->choice_count; i++)
        longest = GP_MAX(longest, strlen(axis->choices[i].text));
    double room = (chart->width - LEFT - RIGHT) / (double)axis->choice_count;
    size_t stride = (size_t)ceil((double)(longest + 1) * CHARACTER_WIDTH / room);
    /* Labels that are too wide for one row take turns in two. */
    for (size_t place = 0, turn = 0; place < axis->choice_count;
         place += (stride + 1) / 2, turn++) {
        uint16_t choice = traits->order[place];
        add_label(chart, column_of(traits, axis->choice_count, choice), stride > 1 && turn % 2,
                  axis->choices[choice].text);
    }
}

static void add_best_of_each(const plot *chart, size_t axis, const gp_axis_traits *traits)
{
    const gp_tuning *tuning = chart->tuning;
    size_t count = tuning->bench->space.axes[axis].choice_count;
    double half_width = fmax(fmin(0.4 / (double)count, 0.06), 0.003);
    bool *is_done = calloc(count, sizeof *is_done);
    chart->out->failed |= !is_done;
    for (size_t i = 0; is_done && i < tuning->ranked_count; i++) {
        uint16_t choice = tuning->ranking[i]->point.choice[axis];
        double column = column_of(traits, count, choice);
        if (!is_done[choice])
            gp_buffer_printf(chart->out, "<path class='best' d='M%.1f %.1fH%.1f'/>\n",
                             x_of(chart, column - half_width),
                             y_of(chart, shown_median(tuning, tuning->ranking[i])),
                             x_of(chart, column + half_width));
        is_done[choice] = true;
    }
    free(is_done);
}

void gp_chart_effect(gp_buffer *out, const gp_tuning *tuning, size_t axis,
                     const gp_axis_traits *traits)
{
    const gp_axis *values = &tuning->bench->space.axes[axis];
    size_t count = values->choice_count;
    plot chart = begin_plot(out, tuning, 310, 220);
    add_value_labels(&chart, values, traits);
    gp_random random = {axis};
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const gp_tune_trial *trial = &tuning->trials[i];
        double spread = (gp_random_unit(&random) - 0.5) * fmin(0.5 / (double)count, 0.1);
        if (is_drawn(tuning, i))
            add_mark(&chart, trial, column_of(traits, count, trial->point.choice[axis]) + spread,
                     false);
    }
    add_best_of_each(&chart, axis, traits);
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    add_mark(&chart, winner, column_of(traits, count, winner->point.choice[axis]), true);
    gp_buffer_add_text(out, "</svg>\n");
}

static double interval_x(const scale *range, double value)
{
    return 6 + place_on(range, value) * (INTERVAL_WIDTH - 12);
}

/* The band behind each interval is the winner's, so that a tie shows as an overlap. */
void gp_chart_interval(gp_buffer *out, const gp_tuning *tuning, size_t place, size_t count)
{
    bool is_score = tuning->bench->is_score;
    scale range = {INFINITY, -INFINITY, false};
    for (size_t i = 0; i < count; i++) {
        gp_estimate other = gp_cost_as_shown(&tuning->ranking[i]->cost, is_score);
        range.low = fmin(range.low, other.low);
        range.high = fmax(range.high, other.high);
    }
    range.is_logarithmic = range.low > 0;
    gp_estimate best = gp_cost_as_shown(&gp_tuning_winner(tuning)->cost, is_score);
    gp_estimate cost = gp_cost_as_shown(&tuning->ranking[place]->cost, is_score);
    gp_buffer_printf(out,
                     "<svg role='img' width='%d' height='22'>"
                     "<path class='band' d='M%.1f 0H%.1fV22H%.1fz'/>"
                     "<path class='best' d='M%.1f 11H%.1f'/>"
                     "<circle class='%s' cx='%.1f' cy='11' r='4'/></svg>",
                     INTERVAL_WIDTH, interval_x(&range, best.low), interval_x(&range, best.high),
                     interval_x(&range, best.low), interval_x(&range, cost.low),
                     interval_x(&range, cost.high), place == 0 ? "winner" : "median",
                     interval_x(&range, cost.median));
}
