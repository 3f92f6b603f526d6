#include "plan.h"

#include "geometry.h"

enum { OPEN = -1 };

// An option that takes one of some words, which are drawn with these weights.
typedef struct choice {
    const char *name, *words, *help;
    size_t offset;
    int weights[5];
} choice;

// An option that takes a number from `min` to `max`. It is drawn from `low` to `high`.
typedef struct number {
    const char *name, *help;
    size_t offset;
    double min, max, low, high;
} number;

#define FIELD(type, p, option) (*(type *)((char *)(p) + (option)->offset))

static const choice choices[] = {
    {"place", "corridor|office|cells|street|room", "Where", offsetof(plan, place), {3, 3, 2, 4}},
    {"surfaces",
     "natural|bare|repeating",
     "Bare walls, or a floor, doors and windows all alike",
     offsetof(plan, surfaces),
     {2, 1, 2}},
    {"route",
     "line|winding|loop|laps|spot",
     "On the spot, the camera only turns",
     offsetof(plan, route),
     {4, 5, 4, 2, 1}},
    {"pace",
     "steady|pausing|halting",
     "Pauses with turns on the spot, or with sprints",
     offsetof(plan, pace),
     {2, 1}},
    {"story",
     "plain|cut|lapse|twice|apart",
     "A cut, a time-lapse, two walks of one place, or two places",
     offsetof(plan, story),
     {7, 1, 1, 2, 1}},
    {"operator", "no|yes", "Someone who holds the stick", offsetof(plan, carrier), {1, 5}},
};

static const number numbers[] = {
    {"rate", "Frames a second (1)", offsetof(plan, rate), 0.01, 240, 1, 1},
    {"length", "Metres walked, in all", offsetof(plan, length), 0, 1e5, OPEN, OPEN},
    {"height", "Of the camera above the floor", offsetof(plan, height), 0.3, 2.4, 1.6, 2.2},
    {"tilt", "The camera's fixed tilt, in degrees", offsetof(plan, tilt), 0, 180, OPEN, OPEN},
    {"sway", "About that tilt, in degrees", offsetof(plan, sway), 0, 45, 1, 6},
    {"passers", "Passers-by for each 100 m", offsetof(plan, passers), 0, 100, 0, 12},
    {"exposure", "Its swing, in stops", offsetof(plan, exposure), 0, 4, 0, 1},
    {"noise", "Its deviation, in grey levels", offsetof(plan, noise), 0, 50, 0.5, 3.5},
    {"blur", "The longest motion blur, in degrees", offsetof(plan, blur), 0, 10, 0, 0.6},
    {"fov", "Degrees along a flat picture's longer side", offsetof(plan, fov), 5, 140, 40, 110},
    {"barrel", "Its distortion there, in percent", offsetof(plan, barrel), -5, 30, 0, 8},
    {"zoom", "The last focal length over the first (1)", offsetof(plan, zoom), 0.1, 10, 1, 1},
};

enum { CHOICES = G_N_ELEMENTS(choices), NUMBERS = G_N_ELEMENTS(numbers) };

static bool refuse(const char *option, const char *wanted)
{
    fprintf(stderr, "demo-walk: --%s takes %s\n", option, wanted);
    return false;
}

static int draw_choice(const choice *c, int seed)
{
    dice d = dice_for(seed, c->name, 0);
    int total = 0, i = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(c->weights); k++)
        total += c->weights[k];
    for (int left = one_of(&d, total); left >= c->weights[i]; i++)
        left -= c->weights[i];
    return i;
}

static bool settle_choice(plan *p, const choice *c, const char *given)
{
    g_auto(GStrv) words = g_strsplit(c->words, "|", 0);
    int i = given ? 0 : draw_choice(c, p->seed);
    while (given && words[i] && !g_str_equal(words[i], given))
        i++;
    FIELD(int, p, c) = i;
    return words[i] || refuse(c->name, c->words);
}

static bool settle_number(plan *p, const number *n)
{
    dice d = dice_for(p->seed, n->name, 0);
    double *value = &FIELD(double, p, n);
    g_autofree char *range = g_strdup_printf("%g to %g", n->min, n->max);
    if (*value != OPEN)
        return (*value >= n->min && *value <= n->max) || refuse(n->name, range);
    *value = between(&d, n->low, n->high);
    return true;
}

// What depends on other options.
static void settle_rest(plan *p)
{
    static const double tilts[][2] = {{0, 5}, {0, 5}, {10, 40}, {10, 40}, {60, 180}};
    dice d = dice_for(p->seed, "rest", 0);
    const double *tilt = tilts[one_of(&d, G_N_ELEMENTS(tilts))];
    const double speed = between(&d, 0.7, 1.1) * (p->place == PLACE_STREET ? 1.3 : 1) *
                         (p->story == STORY_LAPSE ? 1.6 : 1) * (p->pace == PACE_STEADY ? 1 : 0.7);
    if (p->tilt == OPEN)
        p->tilt = between(&d, tilt[0], tilt[1]);
    if (p->length == OPEN)
        p->length = p->place == PLACE_ROOM ? 12 : speed * p->frames / p->rate;
    if (p->route == ROUTE_SPOT || p->length == 0) {
        p->route = ROUTE_SPOT;
        p->length = 0;
        p->story = STORY_PLAIN;
    }
}

