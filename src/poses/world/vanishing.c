// Directions that the edges of all frames share. Pairs of edges propose them; the best is refined,
// takes its edges out, and the search repeats.
#include "poses/world/world.h"

enum { PROPOSALS = 400, MAX_VOTERS = 1500, REFINEMENTS = 8 };

#define REACH            3.0 // Deviations within which an edge counts for a direction.
#define MIN_SIGNIFICANCE 6.0 // Deviations by which its edges must outnumber chance.
#define MAX_UNCERTAINTY  (0.6 * GN_DEGREE)

typedef struct line {
    vec3 normal, middle;
    double noise, weight; // The deviation of its angle, and its vote.
} line;

// Nothing is built quite true, and a short edge's angle is uncertain too.
static line line_of(const gn_line_segment *s)
{
    return (line){.normal = s->normal,
                  .middle = s->middle,
                  .noise = hypot(0.2 * GN_DEGREE, 0.9 / (s->pixels * sqrt(s->pixels))),
                  .weight = sqrt(s->pixels)};
}

// The variance of normal . direction, if the line runs that way.
static double variance_of(const line *l, vec3 direction)
{
    const double along = dot(l->middle, direction);
    return l->noise * l->noise * (1.02 - along * along);
}

// From 1 for a line that points straight at the direction, to 0 out of reach.
static double agreement(const line *l, vec3 direction)
{
    const double off = dot(l->normal, direction);
    const double share = 1 - off * off / (REACH * REACH * variance_of(l, direction));
    return share > 0 ? share : 0;
}

static double support_of(const line *lines, size_t count, size_t step, vec3 direction)
{
    double sum = 0;
    for (size_t i = 0; i < count; i += step)
        sum += lines[i].weight * agreement(&lines[i], direction);
    return sum;
}

static vec3 propose(const line *lines, size_t count)
{
    vec3 best = {0, 1, 0};
    double most = 0;
    for (int i = 0; i < PROPOSALS; i++) {
        const vec3 meeting =
            cross(lines[pair_member(i, 0, count)].normal, lines[pair_member(i, 1, count)].normal);
        if (length(meeting) < 0.1)
            continue;
        const double support = support_of(lines, count, 1 + count / MAX_VOTERS, unit(meeting));
        best = support > most ? unit(meeting) : best;
        most = MAX(most, support);
    }
    return best;
}

// Tukey's biweight.
static gn_vanishing refine(const line *lines, size_t count, vec3 direction)
{
    mat3 information;
    for (int round = 0; round < REFINEMENTS; round++) {
        information = (mat3){0};
        for (const line *l = lines; l < lines + count; l++) {
            const double share = agreement(l, direction);
            if (share > 0)
                add_scaled_matrix(&information, outer(l->normal),
                                  share * share / variance_of(l, direction));
        }
        direction = least_direction(information, direction);
    }
    const vec3 u = perpendicular(direction), v = cross(direction, u);
    const double a = dot(u, times(&information, u)), b = dot(v, times(&information, v));
    const double least = (a + b) / 2 - hypot((a - b) / 2, dot(u, times(&information, v)));
    return (gn_vanishing){.direction = direction,
                          .support = support_of(lines, count, 1, direction),
                          .uncertainty = 1 / sqrt(MAX(least, 1e-9)),
                          .information = information};
}

// How far the agreement exceeds that of lines at random angles, in deviations.
static double significance_of(const line *lines, size_t count, vec3 direction)
{
    double found = 0, chance = 0;
    for (const line *l = lines; l < lines + count; l++) {
        found += agreement(l, direction);
        chance += 2.0 / 3 * REACH * l->noise / M_PI_2;
    }
    return (found - 2 * chance) / sqrt(chance + 1); // Twice, since no texture is quite random.
}

static size_t take_out(line *lines, size_t count, vec3 direction)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const double off = dot(lines[i].normal, direction);
        if (off * off > 4 * REACH * REACH * variance_of(&lines[i], direction))
            lines[left++] = lines[i];
    }
    return left;
}

int gn_vanishing_find(const GArray *segments, gn_vanishing found[GN_MAX_VANISHING])
{
    const size_t count = segments->len;
    if (count == 0)
        return 0;
    g_autofree line *lines = g_new(line, 2 * count);
    line *rest = lines + count;
    for (size_t i = 0; i < count; i++)
        lines[i] = rest[i] = line_of(&g_array_index(segments, gn_line_segment, i));
    int kept = 0;
    size_t left = count;
    for (int i = 0; i < GN_MAX_VANISHING && left > 2; i++) {
        const vec3 direction = refine(rest, left, propose(rest, left)).direction;
        if (significance_of(rest, left, direction) > MIN_SIGNIFICANCE) {
            found[kept] = refine(lines, count, direction);
            kept += found[kept].uncertainty < MAX_UNCERTAINTY;
        }
        left = take_out(rest, left, direction);
    }
    return kept;
}
