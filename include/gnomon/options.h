// Options that describe themselves. One table feeds the parser, the help and any form.
#ifndef GNOMON_OPTIONS_H
#define GNOMON_OPTIONS_H

#include <gnomon/base.h>

typedef enum gn_option_type {
    GN_OPTION_FLAG, // "true" or "false".
    GN_OPTION_INT,
    GN_OPTION_REAL,   // Finite, with a decimal point in every locale.
    GN_OPTION_CHOICE, // One of the words in `value`, in any letter case.
    GN_OPTION_TEXT,
    GN_OPTION_FILE,
    GN_OPTION_FOLDER,
} gn_option_type;

enum {
    GN_OPTION_REPEATS = 1 << 0,  // Each value adds to a list.
    GN_OPTION_GREEDY = 1 << 1,   // On a command line, takes all the words that follow.
    GN_OPTION_COMMON = 1 << 2,   // A form shows it without unfolding.
    GN_OPTION_HIDDEN = 1 << 3,   // Left out of help and forms.
    GN_OPTION_RECORDED = 1 << 4, // A project remembers it.
};

// A member of a struct. The size is 0 if there is none.
typedef struct gn_member {
    size_t offset, size;
} gn_member;

// clang-format off
#define GN_MEMBER(type, member) {offsetof(type, member), sizeof(((type *)0)->member)}
// clang-format on

typedef struct gn_option {
    const char *name; // Without the dashes. NULL ends a table.
    gn_option_type type;
    const char *value;    // What help calls the value, or the choices as "a|b|c".
    const char *fallback; // The default as text. NULL: none; such a number also takes "off".
    const char *help;
    double min, max;      // Inclusive, for numbers. Both 0: any.
    unsigned flags;       // GN_OPTION_REPEATS and so on.
    char letter;          // The short form, or 0.
    const char *implicit; // If set, the value needs "=" and may be left out, which means this.
    int numbers[2];  // For text that is numbers between commas: how many, at least and at most.
    gn_member to;    // Where gn_options_fill() puts the value.
    gn_member given; // A bool, where it puts whether the option was set.
} gn_option;

typedef struct gn_option_group {
    const char *title;
    const gn_option *options;
} gn_option_group;

typedef struct gn_machine_params {
    int workers;
    const char *device;
} gn_machine_params;

// Fills a gn_machine_params.
GN_API const gn_option_group gn_machine_options;

// Checked values for the options of some groups. Any number of threads may read them.
typedef struct gn_options gn_options;

// `groups` ends with NULL. The list is copied; the groups must outlive the result.
GN_API gn_options *gn_options_create(const gn_option_group *const *groups);
GN_API void gn_options_free(gn_options *options); // Accepts NULL.

// The description of an option, or NULL if there is none of that name.
GN_API const gn_option *gn_options_find(const gn_options *options, const char *name);

// Checks `text` and makes it the option's value, or adds it to the option's list.
GN_API bool gn_options_set(gn_options *options, const char *name, const char *text, gn_error *err);

// Whether the option exists and was set.
GN_API bool gn_options_given(const gn_options *options, const char *name);

// The value that was set, or else the default. Asking for an unknown option is a bug.
// With neither value nor default these give false, 0, NaN, NULL and an empty list.
GN_API bool gn_options_flag(const gn_options *options, const char *name);
GN_API int64_t gn_options_int(const gn_options *options, const char *name);
GN_API double gn_options_real(const gn_options *options, const char *name);
GN_API int gn_options_choice(const gn_options *options, const char *name); // Counted from 0.
GN_API const char *gn_options_text(const gn_options *options, const char *name);
GN_API const char *const *gn_options_list(const gn_options *options, const char *name); // To NULL.

// Writes a group's values into the struct that its table describes. An option that is not set, or
// that `options` lacks, gets its default, and so do all if `options` is NULL.
//
//   Option        Member                 With neither value nor default
//   flag          bool                   false
//   whole number  int or int64_t         0
//   real number   double                 NaN
//   choice        int or an enum         0
//   text, path    const char *           NULL
//   numbers       double[at most]        NaN, as for each number left out
//   that repeats  const char *const *    An empty list
//
// Text and lists last until the option is set again or `options` is freed.
GN_API void gn_options_fill(const gn_options *options, const gn_option_group *group, void *values);

// The library's messages name an option as in "option 'lens-fov'" or "option 'tone-map=off'", so
// that a front end can put its own flag or label there.
typedef struct gn_mention {
    const char *start, *end; // All of those words, in the message.
    char name[64], value[64];
    bool has_value;
} gn_mention;

// Finds the first mention in `message`. False if there is none.
GN_API bool gn_mention_find(const char *message, gn_mention *mention);

#endif
