// IRAF's zscale, with the parameters that astropy's ZScaleInterval has by default.
#include "stats/stats.h"

enum { ROUNDS = 5, LEAST_KEPT = 5 };
static const double CONTRAST = 0.25, REJECT_SIGMAS = 2.5;

typedef struct fit {
    const double *values;
    int count, kept;
    bool rejected[GN_ZSCALE_SAMPLES];
    double slope;
} fit;

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Fits a line to the values that are kept, over their ranks. Returns their deviation from it.
static double fit_line(fit *f, double *residuals)
{
    double mean_rank = 0, mean = 0, spread = 0, covariance = 0, squares = 0;
    for (int i = 0; i < f->count; i++) {
        mean_rank += f->rejected[i] ? 0 : (double)i / f->kept;
        mean += f->rejected[i] ? 0 : f->values[i] / f->kept;
    }
    for (int i = 0; i < f->count; i++) {
        spread += f->rejected[i] ? 0 : (i - mean_rank) * (i - mean_rank);
        covariance += f->rejected[i] ? 0 : (i - mean_rank) * (f->values[i] - mean);
    }
    f->slope = covariance / spread;
    for (int i = 0; i < f->count; i++) {
        residuals[i] = f->values[i] - mean - f->slope * (i - mean_rank);
        squares += f->rejected[i] ? 0 : residuals[i] * residuals[i];
    }
    return sqrt(squares / f->kept);
}

// Each rejected value takes its neighbours along, a hundredth of all.
static void reject_outliers(fit *f)
{
    double residuals[GN_ZSCALE_SAMPLES];
    const double threshold = REJECT_SIGMAS * fit_line(f, residuals);
    const int width = MAX(f->count / 100, 1);
    bool grown[GN_ZSCALE_SAMPLES] = {0};
    for (int i = 0; i < f->count; i++)
        if (f->rejected[i] || fabs(residuals[i]) > threshold)
            for (int k = MAX(i - (width - 1) / 2, 0); k <= MIN(i + width / 2, f->count - 1); k++)
                grown[k] = true;
    f->kept = 0;
    for (int i = 0; i < f->count; i++)
        f->kept += !(f->rejected[i] = grown[i]);
}

gn_interval gn_zscale(double *samples, size_t count)
{
    const int n = (int)MIN(count, GN_ZSCALE_SAMPLES), least_kept = MAX(n / 2, LEAST_KEPT);
    if (!n)
        return (gn_interval){0, 0};
    qsort(samples, n, sizeof *samples, compare);
    const gn_interval range = {samples[0], samples[n - 1]};
    fit f = {.values = samples, .count = n, .kept = n};
    for (int round = 0, before = n + 1; round < ROUNDS && f.kept < before && f.kept >= least_kept;
         round++) {
        before = f.kept;
        reject_outliers(&f);
    }
    if (f.kept < least_kept)
        return range;
    const int centre = (n - 1) / 2;
    const double median = samples[centre] / 2 + samples[n / 2] / 2, slope = f.slope / CONTRAST;
    return (gn_interval){fmax(range.low, median - (centre - 1) * slope),
                         fmin(range.high, median + (n - centre) * slope)};
}