static bool settle(plan *p, char *const words[CHOICES])
{
    const bool named = words[0] || words[2]; // A named place or route has no surprises.
    for (int i = 0; i < CHOICES; i++) {
        const size_t at = choices[i].offset;
        const bool plain = named && (at == offsetof(plan, pace) || at == offsetof(plan, story));
        if ((words[i] || !plain) && !settle_choice(p, &choices[i], words[i]))
            return false;
    }
    if (!words[1] && p->place == PLACE_CELLS)
        p->surfaces = SURFACES_REPEATING;
    if (!words[2] && named)
        p->route = ROUTE_WINDING;
    for (int i = 0; i < NUMBERS; i++)
        if (!settle_number(p, &numbers[i]))
            return false;
    settle_rest(p);
    if (p->width < 64 || p->width > 16384 || p->width % 2)
        return refuse("width", "an even number from 64 to 16384");
    if (p->flat_width < 64 || p->flat_width > 16384 || p->flat_width % 2)
        return refuse("flat-width", "an even number from 64 to 16384");
    if (p->flats < 0 || p->flats > 100000)
        return refuse("flats", "0 to 100000");
    if (p->frames < 1 || p->frames > 1000000)
        return refuse("frames", "1 to 1000000");
    if (p->quality < 1 || p->quality > 100)
        return refuse("quality", "1 to 100");
    if (p->walk < OPEN || p->walk >= plan_walks(p))
        return refuse("walk", "0, or 1 if there are two");
    return !(p->raw && p->out) || refuse("raw", "no --out");
}

bool plan_parse(plan *p, int argc, char **argv)
{
    *p = (plan){
        .seed = 1, .frames = 30, .width = 1280, .flat_width = 1024, .quality = 92, .walk = OPEN};
    const GOptionEntry fixed[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &p->seed, "Decides all that is not given (1)", "N"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &p->out, "For images/, truth.csv, walk.json", "DIR"},
        {"bridges", 0, 0, G_OPTION_ARG_NONE, &p->bridges, "Also bridges/, 4 a second, 960 wide"},
        {"masks", 0, 0, G_OPTION_ARG_NONE, &p->masks, "Also masks/, black where people are"},
        {"flats", 0, 0, G_OPTION_ARG_INT, &p->flats, "Also flat/ and flat.csv, with so many", "N"},
        {"flat-width", 0, 0, G_OPTION_ARG_INT, &p->flat_width, "Their longer side (1024)", "N"},
        {"flat-video", 0, 0, G_OPTION_ARG_NONE, &p->flat_video, "They approach a wall, and pan"},
        {"raw", 0, 0, G_OPTION_ARG_NONE, &p->raw, "Frames to stdout instead, as yuvj420p"},
        {"truth", 0, 0, G_OPTION_ARG_FILENAME, &p->truth, "Another place for truth.csv", "FILE"},
        {"walk", 0, 0, G_OPTION_ARG_INT, &p->walk, "Only this one of two walks", "0|1"},
        {"frames", 0, 0, G_OPTION_ARG_INT, &p->frames, "Bridges aside (30)", "N"},
        {"width", 0, 0, G_OPTION_ARG_INT, &p->width, "In pixels (1280)", "N"},
        {"quality", 0, 0, G_OPTION_ARG_INT, &p->quality, "Of the JPEGs (92)", "N"},
        {"jerks", 0, 0, G_OPTION_ARG_NONE, &p->jerks, "Smear two frames in three"},
        {0},
    };
    char *words[CHOICES] = {0};
    GOptionEntry drawn[CHOICES + NUMBERS + 1] = {0}, *entry = drawn;
    for (const choice *c = choices; c < choices + CHOICES; c++)
        *entry++ = (GOptionEntry){c->name, .arg = G_OPTION_ARG_STRING,
                                  .arg_data = &words[c - choices], c->help, c->words};
    for (const number *n = numbers; n < numbers + NUMBERS; n++) {
        FIELD(double, p, n) = OPEN;
        *entry++ = (GOptionEntry){n->name, .arg = G_OPTION_ARG_DOUBLE,
                                  .arg_data = &FIELD(double, p, n), n->help, "X"};
    }
    g_autoptr(GOptionContext) context = g_option_context_new("- film a walk with true poses");
    g_option_context_set_summary(context, "Without --out or --raw, it only says what it drew.");
    g_option_context_add_main_entries(context, fixed, NULL);
    g_option_context_add_main_entries(context, drawn, NULL);
    g_autoptr(GError) error = NULL;
    const bool parsed = g_option_context_parse(context, &argc, &argv, &error) && argc == 1;
    if (!parsed)
        fprintf(stderr, "demo-walk: %s\n", error ? error->message : "it takes only options");
    const bool ok = parsed && settle(p, words);
    for (int i = 0; i < CHOICES; i++)
        g_free(words[i]);
    return ok;
}

void plan_clear(plan *p)
{
    g_free(p->out);
    g_free(p->truth);
}

void plan_print(const plan *p, FILE *to)
{
    const char *verdict = p->route == ROUTE_SPOT    ? "failed"
                          : p->story == STORY_APART ? "two places"
                                                    : "solvable";
    fprintf(to, "{\"seed\": %d, \"verdict\": \"%s\"", p->seed, verdict);
    for (const choice *c = choices; c < choices + CHOICES; c++) {
        g_auto(GStrv) words = g_strsplit(c->words, "|", 0);
        fprintf(to, ", \"%s\": \"%s\"", c->name, words[FIELD(const int, p, c)]);
    }
    for (const number *n = numbers; n < numbers + NUMBERS; n++)
        fprintf(to, ", \"%s\": %.5g", n->name, FIELD(const double, p, n));
    fprintf(to, ", \"frames\": %d, \"width\": %d}\n", p->frames, p->width);
}
