// The tests of significance, against textbook examples.
#include "base/statistics.h"

#include <math.h>

#include "check.h"

static bool is_near(double got, double wanted, double tolerance) {
    return fabs(got - wanted) <= tolerance;
}

// Fisher's lady tasting tea: there are 70 ways to pick four cups of eight.
static void test_fisher(void) {
    CHECK(is_near(exp(fisher_log_p(4, 4, 0, 4)), 1.0 / 70, 1e-12));
    CHECK(is_near(exp(fisher_log_p(3, 4, 1, 4)), 17.0 / 70, 1e-12));
    CHECK(fisher_log_p(50000, 50000, 0, 950000) < -190000);
}

// Hollander and Wolfe's placentas, for which U is 35 of 50 pairs, and its variance 200/3.
static void test_ranks(void) {
    double term[] = {0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46};
    double early[] = {1.15, 0.88, 0.90, 0.74, 1.21};
    struct rank_test test = rank_test(term, COUNT_OF(term), early, COUNT_OF(early));
    CHECK(is_near(test.larger, 0.7, 1e-12));
    CHECK(is_near(exp(test.log_p), 0.2207, 1e-4));

    double same[] = {1, 1, 1}, too[] = {1, 1};
    test = rank_test(same, COUNT_OF(same), too, COUNT_OF(too));
    CHECK(test.larger == 0.5 && test.log_p == 0);
}

int main(void) {
    test_fisher();
    test_ranks();
}
