// statistics.h: tests of significance, and estimates of variances with their degrees of freedom.
#pragma once

#include "base/base.h"

// An estimate of a variance, and its degrees of freedom, which need not be whole.
struct variance {
    double value, freedom;
};

// These take at least one value. The variance of just one is 0, with no freedom.
double mean_of(const double *values, size_t count);
struct variance variance_of(const double *values, size_t count);
// With Satterthwaite's degrees of freedom, or none if one of them has none. They are independent,
// and one of them is above 0.
struct variance variance_sum(struct variance a, struct variance b);

// The chance that Student's t is further from 0 than `t`, on either side.
double student_p(double t, double freedom);
// The t, above 0, for which that chance is `p`.
double student_t(double p, double freedom);

// Reorders the values, of which there is at least one.
double median_of(double *values, size_t count);

// Fisher's exact test, on one side: the log of the chance that the first group has as many hits as
// it has, or more, if both groups are alike. Its share of hits is the larger.
double fisher_log_p(uint64_t hits, uint64_t count, uint64_t other_hits, uint64_t other_count);

struct rank_test {
    double larger; // the chance that a value of the first group is above one of the second
    double log_p;  // on both sides, by the normal approximation
};

// Mann and Whitney's. It sorts the two groups, neither of which is empty.
struct rank_test rank_test(double *values, size_t count, double *others, size_t other_count);

// Smyth's empirical Bayes: what a set of variances have in common, worth as many degrees of freedom
// as their likeness warrants. There are at least two, all above 0.
struct variance variance_prior(const struct variance *all, size_t count);
// The two as one estimate of the same variance.
struct variance variance_pool(struct variance a, struct variance b);
