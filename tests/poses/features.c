#include "support.h"

#include "poses/match.h"
#include "poses/products.h"

enum { WIDTH = 512, SPOTS = 150 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_bytes, gn_bytes_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_image, gn_image_free)

typedef struct spot {
    double ray[3], size, contrast;
} spot;

// Gaussian spots on the sphere, which is tipped about the x axis.
static gn_image paint(const spot *spots, int count, double tip)
{
    gn_error err;
    gn_image image = {WIDTH, WIDTH / 2, 1, GN_U8};
    assert_ok(gn_image_alloc(&image, &err));
    for (int i = 0; i < WIDTH * WIDTH / 2; i++) {
        const int row = i / WIDTH;
        const double across = ((i % WIDTH + 0.5) / WIDTH - 0.5) * 2 * M_PI;
        const double down = ((row + 0.5) / WIDTH - 0.25) * 2 * M_PI;
        const double x = cos(down) * sin(across), y = sin(down), z = cos(down) * cos(across);
        const double ray[3] = {x, cos(tip) * y - sin(tip) * z, sin(tip) * y + cos(tip) * z};
        double level = 128.5;
        for (const spot *s = spots; s < spots + count; s++) {
            const double fall = (1 - ray[0] * s->ray[0] - ray[1] * s->ray[1] - ray[2] * s->ray[2]) /
                                (s->size * s->size);
            level += fall < 8 ? s->contrast * exp(-fall) : 0;
        }
        ((uint8_t *)image.data)[i] = (uint8_t)CLAMP(level, 0, 255);
    }
    return image;
}

static spot spot_at(double across, double down, double size, double contrast)
{
    return (spot){{cos(down) * sin(across), sin(down), cos(down) * cos(across)}, size, contrast};
}

static gn_bytes features_of(const gn_image *luma, const gn_image *mask)
{
    gn_error err;
    gn_bytes bytes;
    assert_ok(gn_features_find(&(gn_features_params){.picture = &(gn_ycbcr){{*luma}}, .mask = mask},
                               &bytes, &err));
    assert_true(gn_features_valid(bytes.data, bytes.size));
    return bytes;
}

static double pixels_between(const float a[3], const double b[3])
{
    return hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]) * WIDTH / (2 * M_PI);
}

TEST(spots_are_found_where_they_are_at_any_latitude_and_on_the_seam)
{
    spot spots[13];
    for (int i = 0; i < 13; i++)
        spots[i] = spot_at(M_PI + 2.4 * (i - 6.001), 0.21 * (i - 6.01), 0.02 + 0.008 * (i % 4),
                           i % 2 ? 90 : -90);
    g_auto(gn_image) luma = paint(spots, 13, 0);
    g_auto(gn_bytes) bytes = features_of(&luma, NULL);
    const gn_features *features = (const gn_features *)bytes.data;
    for (int i = 0; i < 13; i++) {
        int found = 0;
        for (const gn_keypoint *k = features->keypoints; k < features->keypoints + features->count;
             k++)
            found += pixels_between(k->ray, spots[i].ray) < 0.08 &&
                     fabs(k->size / spots[i].size - 1) < 0.12;
        assert_int_equal(found, 1);
    }
}

static void scatter(spot spots[SPOTS])
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < SPOTS; i++)
        spots[i] =
            spot_at(g_rand_double_range(random, -0.7, 0.7), g_rand_double_range(random, -0.5, 0.5),
                    g_rand_double_range(random, 0.015, 0.04), g_rand_double_range(random, -70, 70));
}

TEST(features_match_when_tipped_towards_a_pole)
{
    spot spots[SPOTS];
    scatter(spots);
    const double tip = 0.9;
    g_auto(gn_image) level = paint(spots, SPOTS, 0), tipped = paint(spots, SPOTS, tip);
    g_auto(gn_bytes) a = features_of(&level, NULL), b = features_of(&tipped, NULL);
    const gn_features *of_a = (const gn_features *)a.data, *of_b = (const gn_features *)b.data;
    g_autoptr(GArray) matches = gn_match_all(of_a, of_b, GN_MAX_FEATURES);
    int right = 0;
    for (unsigned i = 0; i < matches->len; i++) {
        const float *r = of_b->keypoints[GN_MATCH(matches, i)->b].ray;
        const double back[3] = {r[0], cos(tip) * r[1] - sin(tip) * r[2],
                                sin(tip) * r[1] + cos(tip) * r[2]};
        right += pixels_between(of_a->keypoints[GN_MATCH(matches, i)->a].ray, back) < 0.3;
    }
    assert_true(of_a->count > 60 && right > 0.7 * of_a->count && right > 0.85 * matches->len);
}

