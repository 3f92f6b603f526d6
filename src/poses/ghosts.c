// The pattern alone cannot tell which of its depths is true, but walls stand on floors. Seen along
// the baseline, the surfaces without twins have a convex hull, and the true depth lies on it.
#include "poses/ghosts.h"

#include <glib.h>

#include "base/sort.h"
#include "poses/keypoints.h"

enum {
    SECTORS = 32,  // Around the baseline.
    SAMPLES = 128, // Of each.
    MIN_SAMPLES = 4,
    MAX_GHOSTS = 3, // Behind one surface.
};

#define TWIN_DISTANCE (0.25 * GN_DESCRIPTOR_LENGTH)
#define TWINNED_SHARE 0.15f // Of a sector's features, that make it one of a pattern.
#define MIN_DISPARITY 0.01f

// The disparities of the best pairings, and of the next nearer twins of those that have one.
typedef struct sector {
    float best[SAMPLES], nearer[SAMPLES];
    int count, twinned;
    float disparity; // The median of the best, or 0 if they are too few.
    float factor;    // By which the nearer twins have more, or 0 without a pattern.
    bool guessed;    // The factor is a neighbour's.
    float least;     // Pairings of less disparity are ghosts.
} sector;

static int sector_of(const gn_pairing *p)
{
    return CLAMP((int)((p->azimuth / (2 * (float)M_PI) + 0.5f) * SECTORS), 0, SECTORS - 1);
}

// Takes the pairings of one feature.
static void sample(sector *s, const gn_pairing *first, const gn_pairing *end)
{
    const gn_pairing *best = NULL;
    for (const gn_pairing *p = first; p < end; p++)
        if (p->disparity >= s->least && (!best || p->distance < best->distance))
            best = p;
    if (!best || best->distance > TWIN_DISTANCE * TWIN_DISTANCE || s->count == SAMPLES)
        return;
    const float disparity = s->best[s->count++] = MAX(best->disparity, MIN_DISPARITY);
    float nearer = INFINITY;
    for (const gn_pairing *p = first; p < end; p++)
        if (p->distance < TWIN_DISTANCE * TWIN_DISTANCE && p->disparity > 1.4f * disparity + 0.1f)
            nearer = MIN(nearer, p->disparity);
    if (isfinite(nearer))
        s->nearer[s->twinned++] = nearer;
}

static void summarise(sector *s)
{
    s->disparity = s->count >= MIN_SAMPLES ? gn_median(s->best, s->count) : 0;
    const bool is_twinned = s->twinned >= 3 && (float)s->twinned >= TWINNED_SHARE * (float)s->count;
    s->factor = s->disparity && is_twinned ? gn_median(s->nearer, s->twinned) / s->disparity : 0;
}

// Twins are missed where a pattern is seen aslant. A ghost ends with a leap to a nearer surface.
static void spread_pattern(sector *sectors, int from, int step)
{
    const sector *last = &sectors[from];
    for (int i = 1; i <= SECTORS / 4; i++) {
        sector *s = &sectors[(from + i * step + SECTORS) % SECTORS];
        if (s->factor || s->disparity > MIN(2, powf(last->factor, 0.4f)) * last->disparity)
            return;
        if (s->disparity) {
            s->factor = last->factor;
            s->guessed = true;
            last = s;
        }
    }
}

static bool is_plain(const sector *s, bool guessed_too)
{
    return s->disparity && (!s->factor || (guessed_too && s->guessed));
}

// The disparity at which a sector leaves the hull, or infinity. Along a straight line, disparity is
// a sinusoid of the azimuth.
static float hull_at(const sector *sectors, int index, bool guessed_too)
{
    const float angle = 2 * (float)M_PI / SECTORS;
    float least = INFINITY;
    for (int left = 1; left < SECTORS / 2; left++)
        for (int right = 1; left + right < SECTORS / 2; right++) {
            const sector *a = &sectors[(index - left + SECTORS) % SECTORS],
                         *b = &sectors[(index + right) % SECTORS];
            if (is_plain(a, guessed_too) && is_plain(b, guessed_too))
                least = MIN(least, (a->disparity * sinf((float)right * angle) +
                                    b->disparity * sinf((float)left * angle)) /
                                       sinf((float)(left + right) * angle));
        }
    return isfinite(least) || guessed_too ? least : hull_at(sectors, index, true);
}

// Returns whether any sector's best pairings were ghosts.
static bool raise_limits(sector *sectors, const gn_pairing *pairings, int count)
{
    for (sector *s = sectors; s < sectors + SECTORS; s++)
        s->count = s->twinned = s->guessed = 0;
    for (const gn_pairing *first = pairings, *end = first; first < pairings + count; first = end) {
        while (end < pairings + count && end->a == first->a)
            end++;
        sample(&sectors[sector_of(first)], first, end);
    }
    bool strong[SECTORS];
    for (int i = 0; i < SECTORS; i++) {
        summarise(&sectors[i]);
        strong[i] = sectors[i].factor > 1.9f && sectors[i].twinned >= 8;
    }
    for (int i = 0; i < 2 * SECTORS; i++)
        if (strong[i / 2])
            spread_pattern(sectors, i / 2, i % 2 ? 1 : -1);
    bool raised = false;
    for (int i = 0; i < SECTORS; i++) {
        sector *s = &sectors[i];
        const float between = s->disparity * sqrtf(s->factor);
        const float hull = s->factor ? hull_at(sectors, i, false) : INFINITY;
        if (isfinite(hull) && hull > 1.1f * between) {
            s->least = between;
            raised = true;
        }
    }
    return raised;
}

int gn_set_ghosts_aside(gn_pairing *pairings, int count)
{
    g_autofree sector *sectors = g_new(sector, SECTORS);
    for (int i = 0; i < SECTORS; i++)
        sectors[i].least = -INFINITY;
    for (int i = 0; i < MAX_GHOSTS && raise_limits(sectors, pairings, count); i++) {
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const gn_pairing p = pairings[i];
        if (p.disparity >= sectors[sector_of(&p)].least) {
            pairings[i] = pairings[kept];
            pairings[kept++] = p;
        }
    }
    return kept;
}
