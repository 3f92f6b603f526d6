// The spherical metadata of MP4 and Matroska files that libav passes over: meshes, the crop and
// projection of Spherical Video V1, and GPano's XMP.
#pragma once

#include "image/metadata.h"

// Amends the tags that libav found in the file.
void gn_amend_sphere_tags(gn_mapped file, gn_sphere_tags *tags);
