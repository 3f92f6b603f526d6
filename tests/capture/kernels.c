// Each kernel of capture, on every instruction set, against plain arithmetic in double precision.
#include "support.h"

#include <math.h>

#include "kernels/luma.h"
#include "kernels/planes.h"
#include "kernels/remap.h"

#define EACH_ISA(isa) for (gn_isa isa = 0; isa <= gn_isa_best(); isa++)

static gn_image noise(GRand *random, int width, int height, int depth)
{
    gn_error err;
    gn_image image = {width, height, 1, depth > 8 ? GN_U16 : GN_U8};
    assert_ok(gn_image_alloc(&image, &err));
    for (int i = 0; i < width * height; i++) {
        const int v = g_rand_int_range(random, 0, 1 << depth);
        if (depth > 8)
            ((uint16_t *)image.data)[i] = v;
        else
            ((uint8_t *)image.data)[i] = v;
    }
    return image;
}

static int at(const gn_image *image, int x, int y)
{
    const void *row = gn_image_row(image, y);
    return image->type == GN_U8 ? ((const uint8_t *)row)[x] : ((const uint16_t *)row)[x];
}

static double full_scale(int sample, int depth, bool full_range)
{
    const double share =
        full_range ? sample / (pow(2, depth) - 1) : (sample / pow(2, depth - 8) - 16) / 219;
    return 255 * fmin(fmax(share, 0), 1);
}

static double overlap(int pixel, double from, double to)
{
    return fmax(fmin(pixel + 1, to) - fmax(pixel, from), 0);
}

static double area_mean(const gn_image *from, const gn_image *to, int i, int k, int depth,
                        bool full)
{
    const double w = (double)from->width / to->width, h = (double)from->height / to->height;
    double sum = 0;
    for (int y = (int)(k * h); y < fmin((k + 1) * h, from->height); y++)
        for (int x = (int)(i * w); x < fmin((i + 1) * w, from->width); x++)
            sum += overlap(x, i * w, (i + 1) * w) * overlap(y, k * h, (k + 1) * h) *
                   round(full_scale(at(from, x, y), depth, full));
    return sum / (w * h);
}

TEST(shrinking_averages_by_area)
{
    gn_error err;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 120; round++) {
        const int width = g_rand_int_range(random, 1, 70), height = g_rand_int_range(random, 1, 9);
        const int ratio = round % 6, depth = round % 5 ? 8 : 10;
        const bool full = g_rand_boolean(random);
        gn_image from = noise(random, ratio ? ratio * width : g_rand_int_range(random, 1, 200),
                              ratio ? ratio * height : g_rand_int_range(random, 1, 30), depth);
        gn_shrinker shrinker;
        assert_ok(gn_shrinker_init(&shrinker, from.width, from.height, width, height, &err));
        uint8_t first[70 * 9];
        EACH_ISA(isa)
        {
            gn_shrink(&shrinker, isa, &from, gn_levels_of(depth, full));
            for (int n = 0; n < width * height; n++) {
                const double want =
                    area_mean(&from, &shrinker.result, n % width, n / width, depth, full);
                const int got = at(&shrinker.result, n % width, n / width);
                assert_true(fabs(got - want) <=
                            (depth == 8 ? 0.501 : 1.501)); // A deep level may tie.
                first[n] = isa ? first[n] : got;
                assert_int_equal(got, first[n]);
            }
        }
        gn_shrinker_clear(&shrinker);
        gn_image_free(&from);
    }
}

static int mirrored(int i, int size)
{
    return size == 1 ? 0 : i < 0 ? -i : i >= size ? 2 * size - 2 - i : i;
}

static gn_luma_sums plain_sums(const gn_image *p)
{
    gn_luma_sums sums = {0};
    for (int y = 0; y < p->height; y++) {
        for (int x = 0; x < p->width; x++) {
            const int64_t v = at(p, x, y);
            const int64_t edge =
                at(p, mirrored(x - 1, p->width), y) + at(p, mirrored(x + 1, p->width), y) +
                at(p, x, mirrored(y - 1, p->height)) + at(p, x, mirrored(y + 1, p->height)) - 4 * v;
            sums = (gn_luma_sums){sums.count + 1, sums.luma + v, sums.luma_squared + v * v,
                                  sums.laplacian + edge, sums.laplacian_squared + edge * edge};
        }
    }
    return sums;
}

