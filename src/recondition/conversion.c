/* Floats that do not fit the integer they are converted to. They become 0, as do NaNs. */
#include <math.h>

#include "recondition/guards.h"

/* The floats that fit once they are rounded towards zero, with bounds that `format` can hold. */
static gp_interval convertible(const gp_float_format *format, uint32_t width, bool is_signed)
{
    double limit = ldexp(1, (int)width - is_signed);
    gp_interval interval = {-1, limit, .low_is_open = true, .high_is_open = true};
    if (is_signed) {
        interval.low_is_open = format->digits >= width;
        interval.low = interval.low_is_open ? -limit - 1 : fmax(-limit, -format->greatest);
    }
    if (limit > format->greatest) {
        interval.high = format->greatest;
        interval.high_is_open = false;
    }
    return interval;
}

void gp_guard_conversion(gp_guard_pass *pass, gp_inst *inst)
{
    if ((inst->op != SpvOpConvertFToS && inst->op != SpvOpConvertFToU) ||
        !gp_type_is_int(pass->module, inst->type))
        return;
    /* A float type with an encoding, such as bfloat16, allows no comparisons. */
    uint32_t source = gp_type_scalar(pass->module, gp_type_of(pass->module, inst->operands[0]));
    if (gp_def(pass->module, source)->count > 1)
        return;
    const gp_float_format *format = gp_float_format_of(pass->module, inst->operands[0]);
    uint32_t width = gp_value_width(pass->module, inst->id);
    gp_guard_interval(pass, inst, convertible(format, width, inst->op == SpvOpConvertFToS), 0);
}
