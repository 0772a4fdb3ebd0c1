/* Drawing costs as inline SVG, and writing text into HTML. */
#ifndef GP_TUNE_CHART_H
#define GP_TUNE_CHART_H

#include "tune/traits.h"
#include "tune/tuning.h"

/* Adds text so that it stays text, in an element or a quoted attribute. */
void gp_html_add_text(gp_buffer *out, const char *text);

void gp_html_add_point(gp_buffer *out, const gp_space *space, const gp_point *point);

/* Each adds one <svg>, for a tuning that has a winner. The page's style sheet colours them. */

/* Every trial in its turn, and the best so far. */
void gp_chart_convergence(gp_buffer *out, const gp_tuning *tuning);

/* The costs that each value of one parameter had, and its best. */
void gp_chart_effect(gp_buffer *out, const gp_tuning *tuning, size_t axis,
                     const gp_axis_traits *traits);

/* The interval of the trial in this place, on a scale that the first `count` places share. */
void gp_chart_interval(gp_buffer *out, const gp_tuning *tuning, size_t place, size_t count);

#endif
