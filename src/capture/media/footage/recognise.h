// Working out what an input shows, from its options, its metadata and a sample.
#pragma once

#include "capture/media/footage/footage.h"
#include "capture/media/footage/settings.h"
#include "image/metadata.h"

typedef struct gn_sample {
    const char *path;
    const gn_video *video;       // NULL for a still,
    const gn_metadata *metadata; // which has this in its place.
    const gn_picture *pictures;  // Of one moment: one for each track or file.
    int count;
    bool flat; // It is known to be, from others of its camera.
} gn_sample;

// What to tell the user. Either may be empty.
typedef struct gn_findings {
    char reading[256]; // How the footage is read, unless as a plain panorama.
    char doubt[256];   // Why that may be wrong.
    bool unsure;       // Another moment of the footage may tell more.
    bool on_trust;     // It is stretched to a panorama only because the settings call it one.
} gn_findings;

typedef struct gn_reading {
    gn_footage footage;
    gn_findings findings;
} gn_reading;

// Footage that cannot be read as what it is gets an error that names its path. The result borrows
// from `settings`. Any thread may call this.
bool gn_footage_recognise(const gn_machine *machine, const gn_sample *sample, gn_settings *settings,
                          gn_reading *reading, gn_error *err);

// Refuses a 2:1 still that is not one whole panorama as it stands.
bool gn_require_whole_sphere(const gn_machine *machine, const gn_sample *sample, gn_error *err);