TEST(sums_are_exact)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 80; round++) {
        gn_image plane = noise(random, round ? round : 5001, 1 + (round + 2) % 4, 8);
        for (int i = 0; !round && i < plane.width * plane.height; i++)
            ((uint8_t *)plane.data)[i] = i % 2 * 255; // The largest Laplacian that there is.
        const gn_luma_sums want = plain_sums(&plane);
        EACH_ISA(isa)
        {
            gn_luma_sums got = {0};
            gn_luma_add(&got, isa, &plane);
            assert_memory_equal(&got, &want, sizeof got);
        }
        gn_image_free(&plane);
    }
}

static double on_sphere(const gn_image *p, int x, int y)
{
    const bool past_pole = y < 0 || y >= p->height;
    return at(p, (x - (past_pole ? p->width / 2 : 0) + p->width) % p->width,
              CLAMP(y, 0, p->height - 1));
}

static double resampled(const gn_image *p, double x, double y, bool nearest)
{
    if (nearest)
        return on_sphere(p, (int)floor(x + 0.5), (int)floor(y + 0.5));
    const int i = (int)floor(x), k = (int)floor(y);
    const double s = x - i, t = y - k;
    return (1 - t) * ((1 - s) * on_sphere(p, i, k) + s * on_sphere(p, i + 1, k)) +
           t * ((1 - s) * on_sphere(p, i, k + 1) + s * on_sphere(p, i + 1, k + 1));
}

TEST(remapping_wraps_at_the_seam_and_the_poles)
{
    enum { MAX = 100 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int count = 0; count < MAX; count++) {
        gn_remap_source source = {noise(random, 1 + 3 * count, 1 + count, 8),
                                  .nearest = count % 3 == 0};
        const int turn = source.plane.width * GN_REMAP_ONE;
        source.shift = g_rand_int_range(random, 0, turn);
        int32_t x[MAX], y[MAX];
        for (int i = 0; i < count; i++) {
            x[i] = g_rand_int_range(random, 0, turn);
            y[i] = g_rand_int_range(random, 0, source.plane.height * GN_REMAP_ONE + 1) -
                   GN_REMAP_ONE / 2;
        }
        EACH_ISA(isa)
        {
            uint8_t got[MAX + 1];
            got[count] = 77;
            GN_ISA_PICK(gn_remap, isa)->sample(got, &source, x, y, count);
            for (int i = 0; i < count; i++)
                assert_int_equal(
                    got[i], floor(0.5 + resampled(&source.plane,
                                                  (double)(x[i] + source.shift) / GN_REMAP_ONE,
                                                  (double)y[i] / GN_REMAP_ONE, source.nearest)));
            assert_int_equal(got[count], 77);
        }
        gn_image_free(&source.plane);
    }
}

TEST(angles_match_atan2)
{
    enum { COUNT = 1003 };
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    double x[COUNT], y[COUNT], got[GN_ISA_COUNT][COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = i < 9 ? i % 3 - 1 : g_rand_double_range(random, -2000, 2000);
        y[i] = i < 9 ? (int)(i / 3) - 1 : g_rand_double_range(random, -2000, 2000);
    }
    EACH_ISA(isa)
    {
        GN_ISA_PICK(gn_remap, isa)->angles(got[isa], y, x, COUNT);
        for (int i = 0; i < COUNT; i++)
            assert_true(fabs(got[isa][i] - atan2(y[i], x[i])) < 1e-11);
        assert_memory_equal(got[isa], got[0], sizeof got[0]);
    }
}

TEST(mixing_clamps_and_doubles_chroma)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int width = 1; width < 200; width++) {
        const int depth = width % 3 ? 8 : 12, halved = width % 4 < 2;
        const gn_mix mix = {{9539, -1747, 14686}, -(200 << (5 + depth)), 5 + depth};
        gn_image rows = noise(random, width, 3, depth);
        const void *in[3] = {gn_image_row(&rows, 0), gn_image_row(&rows, 1),
                             gn_image_row(&rows, 2)};
        EACH_ISA(isa)
        {
            uint8_t got[200];
            GN_ISA_PICK(gn_plane_rows, isa)->mix(got, in, depth > 8, halved, &mix, width);
            for (int x = 0; x < width; x++) {
                const double sum = 9539.0 * at(&rows, x, 0) - 1747.0 * at(&rows, x >> halved, 1) +
                                   14686.0 * at(&rows, x >> halved, 2);
                assert_int_equal(got[x], fmin(fmax(floor(sum / pow(2, mix.shift)) - 200, 0), 255));
            }
        }
        gn_image_free(&rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shrinking_averages_by_area),
        cmocka_unit_test(sums_are_exact),
        cmocka_unit_test(remapping_wraps_at_the_seam_and_the_poles),
        cmocka_unit_test(angles_match_atan2),
        cmocka_unit_test(mixing_clamps_and_doubles_chroma),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
