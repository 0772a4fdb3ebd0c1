#include "testing.h"

#include <string.h>

#include "base/buffer.h"
#include "syntax/expression.h"

static const char *const names[] = {"n", "WG", "zero"};
static const int64_t values[] = {1000, 64, 0};

static bool evaluate(const char *text, int64_t *result)
{
    const gp_expression *expression =
        gp_expression_compile(test_arena, text, names, GP_COUNT(names), &test_error);
    return expression && gp_expression_evaluate(expression, values, result, &test_error);
}

static void assert_value(const char *text, int64_t expected)
{
    int64_t result = 0;
    assert_ok(evaluate(text, &result));
    if (result != expected)
        fail_msg("%s gave %lld", text, (long long)result);
}

static void assert_refused(const char *text, const char *words)
{
    int64_t result = 0;
    assert_fails_with(evaluate(text, &result), words);
}

#pragma GCC diagnostic ignored "-Wparentheses"
#define ASSERT_AS_IN_C(expression) assert_value(#expression, expression)

TEST(agrees_with_the_c_compiler)
{
    const int64_t n = values[0];
    const int64_t WG = values[1];
    ASSERT_AS_IN_C(1 + 2 * 3 - 4 / 2 % 3);
    ASSERT_AS_IN_C(n - WG - 1);
    ASSERT_AS_IN_C(-n / WG);
    ASSERT_AS_IN_C(-n % WG);
    ASSERT_AS_IN_C(-n >> 3);
    ASSERT_AS_IN_C(1 << 2 + 3);
    ASSERT_AS_IN_C(n | WG ^ 0x7f & ~WG);
    ASSERT_AS_IN_C(n > WG == WG <= n != n >= +WG);
    ASSERT_AS_IN_C(n < WG || !n || n && WG);
    ASSERT_AS_IN_C(n < WG ? 1 : WG < 10 ? 2 : 3 + (n ? 4 : 5));
}

TEST(has_three_functions)
{
    assert_value("ceil_div(n, WG)", 16);
    assert_value("ceil_div(128, WG)", 2);
    assert_value("ceil_div(-7, 2)", -3);
    assert_value("ceil_div(-7, -2)", 4);
    assert_value("min(n, WG, 70) + max (1, 2)", 66);
    assert_refused("ceil_div(1, 2, 3)", "expected ')'");
    assert_refused("pow(2, 3)", "unknown function 'pow'");
}

TEST(reads_numbers)
{
    assert_value("0x10 + 0b11 + 0o17 + 1_000 + 07 + true + false", 1042);
    assert_refused("010", "octal or decimal");
    assert_refused("1.5", "not a whole number");
    assert_refused("9223372036854775808", "overflows");
    assert_refused("99999999999999999999", "overflows");
}

TEST(refuses_what_c_leaves_undefined)
{
    assert_refused("n / zero", "divides by zero");
    assert_refused("0x7fffffffffffffff + 1", "overflows");
    assert_refused("(-0x7fffffffffffffff - 1) / -1", "overflows");
    assert_refused("-(-0x7fffffffffffffff - 1)", "overflows");
    assert_refused("1 << 63", "overflows");
    assert_refused("1 >> 64", "shifts");
}

TEST(refuses_a_caret_that_was_meant_as_a_power)
{
    static const char *const powers[] = {"2^20", "2 ^ WG", "3 * 10^6", "n^2", "4^10"};
    for (size_t i = 0; i < GP_COUNT(powers); i++)
        assert_refused(powers[i], "not a power");
    assert_value("0x2^0x14", 22);
    assert_value("WG^1", 65);
    assert_value("2 * WG ^ 3", 131);
}

TEST(skips_the_operand_that_it_does_not_need)
{
    assert_value("zero && n / zero", 0);
    assert_value("!zero || n / zero", 1);
    assert_value("zero ? n / zero : 5", 5);
}

TEST(explains_bad_syntax)
{
    assert_refused("", "expected a number or a name at the end");
    assert_refused("m + 1", "unknown name 'm'; the names are n, WG, zero");
    assert_refused("n WG", "expected an operator at 'WG'");
    assert_refused("32 <= WG <= 128", "do not chain");
    assert_refused("n and WG", "write &&");
}

TEST(limits_nesting)
{
    gp_buffer text = {0};
    for (int i = 0; i < 1000; i++)
        gp_buffer_add_text(&text, i % 2 ? "(" : "-");
    assert_refused(gp_buffer_finish(&text, test_arena), "nests too deeply");
}

TEST(lists_its_variables)
{
    const gp_expression *expression =
        gp_expression_compile(test_arena, "zero + n * zero", names, 3, &test_error);
    assert_int_equal(expression->variable_count, 2);
    assert_int_equal(expression->variables[0], 0);
    assert_int_equal(expression->variables[1], 2);
    assert_false(gp_expression_uses(expression, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(agrees_with_the_c_compiler),
        ARENA_TEST(has_three_functions),
        ARENA_TEST(reads_numbers),
        ARENA_TEST(refuses_what_c_leaves_undefined),
        ARENA_TEST(refuses_a_caret_that_was_meant_as_a_power),
        ARENA_TEST(skips_the_operand_that_it_does_not_need),
        ARENA_TEST(explains_bad_syntax),
        ARENA_TEST(limits_nesting),
        ARENA_TEST(lists_its_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
