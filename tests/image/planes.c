#include "support.h"

#include <glib/gstdio.h>
#include <gnomon/image.h>

static gn_image ramp(int width, int height, int start)
{
    gn_error err;
    gn_image plane = {width, height, 1};
    assert_ok(gn_image_alloc(&plane, &err));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            ((uint8_t *)gn_image_row(&plane, y))[x] = start + x + 2 * y;
    return plane;
}

static void assert_close(const gn_image *got, const gn_image *want)
{
    assert_int_equal(got->width, want->width);
    assert_int_equal(got->height, want->height);
    for (int y = 0; y < want->height; y++)
        for (int x = 0; x < want->width; x++)
            assert_true(abs(((uint8_t *)gn_image_row(got, y))[x] -
                            ((uint8_t *)gn_image_row(want, y))[x]) <= 1);
}

static void round_trip(const char *path, int width, int height, int across, int down)
{
    gn_error err;
    const int w = (width + across - 1) / across, h = (height + down - 1) / down;
    gn_ycbcr picture = {{ramp(width, height, 10), ramp(w, h, 90), ramp(w, h, 60)}}, back;
    gn_bytes file;
    assert_ok(gn_jpeg_encode_planes(&picture, 100, &file, &err));
    assert_ok(gn_file_write(path, file.data, file.size, &err));
    assert_ok(gn_jpeg_read_planes(path, &back, &err));
    for (int c = 0; c < 3; c++) {
        assert_close(&back.planes[c], &picture.planes[c]);
        gn_image_free(&back.planes[c]);
        gn_image_free(&picture.planes[c]);
    }
    assert_ok(gn_file_write(path, file.data, file.size - 4, &err));
    assert_refused(gn_jpeg_read_planes(path, &back, &err), "truncated");
    gn_bytes_free(&file);
}

TEST(planes_come_back_at_every_size_and_subsampling)
{
    static const int sizes[] = {1, 2, 7, 16, 17, 40};
    for (size_t w = 0; w < G_N_ELEMENTS(sizes); w++)
        for (size_t h = 0; h < G_N_ELEMENTS(sizes); h++)
            for (int form = 0; form < 3; form++)
                round_trip(*state, sizes[w], sizes[h], form ? 2 : 1, form == 2 ? 2 : 1);
}

TEST(other_files_and_planes_are_refused)
{
    gn_error err;
    gn_image grey = ramp(8, 8, 0), thin = ramp(3, 8, 0);
    for (gn_image_format format = GN_FORMAT_JPEG; format <= GN_FORMAT_PNG; format++) {
        assert_ok(gn_image_write(*state, &grey, &(gn_image_write_params){format}, &err));
        assert_false(gn_jpeg_read_planes(*state, &(gn_ycbcr){0}, &err));
        assert_int_equal(err.status, GN_ERROR_UNSUPPORTED);
    }
    assert_refused(gn_jpeg_encode_planes(&(gn_ycbcr){{grey, thin, thin}}, 0, &(gn_bytes){0}, &err),
                   "4:2:0");
    gn_image_free(&grey);
    gn_image_free(&thin);
}

static bool encodes_alike(const gn_image *a, const gn_image *b, gn_image_format format)
{
    gn_error err;
    gn_bytes first, second;
    assert_ok(gn_image_encode(a, &(gn_image_write_params){format}, &first, &err));
    assert_ok(gn_image_encode(b, &(gn_image_write_params){format}, &second, &err));
    const bool same = first.size == second.size && !memcmp(first.data, second.data, first.size);
    gn_bytes_free(&first);
    gn_bytes_free(&second);
    return same;
}

TEST(a_view_encodes_like_its_copy)
{
    gn_error err;
    gn_image whole = ramp(1100, 1000, 0), view = whole, copy = {.channels = 1};
    view.width = 1001;
    assert_ok(gn_image_convert(&view, &copy, &err));
    for (gn_image_format format = GN_FORMAT_JPEG; format <= GN_FORMAT_NPY; format++)
        assert_true(encodes_alike(&view, &copy, format));
    gn_image_free(&whole);
    gn_image_free(&copy);
}

int main(void)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(planes_come_back_at_every_size_and_subsampling, path),
        cmocka_unit_test_prestate(other_files_and_planes_are_refused, path),
        cmocka_unit_test(a_view_encodes_like_its_copy),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    g_unlink(path);
    return failures;
}
