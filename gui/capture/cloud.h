// A scene's points, drawn without perspective so that lengths and verticals can be judged. It needs
// no GTK. A cloud never changes and is reference-counted, so any thread may hold one.
#pragma once

#include <gnomon/poses.h>

// How the scene is looked at. Its y axis points down.
typedef struct orbit {
    double yaw, pitch; // Radians. A pitch of 0 looks from the side, and one of π/2 from above.
    double centre[3];  // The point that is turned about, and that shows in the middle.
    double zoom;       // Pixels for each unit of the scene.
} orbit;

// Gives pixels right of and below the middle, and a depth in the same unit.
void orbit_project(const orbit *view, const double position[3], double shown[3]);

// Moves the scene by so many pixels.
void orbit_pan(orbit *view, double right, double down);

typedef struct cloud cloud;

// Copies what it needs.
cloud *cloud_create(const gn_scene *scene, gn_error *err);
cloud *cloud_ref(cloud *self);
void cloud_unref(cloud *self); // Accepts NULL.

// The yaw at which the path's longest extent runs from left to right.
double cloud_broadside(const cloud *self);

// Sets the centre and the zoom so that the path and most points fill the picture.
void cloud_fit(const cloud *self, orbit *view, int width, int height);

enum { CLOUD_BACKGROUND = 0x202226, CLOUD_SEEN = 0xFFD21E };

// Allocates `picture`, whose size is filled in, as opaque RGBA. The points that pose `selected`
// sees are drawn on top in CLOUD_SEEN; -1 is none.
bool cloud_draw(const cloud *self, const orbit *view, int selected, gn_image *picture,
                gn_error *err);
