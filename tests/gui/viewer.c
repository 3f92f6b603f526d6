// What lies under the Inspect page, without a display.
#include "support.h"

#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#include "inspect/render.h"
#include "job_queue.h"

enum { WIDTH = 61, HEIGHT = 37 };

static document *load_image(engine *computer, const gn_image *image, const char *pattern)
{
    g_autofree char *path = NULL;
    gn_error err;
    close(g_file_open_tmp(pattern, &path, NULL));
    assert_ok(gn_image_write(path, image, NULL, &err));
    const document_request request = {0, ALL_CHANNELS, GN_SCALE_LINEAR, {0, 1}};
    document *doc = document_load(computer, path, NULL, &request, NULL, &err);
    g_remove(path);
    assert_ok(doc);
    return doc;
}

static region random_region(GRand *random)
{
    const double step = exp2(g_rand_double_range(random, -3, 2));
    const int width = g_rand_int_range(random, 1, (int)(WIDTH / step));
    const int height = g_rand_int_range(random, 1, (int)(HEIGHT / step));
    return (region){g_rand_double(random) * (WIDTH - width * step),
                    g_rand_double(random) * (HEIGHT - height * step), step, width, height};
}

// With limits of 0 and 255, gray shows a sample as it is.
static void assert_shows(const gn_image *pixels, region area, const uint8_t *samples, int channels)
{
    for (int y = 0; y < area.height; y++) {
        for (int x = 0; x < area.width; x++) {
            const int at = (int)floor(area.top + (y + 0.5) * area.step) * WIDTH +
                           (int)floor(area.left + (x + 0.5) * area.step);
            const uint8_t *pixel = (uint8_t *)gn_image_row(pixels, y) + x * pixels->channels;
            for (int c = 0; c < 3; c++)
                assert_in_range(samples[at * channels + c % channels] - pixel[c], 0, 1);
        }
    }
}

TEST(every_pixel_shows_the_sample_under_it)
{
    static const struct {
        gn_sample_type type;
        int channels;
    } kinds[] = {{GN_U8, 1}, {GN_I16, 1}, {GN_F32, 1}, {GN_F64, 1}, {GN_U8, 3}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static uint8_t bytes[WIDTH * HEIGHT * 3];
    static int16_t shorts[WIDTH * HEIGHT];
    static float floats[WIDTH * HEIGHT];
    static double doubles[WIDTH * HEIGHT];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = g_rand_int(random);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        doubles[i] = floats[i] = shorts[i] = bytes[i];
    void *const data[] = {bytes, shorts, floats, doubles, bytes};
    renderer painter = {0};
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        const size_t stride = WIDTH * kinds[k].channels * gn_sample_size(kinds[k].type);
        const gn_image image = {WIDTH, HEIGHT, kinds[k].channels, kinds[k].type, stride, data[k]};
        g_autoptr(document) doc = load_image(&painter.engine, &image, "XXXXXX.tif");
        for (int round = 0; round < 40; round++) {
            const region area = random_region(random);
            const look others = {GN_COLORMAP_HOT, {{3, 9}, {3, 9}, {3, 9}}};
            const look plain = {GN_COLORMAP_GRAY, {{0, 255}, {0, 255}, {0, 255}}};
            gn_image pixels;
            gn_error err;
            assert_ok(render(&painter, doc, area, &others, &pixels, &err));
            gn_image_free(&pixels);
            assert_ok(render(&painter, doc, area, &plain, &pixels, &err));
            assert_shows(&pixels, area, bytes, kinds[k].channels);
            gn_image_free(&pixels);
        }
    }
    renderer_clear(&painter);
}

static void assert_readout(gn_sample_type type, void *two_samples, const char *want)
{
    engine computer = {0};
    const gn_image image = {2, 1, 1, type, 2 * gn_sample_size(type), two_samples};
    document *doc = load_image(&computer, &image, "XXXXXX.npy");
    g_autofree char *text = document_describe_pixel(doc, 1, 0);
    assert_string_equal(text, want);
    document_unref(doc);
    engine_stop(&computer);
}

TEST(the_readout_gives_the_sample_itself)
{
    assert_readout(GN_I8, (int8_t[]){0, -128}, "1, 0:   -128");
    assert_readout(GN_U32, (uint32_t[]){0, UINT32_MAX}, "1, 0:   4294967295");
    assert_readout(GN_F16, (uint16_t[]){0, 0xC500}, "1, 0:   -5");
    assert_readout(GN_F32, (float[]){0, NAN}, "1, 0:   nan");
    assert_readout(GN_F64, (double[]){0, 1e10 + 0.5}, "1, 0:   10000000000.5");
}

