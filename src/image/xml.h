// Reading values out of the XML that cameras and apps write, through Expat.
#pragma once

#include "base/file.h"

// Is given each attribute, and each element when it ends, with the text after its last child. Names
// come without their prefixes, and values without the space around them.
typedef void gn_xml_visitor(void *context, const char *name, const char *value);

// Visits a document or a fragment in any encoding that extends ASCII, up to its first fault.
// Returns the line of that fault, or 0. No entity can be declared, so none is expanded.
GN_SHARED unsigned long gn_xml_scan(gn_mapped text, gn_xml_visitor *visit, void *context);
