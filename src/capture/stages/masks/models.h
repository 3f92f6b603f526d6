// The models that are used without being named.
#pragma once

#define GN_EXPORT_HINT "`yolo export model=%s format=onnx dynamic=True`"

// The newest model in the working folder, or else in the user's data folder, or NULL. To g_free().
char *gn_find_model(void);