TEST(every_instruction_set_gives_the_same_bytes)
{
    spot spots[SPOTS];
    scatter(spots);
    g_auto(gn_image) luma = paint(spots, 40, 1.2);
    g_auto(gn_bytes) best = features_of(&luma, NULL);
    for (gn_isa isa = 0, end = gn_isa_best(); isa < end; isa++) {
        g_setenv("GNOMON_ISA", gn_isa_name(isa), true);
        g_auto(gn_bytes) other = features_of(&luma, NULL);
        g_unsetenv("GNOMON_ISA");
        assert_int_equal(other.size, best.size);
        assert_memory_equal(other.data, best.data, best.size);
    }
}

TEST(masked_black_and_tiny_pictures_have_fewer_or_none)
{
    spot spots[SPOTS];
    scatter(spots);
    g_auto(gn_image) luma = paint(spots, 40, 0);
    g_auto(gn_bytes) right =
        features_of(&luma, &(gn_image){2, 1, 1, GN_U8, 2, (uint8_t[]){0, 255}});
    const gn_features *features = (const gn_features *)right.data;
    assert_true(features->count > 5);
    assert_true(features->masked == 0.5f);
    for (int i = 0; i < features->count; i++)
        assert_true(features->keypoints[i].ray[0] > 0);

    g_auto(gn_bytes) tiny = features_of(&(gn_image){1, 1, 1, GN_U8, 1, luma.data}, NULL);
    memset(luma.data, 0, luma.stride * luma.height);
    g_auto(gn_bytes) black = features_of(&luma, NULL);
    assert_int_equal(tiny.size, sizeof *features);
    assert_int_equal(black.size, sizeof *features);

    gn_error err;
    gn_bytes none;
    assert_refused(gn_features_find(&(gn_features_params){.path = "/no/such.jpg"}, &none, &err),
                   "/no/such.jpg");
}

TEST(nearest_descriptors_are_those_of_a_plain_search)
{
    enum { A = 13, B = 75 };
    gn_descriptor all[A + B];
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t i = 0; i < sizeof all; i++)
        ((uint8_t *)all)[i] = (uint8_t)g_rand_int_range(random, 0, i % 64 ? 48 : 128);
    for (gn_isa isa = 0; isa <= gn_isa_best(); isa++)
        for (int count = 1; count <= B; count += 2) {
            gn_nearest nearest[A];
            uint16_t columns[B];
            int column_best[B] = {0};
            GN_ISA_PICK(gn_products, isa)->nearest(all, A, all + A, count, nearest, columns);
            for (int a = 0; a < A; a++) {
                int products[B] = {0}, above_second = 0, at_second = count == 1;
                for (int i = 0; i < count * 64; i++)
                    products[i / 64] += all[a].bins[i % 64] * all[A + i / 64].bins[i % 64];
                assert_int_equal(products[nearest[a].index], nearest[a].best);
                for (int b = 0; b < count; b++) {
                    above_second += b != nearest[a].index && products[b] > nearest[a].second;
                    at_second += b != nearest[a].index && products[b] == nearest[a].second;
                    column_best[b] = MAX(column_best[b], products[b]);
                }
                assert_true(!above_second && at_second && nearest[a].second <= nearest[a].best);
            }
            for (int b = 0; b < count; b++)
                assert_int_equal(columns[b], column_best[b]);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spots_are_found_where_they_are_at_any_latitude_and_on_the_seam),
        cmocka_unit_test(features_match_when_tipped_towards_a_pole),
        cmocka_unit_test(every_instruction_set_gives_the_same_bytes),
        cmocka_unit_test(masked_black_and_tiny_pictures_have_fewer_or_none),
        cmocka_unit_test(nearest_descriptors_are_those_of_a_plain_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
