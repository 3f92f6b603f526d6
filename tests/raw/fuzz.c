// The parsers of ours that raw files and their sidecars meet.
#include "fuzz/fuzzer.h"
#include "raw/ljpeg.h"
#include "raw/raw.h"
#include "raw/xmp.h"

static void assert_reads(const GString *xmp, gn_xmp_name name, const char *want)
{
    g_autofree char *got = gn_xmp_get(xmp, name, NULL);
    g_assert_cmpstr(got, ==, want);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gn_raw_check_container(data, size, &(gn_raw_tags){0}, NULL);
    uint16_t tile[5 * 7];
    gn_ljpeg_decode((gn_mapped){data, size}, &(gn_ljpeg_target){tile, 7, 8, 7, 5}, NULL);

    static const gn_xmp_name label = {"urn:a", "a", "Label"}, rating = {"urn:a", "a", "Rating"};
    g_autoptr(GString) xmp = g_string_new_len((const char *)data, (gssize)size);
    g_autofree char *before = gn_xmp_get(xmp, rating, NULL);
    if (!before)
        return 0;
    g_assert_true(gn_xmp_set(xmp, label, "Red", NULL));
    assert_reads(xmp, label, "Red");
    g_assert_true(gn_xmp_set(xmp, label, NULL, NULL));
    assert_reads(xmp, label, "");
    assert_reads(xmp, rating, before);
    return 0;
}
