// The distance between a shader and a picture, as the fit needs it.
#pragma once

#include <gnomon/shader_analysis.h>

// The Gauss-Newton model of the loss, for some of the parameters. With J the pixels' slopes and r
// their residuals, both matrices are means over the samples.
typedef struct gn_linear_model {
    const uint32_t *chosen;
    size_t count;
    float edges;     // See gn_shader_loss_at().
    bool edges_only; // Leaves out the slopes of all that is smooth.
    double *matrix;  // The lower triangle of J'J, by rows, and then J'r.
} gn_linear_model;

static inline size_t gn_triangle(size_t row, size_t column)
{
    return row * (row + 1) / 2 + column;
}

bool gn_loss_linearise(gn_shader_loss *loss, const float *values, const gn_linear_model *model,
                       gn_error *err);

bool gn_loss_has_edges(const gn_shader_loss *loss);

// The loss of a picture that differs from the target only by rounding.
double gn_loss_floor(const gn_shader_loss *loss);
