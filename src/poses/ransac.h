// A camera's pose from correspondences with outliers.
#pragma once

#include "poses/keypoints.h"

typedef struct gn_correspondence {
    vec3 ray;        // In the camera that is sought.
    vec3 target;     // A point, or the reference camera's ray in the world's axes.
    float tolerance; // The square of the largest error of an inlier, in radians.
    float ratio;     // Of the match; the lower the likelier.
    int cell;
} gn_correspondence;

typedef enum gn_geometry {
    GN_ABSOLUTE, // The targets are points, and the reference camera is near the one sought.
    GN_RELATIVE, // They are rays, and the camera is put at a distance of 1 from the reference.
} gn_geometry;

typedef struct gn_pose_problem {
    gn_geometry geometry;
    camera reference;
    const gn_correspondence *all;
    int count;
} gn_pose_problem;

// Finds up to `most` poses, each supported by correspondences that those before leave unexplained,
// and returns their number. Support is counted by how much of the sphere it covers, so that no one
// object can outvote the scene.
int gn_ransac(const gn_pose_problem *problem, camera *poses, int most);

// Robust least squares from a pose that is nearly right.
void gn_refine_pose(const gn_pose_problem *problem, camera *pose);

bool gn_is_inlier(const gn_pose_problem *problem, const camera *pose, const gn_correspondence *c);