enum { CELLS_ACROSS = 24, CELLS_DOWN = 16, WHITE = 1000 };

// A Bayer DNG in which red is the column of its cell and blue the row, both counted from 1.
static gn_raw *open_numbered_cells(int orientation)
{
    enum { TAGS = 13, COLUMNS = 2 * CELLS_ACROSS, ROWS = 2 * CELLS_DOWN, DATA = 256 };
    const struct __attribute__((packed)) {
        char magic[4];
        uint32_t start;
        uint16_t count;
        struct __attribute__((packed)) {
            uint16_t tag, type;
            uint32_t count, value;
        } tags[TAGS];
    } header = {"II*",
                8,
                TAGS,
                {
                    {256, 3, 1, COLUMNS},
                    {257, 3, 1, ROWS},
                    {258, 3, 1, 16},
                    {259, 3, 1, 1},
                    {262, 3, 1, 32803},
                    {271, 2, 2, 'G'},
                    {273, 4, 1, DATA},
                    {274, 3, 1, orientation},
                    {279, 4, 1, 2 * COLUMNS * ROWS},
                    {33421, 3, 2, 0x20002},
                    {33422, 1, 4, 0x2010100},
                    {50706, 1, 4, 0x401},
                    {50717, 3, 1, WHITE},
                }};
    uint16_t file[DATA / 2 + COLUMNS * ROWS] = {0};
    memcpy(file, &header, sizeof header);
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            file[DATA / 2 + y * COLUMNS + x] = 1 + (y % 2 ? y : x) / 2;
    g_autofree char *path = NULL;
    gn_error err;
    close(g_file_open_tmp("XXXXXX.dng", &path, NULL));
    assert_ok(gn_file_write(path, file, sizeof file, &err));
    gn_raw *raw = gn_raw_open(path, NULL, &err);
    g_remove(path);
    assert_ok(raw);
    return raw;
}

TEST(a_probe_finds_the_photosites_in_every_orientation)
{
    for (int orientation = 1; orientation <= 8; orientation++) {
        gn_raw *raw = open_numbered_cells(orientation);
        gn_image cells = {CELLS_ACROSS, CELLS_DOWN, 2}; // Their numbers, turned as the preview is.
        gn_error err;
        assert_ok(gn_image_alloc(&cells, &err));
        uint8_t(*numbers)[2] = cells.data;
        for (int i = 0; i < CELLS_ACROSS * CELLS_DOWN; i++) {
            numbers[i][0] = 1 + i % CELLS_ACROSS;
            numbers[i][1] = 1 + i / CELLS_ACROSS;
        }
        assert_ok(gn_image_orient(&cells, orientation, &err));
        numbers = cells.data;
        double levels[GN_RAW_MAX_CHANNELS];
        for (int i = 0; i < CELLS_ACROSS * CELLS_DOWN; i++) {
            assert_ok(gn_raw_probe(raw, NULL, i % cells.width, i / cells.width, levels, &err));
            assert_int_equal(lround(levels[GN_RAW_RED] * WHITE), numbers[i][0]);
            assert_int_equal(lround(levels[GN_RAW_BLUE] * WHITE), numbers[i][1]);
        }
        assert_refused(gn_raw_probe(raw, NULL, cells.width, 0, levels, &err), "outside");
        gn_image_free(&cells);
        gn_raw_close(raw);
    }
}

static void shout(void *job, G_GNUC_UNUSED const gn_monitor *monitor)
{
    *(char *)job = g_ascii_toupper(*(char *)job);
}

static void append(void *shown, void *job)
{
    g_string_append(shown, job);
}

static void assert_lane_shows(bool shows_overtaken, const char *want)
{
    const job_type type = {shout, append, g_free, shows_overtaken};
    g_autoptr(GString) shown = g_string_new(NULL);
    job_queue *l = job_queue_create(&type, shown);
    for (const char *letter = "abcd"; *letter; letter++)
        job_queue_submit(l, g_strndup(letter, 1));
    while (job_queue_is_busy(l))
        g_main_context_iteration(NULL, true);
    job_queue_submit(l, g_strdup("e"));
    job_queue_destroy(l);
    g_main_context_iteration(NULL, false);
    assert_string_equal(shown->str, want);
}

TEST(only_the_newest_request_is_shown)
{
    assert_lane_shows(false, "D");
    assert_lane_shows(true, "AD");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pixel_shows_the_sample_under_it),
        cmocka_unit_test(the_readout_gives_the_sample_itself),
        cmocka_unit_test(a_probe_finds_the_photosites_in_every_orientation),
        cmocka_unit_test(only_the_newest_request_is_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
