#include "capture/stages/masks/params.h"

enum { KEPT = GN_OPTION_RECORDED, LIST = KEPT | GN_OPTION_REPEATS | GN_OPTION_GREEDY };

#define TO(member) .to = GN_MEMBER(gn_mask_params, member)

const gn_option_group gn_mask_options = {
    "Masks",
    (const gn_option[]){
        {"mask-model", GN_OPTION_FILE, "FILE", NULL,
         "A YOLO segmentation export, or '' for none; by default a yolo*-seg.onnx in this folder "
         "or from `gnomon model`",
         .flags = KEPT | GN_OPTION_COMMON, TO(model)},
        {"mask-classes", GN_OPTION_TEXT, "NAMES", GN_DEFAULT_CLASS,
         "What to mask, by name or number", .flags = LIST, TO(classes)},
        {"mask-conf", GN_OPTION_REAL, "X", "0.35", "The score above which a detection counts", 0, 1,
         KEPT, TO(confidence)},
        {"mask-iou", GN_OPTION_REAL, "X", "0.45", "The overlap above which two detections are one",
         0, 1, KEPT, TO(overlap)},
        {"mask-imgsz", GN_OPTION_INT, "PX", "640",
         "The size that the model sees, a multiple of 32, unless it has its own", GN_MASK_STRIDE,
         4096, KEPT, TO(size)},
        {"mask-projection", GN_OPTION_CHOICE, "sphere|cubemap|equirect", "sphere",
         "Search overlapping views, the faces, or the panorama as it is", .flags = KEPT,
         TO(projection)},
        {"mask-views", GN_OPTION_CHOICE, "standard|dense", "standard",
         "On the sphere: 8 views, or 20 that also look up", .flags = KEPT, TO(views)},
        {"mask-faces", GN_OPTION_TEXT, "FACES", "all", "Detect only on these faces", .flags = LIST,
         TO(faces)},
        {"mask-dilate", GN_OPTION_REAL, "PX", NULL,
         "Grow detections by this many face pixels; by default 1% of a face", 0, 2000, KEPT,
         TO(dilation)},
        {"mask-nadir", GN_OPTION_REAL, "DEGREES", NULL,
         "Mask all within this angle of straight down", 0, 180, KEPT | GN_OPTION_COMMON, TO(nadir)},
        {"mask-static", GN_OPTION_FILE, "FILE", NULL,
         "A panorama mask of any size for every frame, black where excluded; or '' for none",
         .flags = KEPT, TO(fixed)},
        {"mask-shader", GN_OPTION_FILE, "FILE", NULL,
         "GLSL with `bool keep(vec3 direction, vec3 color)`, asked of each pixel; or '' for none",
         .flags = KEPT, TO(shader)},
        {"mask-empty-if-none", GN_OPTION_FLAG, NULL, "true",
         "Write a mask even if it excludes nothing", .flags = KEPT, TO(blanks)},
        {"mask-preview", GN_OPTION_FLAG, .help = "Write tinted overlays to " GN_PREVIEWS_FOLDER,
         .flags = KEPT, TO(previews)},
        {"mask-provider", GN_OPTION_TEXT, "NAME", "auto",
         "What runs the model: cpu, cuda, tensorrt, migraphx, or another of ONNX Runtime's",
         TO(provider)},
        {"mask-tile-batch", GN_OPTION_INT, "N", NULL,
         "Views in one inference; by default 1 on the CPU and a frame's on a GPU", 1, 1024,
         TO(batch)},
        {0},
    },
};
