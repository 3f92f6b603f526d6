#include "capture/media/footage/tags.h"

#include "image/bytes.h"

enum { MAX_DEPTH = 10 };

typedef struct found {
    gn_sphere_tags xml;
    bool has_v2, mesh;
} found;

static bool is_among(const uint8_t *type, const char *types)
{
    for (; *types; types += 4)
        if (memcmp(type, types, 4) == 0)
            return true;
    return false;
}

static void read_boxes(found *f, gn_mapped rest, bool are_sample_entries, int depth)
{
    enum { UUID = 16, VISUAL_ENTRY = 78 };
    static const char v1[] = "\xff\xcc\x82\x63\xf8\x55\x4a\x93\x88\x14\x58\x7a\x02\x52\x1f\xdd";
    static const char xmp[] = "\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac";
    while (rest.size >= 8 && depth < MAX_DEPTH && !is_among(rest.data + 4, "moof")) {
        const uint8_t *type = rest.data + 4;
        const uint64_t stated = gn_uint_at(rest, 0, 4, true), head = stated == 1 ? 16 : 8;
        const uint64_t size = stated == 1 ? gn_uint_at(rest, 8, 8, true) : stated;
        if (size < head)
            return;
        const gn_mapped body = gn_slice(rest, head, size - head);
        f->has_v2 |= is_among(type, "sv3d");
        f->mesh |= is_among(type, "mshpytmp");
        if (are_sample_entries)
            read_boxes(f, gn_skip(body, VISUAL_ENTRY), false, depth + 1);
        else if (is_among(type, "stsd"))
            read_boxes(f, gn_skip(body, 8), true, depth + 1);
        else if (is_among(type, "moovtrakudtamdiaminfstblsv3dproj"))
            read_boxes(f, body, false, depth + 1);
        else if (is_among(type, "XMP_") || gn_starts_with(body, v1, UUID) ||
                 gn_starts_with(body, xmp, UUID))
            gn_sphere_tags_parse(gn_skip(body, is_among(type, "uuid") ? UUID : 0), &f->xml);
        rest = gn_skip(rest, size);
    }
}

// One of EBML's numbers, whose leading zeros count its bytes. An ID keeps the bit that ends them.
static uint64_t take_number(gn_mapped *from, bool is_id)
{
    const int size = __builtin_clz((unsigned)gn_uint_at(*from, 0, 1, true) | 1) - 23;
    const uint64_t number = gn_uint_at(*from, 0, size, true);
    *from = gn_skip(*from, size);
    return is_id ? number : number & ~(1ull << 7 * size);
}

static void read_elements(found *f, gn_mapped rest, int depth)
{
    enum { SEGMENT = 0x18538067, CLUSTER = 0x1F43B675, TRACKS = 0x1654AE6B, TRACK = 0xAE };
    enum { VIDEO = 0xE0, PROJECTION = 0x7670, PROJECTION_TYPE, MESH = 3 };
    enum { TAGS = 0x1254C367, TAG = 0x7373, SIMPLE_TAG = 0x67C8, TAG_STRING = 0x4487 };
    for (uint64_t id; depth < MAX_DEPTH && (id = take_number(&rest, true)) && id != CLUSTER;) {
        const uint64_t size = take_number(&rest, false);
        const gn_mapped body = gn_slice(rest, 0, MIN(size, rest.size));
        f->has_v2 |= id == PROJECTION_TYPE;
        f->mesh |= id == PROJECTION_TYPE && gn_uint_at(body, body.size - 1, 1, true) == MESH;
        if (id == SEGMENT || id == TRACKS || id == TRACK || id == VIDEO || id == PROJECTION ||
            id == TAGS || id == TAG || id == SIMPLE_TAG)
            read_elements(f, body, depth + 1);
        else if (id == TAG_STRING && gn_starts_with(body, "<", 1))
            gn_sphere_tags_parse(body, &f->xml);
        rest = gn_skip(rest, size);
    }
}

void gn_amend_sphere_tags(gn_mapped file, gn_sphere_tags *tags)
{
    found f = {0};
    if (gn_starts_with(file, "\x1A\x45\xDF\xA3", 4))
        read_elements(&f, file, 0);
    else
        read_boxes(&f, file, false, 0);
    if (f.mesh) {
        g_strlcpy(tags->projection, "mesh", sizeof tags->projection);
    } else if (*f.xml.projection && !f.has_v2) {
        g_strlcpy(tags->projection, f.xml.projection, sizeof tags->projection);
        tags->window = f.xml.window;
    }
}
