#include "base/statistics.h"

#include <float.h>
#include <math.h>

enum { MAX_TERMS = 1000, BISECTIONS = 40 };
static const double PRECISION = 1e-13, LARGEST_LOG_T = 40;

double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

struct variance variance_of(const double *values, size_t count) {
    double mean = mean_of(values, count), squares = 0, freedom = (double)count - 1;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (struct variance){squares / fmax(freedom, 1), freedom};
}

struct variance variance_sum(struct variance a, struct variance b) {
    double sum = a.value + b.value, share = a.value / sum;
    if (!a.freedom || !b.freedom)
        return (struct variance){sum};
    return (struct variance){
        sum, 1 / (share * share / a.freedom + (1 - share) * (1 - share) / b.freedom)};
}

struct variance variance_pool(struct variance a, struct variance b) {
    double freedom = a.freedom + b.freedom;
    double squares = a.value * a.freedom + b.value * b.freedom;
    return (struct variance){freedom ? squares / freedom : 0, freedom};
}

static double away_from_zero(double x) {
    return fabs(x) < DBL_MIN ? DBL_MIN : x;
}

// The regularized incomplete beta function, as its continued fraction by Lentz's method. That is
// quick while x is below about a / (a + b). `rest` is 1 - x, without the rounding.
static double incomplete_beta(double a, double b, double x, double rest) {
    double fraction = 1, c = 1, d = 0;
    for (int term = 1; term <= MAX_TERMS; term++) {
        int m = term / 2;
        double numerator =
            (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + term - 1) * (a + term));
        d = 1 / away_from_zero(1 + numerator * d);
        c = away_from_zero(1 + numerator / c);
        fraction *= c * d;
        if (fabs(c * d - 1) < PRECISION)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest)) / a / fraction;
}

double student_p(double t, double freedom) {
    double a = freedom / 2, b = 0.5;
    double x = freedom / (freedom + t * t), rest = t * t / (freedom + t * t);
    return x < (a + 1) / (a + b + 2) ? incomplete_beta(a, b, x, rest)
                                     : 1 - incomplete_beta(b, a, rest, x);
}

double student_t(double p, double freedom) {
    double low = -LARGEST_LOG_T, high = LARGEST_LOG_T;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(student_p(exp(middle), freedom) > p ? &low : &high) = middle;
    }
    return exp((low + high) / 2);
}

static int ascending(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double log_choose(double n, double k) {
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

// The terms of the hypergeometric tail, as multiples of the first. They only fall from there.
double fisher_log_p(uint64_t hits, uint64_t count, uint64_t other_hits, uint64_t other_count) {
    double a = (double)hits, b = (double)(count - hits);
    double c = (double)other_hits, d = (double)(other_count - other_hits);
    double first = log_choose(a + b, a) + log_choose(c + d, c) - log_choose(a + b + c + d, a + c);
    double sum = 0;
    for (double term = 1; term > sum * PRECISION; a++, b--, c--, d++) {
        sum += term;
        term *= b * c / ((a + 1) * (d + 1));
    }
    return first + log(sum);
}

// The chance that a normal deviate is further from 0. Far out, erfc underflows.
static double normal_log_p(double z) {
    double p = erfc(fabs(z) / M_SQRT2);
    return p > DBL_MIN ? log(p) : -z * z / 2 - log(fabs(z) * sqrt(M_PI_2));
}

struct rank_test rank_test(double *values, size_t count, double *others, size_t other_count) {
    qsort(values, count, sizeof *values, ascending);
    qsort(others, other_count, sizeof *others, ascending);
    double wins = 0, ties = 0;
    for (size_t i = 0, j = 0; i < count || j < other_count;) {
        double value =
            fmin(i < count ? values[i] : INFINITY, j < other_count ? others[j] : INFINITY);
        double below = (double)j, own = 0, theirs = 0;
        for (; i < count && values[i] == value; i++)
            own++;
        for (; j < other_count && others[j] == value; j++)
            theirs++;
        wins += own * (below + theirs / 2);
        ties += pow(own + theirs, 3) - (own + theirs);
    }
    double pairs = (double)count * (double)other_count, n = (double)(count + other_count);
    double variance = pairs / 12 * (n + 1 - ties / (n * (n - 1)));
    return (struct rank_test){wins / pairs,
                              variance > 0 ? normal_log_p((wins - pairs / 2) / sqrt(variance)) : 0};
}

// The mean and the variance of the log of an estimate of a variance that is 1. These are the first
// terms of the series for the digamma and trigamma functions.
static double log_bias(double freedom) {
    return -1 / freedom - 1 / (3 * freedom * freedom);
}

static double log_variance(double freedom) {
    return 2 / freedom * (1 + 1 / freedom + 2 / (3 * freedom * freedom));
}

static double unbiased_log(struct variance estimate) {
    return log(estimate.value) - log_bias(estimate.freedom);
}

struct variance variance_prior(const struct variance *all, size_t count) {
    double mean = 0, excess = 0; // of the logs' variance, over what chance gives
    for (size_t i = 0; i < count; i++)
        mean += unbiased_log(all[i]) / (double)count;
    for (size_t i = 0; i < count; i++)
        excess += pow(unbiased_log(all[i]) - mean, 2) / (double)(count - 1) -
                  log_variance(all[i].freedom) / (double)count;
    // Near enough the inverse of log_variance.
    double freedom = excess > 0 ? 1 + 2 / excess : INFINITY;
    return (struct variance){exp(mean + log_bias(freedom)), freedom};
}
