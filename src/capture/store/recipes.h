// A file's recipe is the hash of all that decides its content. The file is made again only if its
// recipe changes, so these formulas are part of the project's format and must never change.
//
// An `identity` stands for another file: see gn_identity().
#pragma once

#include "capture/store/options.h"

// What one frame shows, and its file.
gn_hash gn_view_recipe(gn_hash look, int64_t number);
gn_hash gn_frame_recipe(gn_hash look, gn_hash track, int64_t number, const gn_input_params *params);

// What is done to each of a folder's stills, and the file of one. A `quality` of 0 and no
// `extension` give its view.
gn_hash gn_treatment_recipe(const gn_options *options, gn_hash lut, bool no_gps, int quality);
gn_hash gn_still_recipe(gn_hash content, gn_hash treatment, const char *extension);

gn_hash gn_video_scores_recipe(gn_hash fingerprint, int scale, int64_t first, int64_t end);
gn_hash gn_still_scores_recipe(gn_hash fingerprint, int scale);

gn_hash gn_face_recipe(gn_hash identity, const char *geometry, const gn_face_params *params,
                       bool jpeg);

// What a model finds in any picture, and how the pictures are chosen. A detection's recipe is
// gn_hash_pair() of its picture's identity and the search.
gn_hash gn_model_recipe(gn_hash file, gn_hash classes, int width, int height, float confidence,
                        float overlap);
gn_hash gn_search_recipe(gn_hash model, int projection, int views);
gn_hash gn_checked_search_recipe(gn_hash search);

// Adds a source that needs no model to those before it, or to 0.
gn_hash gn_sources_recipe(gn_hash before, const char *name, gn_hash content);

// A detection as it goes into a panorama's mask: grown by `reach` radians, and kept to some faces.
gn_hash gn_grown_recipe(gn_hash detection, double reach, const char *geometry, unsigned faces);
gn_hash gn_panorama_mask_recipe(gn_hash grown, gn_hash sources, const gn_image *size, bool blanks);
gn_hash gn_face_mask_recipe(gn_hash layers, gn_hash detection, double dilation,
                            const char *geometry, const gn_image *size, bool blanks);

gn_hash gn_link_recipe(gn_hash content, gn_link_kind link);
gn_hash gn_blank_mask_recipe(int size);

// The dataset's copy of a picture, and its mask of a whole frame.
gn_hash gn_copy_recipe(gn_hash content);
gn_hash gn_undistorted_recipe(gn_hash content, gn_hash lens);
gn_hash gn_whole_mask_recipe(gn_hash layers, const gn_image *size);
