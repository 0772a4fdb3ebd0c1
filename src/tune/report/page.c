#include "tune/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tune/search/model.h"

/* A chart is one inline <svg>, for a tuning that has a winner. The style sheet colours it. */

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

static void add_html_text(gp_buffer *out, const char *text)
{
    gp_text_add_xml(out, text, strlen(text));
}

static void add_html_point(gp_buffer *out, const gp_space *space, const gp_point *point)
{
    gp_buffer text = {0};
    gp_point_describe(space, point, &text);
    add_html_text(out, gp_buffer_text(&text));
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
    add_html_text(chart->out, text);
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
        add_html_point(chart->out, &tuning->bench->space, &trial->point);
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

/* Every trial in its turn, and the best so far. */
static void chart_convergence(gp_buffer *out, const gp_tuning *tuning)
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

/* The costs that each value of one parameter had, and its best. */
static void chart_effect(gp_buffer *out, const gp_tuning *tuning, size_t axis,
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

/*
 * The interval of the trial in this place, on a scale that the first `count` places share. The band
 * behind it is the winner's, so that a tie shows as an overlap.
 */
static void chart_interval(gp_buffer *out, const gp_tuning *tuning, size_t place, size_t count)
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

enum {
    FAILURES_PER_KIND = 100,
};

static const char STYLE[] =
    ":root{color-scheme:light dark;--ink:#1d232b;--faint:#5c6773;--line:#dde2e8;--paper:#fff;"
    "--blue:#1f66c1;--gold:#d97a00;--red:#c4312b}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ed;--faint:#9aa5b1;--line:#343c46;"
    "--paper:#15191e;--blue:#6aa9f4;--gold:#ffb13d;--red:#ff7d75}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:960px;margin:32px auto;padding:0 16px;overflow-wrap:break-word}\n"
    "h1{margin:0;font-size:26px}h2{margin:36px 0 0;font-size:19px}h3{margin:0;font-size:15px}\n"
    "p{margin:4px 0 12px;color:var(--faint)}code{font:14px ui-monospace,monospace}\n"
    ".result{border-left:4px solid var(--gold);padding:4px 14px;margin:18px 0;color:var(--ink)}\n"
    ".result code{font-size:16px;font-weight:600}\n"
    ".wide{overflow-x:auto}table{border-collapse:collapse;width:100%}\n"
    "th,td{padding:0 8px;height:28px;text-align:left;border-bottom:1px solid var(--line)}\n"
    "th{font-size:13px;color:var(--faint)}td svg{display:block}\n"
    ".number{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    ".near{background:#2a9d4a33}.far{background:#d97a0026}\n"
    ".kind{color:var(--red);white-space:nowrap}\n"
    ".effects{display:grid;grid-template-columns:repeat(auto-fill,minmax(280px,1fr));gap:12px}\n"
    ".plot{width:100%}text{font-size:12px;fill:var(--faint);text-anchor:middle}\n"
    ".end{text-anchor:end}.grid{stroke:var(--line)}.dot{fill:var(--faint);opacity:.4}\n"
    ".best{stroke:var(--blue);stroke-width:2.5;fill:none}.median{fill:var(--blue)}\n"
    ".winner{fill:var(--gold)}.band{fill:var(--gold);opacity:.18}.failure{stroke:var(--red)}\n";

/* Adds markup, then text, then markup. */
static void add_between(gp_buffer *out, const char *before, const char *text, const char *after)
{
    gp_buffer_add_text(out, before);
    add_html_text(out, text);
    gp_buffer_add_text(out, after);
}

static void begin_page(const char *function, gp_buffer *out)
{
    gp_buffer_add_text(out,
                       "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
                       "<meta name='viewport' content='width=device-width,initial-scale=1'>\n");
    add_between(out, "<title>", function, ": gpuprobe autotune</title>\n");
    gp_buffer_printf(out, "<style>\n%s</style>\n", STYLE);
    add_between(out, "<h1>", function, "</h1>\n<p>");
}

static void add_heading(const gp_tuning *tuning, gp_buffer *out)
{
    const gp_bench *bench = tuning->bench;
    begin_page(bench->function, out);
    if (bench->device)
        add_between(out, "", bench->device, " &middot; ");
    if (bench->fingerprint.driver && *bench->fingerprint.driver)
        add_between(out, "", bench->fingerprint.driver, " &middot; ");
    for (size_t i = 0; i < bench->space.size_count; i++) {
        add_html_text(out, bench->space.sizes[i].name);
        gp_buffer_printf(out, " = %" PRId64 " &middot; ", bench->space.sizes[i].value);
    }
    gp_buffer_printf(out, "%zu configurations tried", tuning->measured + tuning->reused);
    if (tuning->allowed != SIZE_MAX)
        gp_buffer_printf(out, " of %zu allowed", tuning->allowed);
    gp_buffer_add_text(out, "</p>\n");
}

static void add_result(const gp_tuning *tuning, gp_buffer *out)
{
    const gp_tune_trial *winner = gp_tuning_winner(tuning);
    gp_buffer_add_text(out, "<p class='result'>");
    if (!winner) {
        add_between(out, "", tuning->fatal ? tuning->fatal : "No configuration is correct.",
                    "</p>\n");
        return;
    }
    const char *remark = gp_describe_winner(tuning);
    out->failed |= !remark;
    gp_buffer_add_text(out, "<code>");
    add_html_point(out, &tuning->bench->space, &winner->point);
    add_between(out, "</code><br>", remark ?: "", "</p>\n");
}

static void add_ranked_row(const gp_tuning *tuning, size_t place, size_t count, gp_buffer *out)
{
    const gp_tune_trial *trial = tuning->ranking[place];
    bool is_score = tuning->bench->is_score;
    gp_estimate cost = gp_cost_as_shown(&trial->cost, is_score);
    gp_buffer_printf(out, "<tr><td class='number'>%zu<td><code>", place + 1);
    add_html_point(out, &tuning->bench->space, &trial->point);
    gp_buffer_printf(out, "</code><td class='number'>%s<td class='number'>%s to %s<td>",
                     gp_cost_format(cost.median, is_score).text,
                     gp_cost_format(cost.low, is_score).text,
                     gp_cost_format(cost.high, is_score).text);
    chart_interval(out, tuning, place, count);
    gp_buffer_printf(out, "<td>%s\n", gp_tuning_remark(tuning, trial));
}

static void add_finalists(const gp_tuning *tuning, gp_buffer *out)
{
    size_t count = gp_count_shown_places(tuning);
    /* The result has the gain over the baseline, which would squeeze the others' scale. */
    if (count > 1 && tuning->ranking[count - 1] == tuning->baseline && !tuning->baseline->is_tied)
        count--;
    gp_buffer_add_text(
        out, gp_tuning_winner(tuning)->rounds > 0
                 ? "<h2>Finalists</h2>\n<p>Measured again, taking turns. Each bar is "
                   "the 95% interval of the median, and the band is the winner's.</p>\n"
                 : "<h2>The best configurations</h2>\n<p>As the search found them.</p>\n");
    gp_buffer_add_text(out, "<div class='wide'><table>\n<tr><th class='number'>#<th>Configuration"
                            "<th class='number'>Median<th class='number'>Interval<th><th>\n");
    for (size_t place = 0; place < count; place++)
        add_ranked_row(tuning, place, count, out);
    gp_buffer_add_text(out, "</table></div>\n");
}

static void add_effects(const gp_tuning *tuning, gp_buffer *out)
{
    const gp_space *space = &tuning->bench->space;
    const gp_axis_traits *traits = gp_traits_create(space->arena, space);
    out->failed |= !traits;
    gp_buffer_add_text(out, "<h2>Each parameter's effect</h2>\n<p>The same trials by the value of "
                            "one parameter; the bar is the best that a value reached. A search "
                            "returns to good values, so those have more dots.</p>\n"
                            "<div class='effects'>\n");
    for (size_t i = 0; traits && i < space->axis_count; i++) {
        if (space->axes[i].choice_count == 1)
            continue;
        add_between(out, "<div><h3>", space->axes[i].name, "</h3>\n");
        chart_effect(out, tuning, i, &traits[i]);
        gp_buffer_add_text(out, "</div>\n");
    }
    gp_buffer_add_text(out, "</div>\n");
}

static void add_failures_of_kind(const gp_tuning *tuning, gp_tune_status status, gp_buffer *out)
{
    const char *name = gp_tune_status_name(status);
    size_t count = 0;
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const gp_tune_trial *trial = &tuning->trials[i];
        if (trial->status != status || ++count > FAILURES_PER_KIND)
            continue;
        gp_buffer_printf(out, "<tr><td class='kind'>%s<td><code>", name);
        add_html_point(out, &tuning->bench->space, &trial->point);
        add_between(out, "</code><td>", trial->message, "\n");
    }
    if (count > FAILURES_PER_KIND)
        gp_buffer_printf(out, "<tr><td class='kind'>%s<td colspan='2'>and %zu more\n", name,
                         count - FAILURES_PER_KIND);
}

static void add_failures(const gp_tuning *tuning, gp_buffer *out)
{
    gp_buffer_add_text(out, "<h2>Failures</h2>\n");
    if (gp_tuning_count_status(tuning, GP_TUNE_OK) == tuning->trial_count) {
        gp_buffer_add_text(out, "<p>None.</p>\n");
        return;
    }
    gp_buffer_add_text(out, "<div class='wide'><table>\n<tr><th>Kind<th>Configuration<th>Reason\n");
    for (gp_tune_status status = GP_TUNE_OK + 1; status < GP_TUNE_STATUS_COUNT; status++)
        add_failures_of_kind(tuning, status, out);
    gp_buffer_add_text(out, "</table></div>\n");
}

void gp_page_format(const gp_tuning *tuning, gp_buffer *out)
{
    add_heading(tuning, out);
    add_result(tuning, out);
    if (gp_tuning_winner(tuning)) {
        add_finalists(tuning, out);
        gp_buffer_add_text(out,
                           "<h2>Convergence</h2>\n<p>Each dot is one configuration, the line "
                           "is the best so far, and crosses along the top are failures.</p>\n");
        chart_convergence(out, tuning);
        add_effects(tuning, out);
    }
    add_failures(tuning, out);
    gp_buffer_add_text(out, "</html>\n");
}

static void add_best_for_all(const gp_shape_table *table, size_t best, gp_buffer *out)
{
    if (best == SIZE_MAX) {
        gp_buffer_add_text(out, "<p class='result'>None of the configurations that were compared "
                                "is right and allowed at every shape.</p>\n");
        return;
    }
    const gp_shape_row *worst = gp_worst_shape(table, best);
    add_between(out, "<p class='result'><code>", table->configs[best], "</code><br>");
    gp_buffer_printf(out, "The best single configuration: its worst slowdown is %s",
                     gp_slowdown_format(worst->cells[best].slowdown).text);
    add_between(out, ", at ", worst->label, ".</p>\n");
}

static void add_covers(gp_arena *arena, const gp_shape_table *table, gp_buffer *out)
{
    static const int losses[] = {0, 5, 10, 25, 50};
    gp_buffer_add_text(out,
                       "<h2>How many kernels to ship</h2>\n<p>The fewest configurations that keep "
                       "every shape within a loss, as <code>gpuprobe cache export --loss</code> "
                       "picks them.</p>\n<table>\n<tr><th>Loss<th class='number'>Configurations"
                       "<th class='number'>Worst slowdown\n");
    gp_slowdowns known = gp_shape_table_slowdowns(arena, table);
    for (size_t i = 0; i < GP_COUNT(losses) && !out->failed; i++) {
        gp_cover cover;
        out->failed |= !gp_find_cover(arena, known, 1 + losses[i] / 100.0, &cover);
        gp_buffer_printf(out, "<tr><td>%d%%<td class='number'>%zu<td class='number'>%s\n",
                         losses[i], cover.count, gp_slowdown_format(cover.worst).text);
    }
    gp_buffer_add_text(out, "</table>\n");
}

static void add_shapes(const gp_shape_table *table, size_t best, gp_buffer *out)
{
    gp_buffer_add_text(
        out, "<h2>Each shape</h2>\n<div class='wide'><table>\n<tr><th class='number'>#<th>Shape"
             "<th>Its own best<th class='number'>Median<th class='number'>One for all<th>\n");
    for (size_t i = 0; i < table->shape_count; i++) {
        const gp_shape_row *shape = &table->shapes[i];
        gp_buffer_printf(out, "<tr><td class='number'>%zu", i + 1);
        add_between(out, "<td>", shape->label, "<td><code>");
        add_between(out, "", table->configs[shape->best], "</code>");
        gp_buffer_printf(out, "<td class='number'>%s<td class='number'>%s<td>%s\n",
                         gp_shape_best_cost(shape).text,
                         best == SIZE_MAX ? ""
                                          : gp_slowdown_format(shape->cells[best].slowdown).text,
                         shape->tuned->is_unsteady ? "unsteady" : "");
    }
    gp_buffer_add_text(out, "</table></div>\n");
}

static void add_slowdown(const gp_shape_cell *cell, gp_buffer *out)
{
    bool has_ratio = isfinite(cell->slowdown);
    gp_buffer_printf(out, "<td class='number %s' title='",
                     !has_ratio              ? "kind"
                     : cell->slowdown <= 1.1 ? "near"
                     : cell->slowdown > 1.5  ? "far"
                                             : "");
    add_between(out, "", cell->message, "'>");
    add_html_text(out, has_ratio ? gp_slowdown_format(cell->slowdown).text : cell->status);
    gp_buffer_add_text(out, has_ratio && *cell->message ? "?" : "");
}

typedef struct {
    size_t config;
    gp_shape_cell worst;
} ranked_config;

static int compare_configs(const void *left, const void *right)
{
    const ranked_config *a = left;
    const ranked_config *b = right;
    if (a->worst.slowdown != b->worst.slowdown)
        return a->worst.slowdown < b->worst.slowdown ? -1 : 1;
    return (a->config > b->config) - (a->config < b->config);
}

static void add_slowdowns(gp_arena *arena, const gp_shape_table *table, gp_buffer *out)
{
    gp_buffer_add_text(out,
                       "<h2>Slowdowns</h2>\n<p>Each configuration was checked at each shape, and "
                       "timed in turns with that shape's best. A question mark means that the "
                       "reference could not check it; point at a cell for the reason.</p>\n"
                       "<div class='wide'><table>\n<tr><th>Configuration<th class='number'>Worst");
    for (size_t i = 0; i < table->shape_count; i++) {
        add_between(out, "<th class='number' title='", table->shapes[i].label, "'>");
        gp_buffer_printf(out, "#%zu", i + 1);
    }
    ranked_config *rows = GP_NEW_ARRAY(arena, ranked_config, table->config_count);
    out->failed |= !rows;
    if (!rows)
        return;
    for (size_t i = 0; i < table->config_count; i++)
        rows[i] = (ranked_config){i, gp_worst_shape(table, i)->cells[i]};
    qsort(rows, table->config_count, sizeof *rows, compare_configs);
    for (const ranked_config *row = rows; row < rows + table->config_count; row++) {
        add_between(out, "\n<tr><td><code>", table->configs[row->config], "</code>");
        add_slowdown(&row->worst, out);
        for (size_t i = 0; i < table->shape_count; i++)
            add_slowdown(&table->shapes[i].cells[row->config], out);
    }
    gp_buffer_add_text(out, "\n</table></div>\n");
}

void gp_shapes_page_format(gp_arena *arena, const gp_shape_table *table, size_t left_out,
                           gp_buffer *out)
{
    size_t best = gp_best_for_all_shapes(table);
    begin_page(table->function, out);
    if (table->device)
        add_between(out, "", table->device, " &middot; ");
    gp_buffer_printf(out, "%zu configurations compared at %zu shapes", table->config_count,
                     table->shape_count);
    if (left_out > 0)
        gp_buffer_printf(out, ", without %zu that autotune has no winner for", left_out);
    gp_buffer_add_text(out, "</p>\n");
    add_best_for_all(table, best, out);
    add_shapes(table, best, out);
    add_covers(arena, table, out);
    add_slowdowns(arena, table, out);
    gp_buffer_add_text(out, "</html>\n");
}
