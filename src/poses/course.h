// What is known of the camera's motion, and so where it can be next.
#pragma once

#include "poses/evidence.h"

// The peaks fade from frame to frame.
typedef struct gn_course {
    int last; // The frame that was located last.
    vec3 velocity;
    double peak_speed, peak_spin;
    double peak_change; // Of the velocity, from step to step.

} gn_course;

// From one frame that has a pose to another.
gn_course gn_course_start(const gn_map *map, int from, int to);
void gn_course_add(const gn_map *map, gn_course *course, int frame);

// The course that the frames of a model took to one of them, going forwards (1) or backwards (-1).
gn_course gn_course_up_to(const gn_map *map, int last, int step);

gn_forecast gn_course_forecast(const gn_map *map, const gn_course *course, int frame);

// Whether to believe the next frame's location.
bool gn_course_allows(const gn_map *map, const gn_course *course, int frame,
                      const gn_location *location);

// Whether so little time lies between two frames that the camera cannot have got to the next
// repeat.
bool gn_is_short_step(const gn_map *map, int a, int b);
