// statistics.h: Student's t, and estimates of variances with their degrees of freedom.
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

// Smyth's empirical Bayes: what a set of variances have in common, worth as many degrees of freedom
// as their likeness warrants. There are at least two, all above 0.
struct variance variance_prior(const struct variance *all, size_t count);
// The two as one estimate of the same variance.
struct variance variance_pool(struct variance a, struct variance b);
