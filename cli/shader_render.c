#include <math.h>
#include <string.h>

#include "shader.h"

typedef struct request {
    const char *output, *expect, *diff;
    int frames;
    bool is_sequence;
    double tolerance;
    gn_shader_executor executor;
} request;

#define TO(member)    .to = GN_MEMBER(request, member)
#define GIVEN(member) .given = GN_MEMBER(request, member)

static const gn_option_group render_options = {
    "Render",
    (const gn_option[]){
        {"output", GN_OPTION_FILE, "OUT", NULL,
         "A PNG, JPEG, float TIFF or .npy file. {name} is the shader's, and {output} each of its "
         "outputs",
         .letter = 'o', TO(output)},
        {"frames", GN_OPTION_INT, "N", "1",
         "Render a sequence. Its numbers replace a %04d in OUT, or end the name", 1, 1000000,
         TO(frames), GIVEN(is_sequence)},
        {"expect", GN_OPTION_FILE, "REF", NULL, "Exit with 3 unless the picture matches this one",
         TO(expect)},
        {"tolerance", GN_OPTION_REAL, "T", "0", "By how much a channel may differ; white is 1", 0,
         1e38, TO(tolerance)},
        {"diff", GN_OPTION_FILE, "OUT", NULL,
         "Draw where the picture differs from --expect, if it does", TO(diff)},
        {"executor", GN_OPTION_CHOICE, "auto|interpreter|native", "auto",
         "What runs the shader. All give the same bits", TO(executor)},
        {0},
    },
};

typedef struct render {
    const cli_call *call;
    cli_shader shader;
    gn_image image, reference;
    request asked;
    const char *path, *attachment; // For {name} and {output}.
} render;

static void clear_render(render *r)
{
    cli_shader_close(&r->shader);
    gn_image_free(&r->image);
    gn_image_free(&r->reference);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(render, clear_render)

static char *number_frame(const render *r, const char *path, int frame)
{
    if (!path || !r->asked.is_sequence)
        return g_strdup(path);
    for (const char *percent = path; (percent = strchr(percent, '%')); percent++) {
        size_t digits = strspn(percent + 1, "0123456789");
        if (digits <= 2 && percent[1 + digits] == 'd')
            return g_strdup_printf("%.*s%0*d%s", (int)(percent - path), path,
                                   (int)g_ascii_strtoll(percent + 1, NULL, 10), frame,
                                   percent + digits + 2);
    }
    const char *extension = strrchr(path, '.');
    if (r->asked.frames == 1 || !extension)
        return g_strdup(path);
    return g_strdup_printf("%.*s_%04d%s", (int)(extension - path), path, frame, extension);
}

// The file that a pattern stands for in one frame, or NULL.
static char *frame_path(const render *r, const char *pattern, int frame)
{
    g_autofree char *numbered = number_frame(r, pattern, r->shader.values.frame + frame);
    g_autofree char *chosen =
        cli_shader_fill(numbered, "{output}", r->attachment ? r->attachment : "0");
    return cli_shader_path(chosen, r->path);
}

static bool convert_in_place(gn_image *image, int channels, gn_sample_type type, gn_error *err)
{
    g_auto(gn_image) old = *image;
    *image = (gn_image){.channels = channels, .type = type};
    return gn_image_convert(&old, image, err);
}

static bool write_frame(const render *r, const char *path, bool floats, gn_error *err)
{
    if (floats || r->image.type == GN_U8)
        return gn_image_write_signed(path, &r->image, err);
    g_auto(gn_image) bytes = {.channels = 4, .type = GN_U8};
    return gn_image_convert(&r->image, &bytes, err) && gn_image_write_signed(path, &bytes, err);
}

static double difference(float a, float b)
{
    return a == b || (isnan(a) && isnan(b)) ? 0 : isnan(a - b) ? INFINITY : fabs((double)a - b);
}

// Red where a pixel is off, and brighter the more; elsewhere the reference in dark grey.
static bool write_difference(const render *r, const float *errors, double worst, const char *path,
                             gn_error *err)
{
    g_auto(gn_image) picture = {.channels = 3, .type = GN_U8};
    if (!gn_image_convert(&r->reference, &picture, err))
        return false;
    uint8_t *pixel = picture.data;
    for (size_t i = 0; i < (size_t)picture.width * picture.height; i++, pixel += 3) {
        memset(pixel, errors[i] ? 0 : (pixel[0] + 2 * pixel[1] + pixel[2]) / 12, 3);
        if (errors[i])
            pixel[0] = (uint8_t)(128 + 127 * fmin(errors[i] / fmin(worst, 1), 1));
    }
    return gn_image_write_signed(path, &picture, err);
}

// The render is first rounded and clamped as the reference's samples are.
static int compare(render *r, const char *path, const char *diff, gn_error *err)
{
    gn_image *want = &r->reference;
    int channels = gn_shader_is_opaque(r->shader.shader) || want->channels % 2 ? 3 : 4;
    double tolerance = r->asked.tolerance;
    double slack = want->type < GN_F16 ? 1e-7 : 0; // One step of 1/255 is not exact as floats.
    g_auto(gn_image) got = {.channels = channels, .type = want->type};
    g_auto(gn_image) errors = {want->width, want->height, 1, GN_F32}; // Those past the tolerance.
    if (!gn_image_convert(&r->image, &got, err) || !convert_in_place(&got, channels, GN_F32, err) ||
        !convert_in_place(want, channels, GN_F32, err) || !gn_image_alloc(&errors, err))
        return cli_report(err);
    long long wrong = 0;
    double worst = 0;
    int worst_x = 0, worst_row = 0;
    for (int row = 0; row < got.height; row++) {
        const float *a = gn_image_row(&got, row), *b = gn_image_row(want, row);
        for (int x = 0; x < got.width; x++) {
            double error = 0;
            for (int c = 0; c < channels; c++)
                error = fmax(error, difference(*a++, *b++));
            wrong += error > tolerance + slack;
            ((float *)gn_image_row(&errors, row))[x] = error > tolerance + slack ? (float)error : 0;
            if (error > worst)
                worst = error, worst_x = x, worst_row = row;
        }
    }
    if (!wrong) {
        cli_print("%s: matches; the largest difference is %g", path, worst);
        return CLI_DONE;
    }
    cli_print("%s: %lld pixels differ by more than %g; the most, %g, at pixel %d,%d", path, wrong,
              tolerance, worst, worst_x, gn_shader_row(r->shader.state, worst_row));
    return !diff || write_difference(r, errors.data, worst, diff, err) ? CLI_FAULT_FOUND
                                                                       : cli_report(err);
}

static bool read_reference(render *r, int frame, gn_error *err)
{
    g_autofree char *path = frame_path(r, r->asked.expect, frame);
    gn_image_free(&r->reference);
    return !path || gn_image_read(path, NULL, &r->reference, err);
}

static bool check_size(const render *r, const char *path, gn_error *err)
{
    return (r->reference.width == r->image.width && r->reference.height == r->image.height) ||
           cli_fail(err, "%s is %dx%d, and the render %dx%d", path, r->reference.width,
                    r->reference.height, r->image.width, r->image.height);
}

static int render_frame(render *r, int frame)
{
    g_autofree char *output = frame_path(r, r->asked.output, frame);
    g_autofree char *expected = frame_path(r, r->asked.expect, frame);
    g_autofree char *diff = frame_path(r, r->asked.diff, frame);
    gn_image_format format = output ? gn_image_format_of(output) : GN_FORMAT_NPY;
    bool floats = format == GN_FORMAT_NPY || format == GN_FORMAT_TIFF;
    gn_shader_render_params params = {
        .executor = r->asked.executor,
        .workers = r->shader.values.workers,
        .frames_to_come = r->asked.frames - frame - 1,
        .to_u8 = !floats && !expected,
        .opaque = gn_shader_is_opaque(r->shader.shader) && format != GN_FORMAT_NPY,
        .monitor = r->call->monitor,
    };
    cli_shader_seek(&r->shader, frame);
    gn_error err;
    if ((output && !cli_shader_check_output(r->call, output, expected, &err)) ||
        (diff && !cli_shader_check_output(r->call, diff, expected, &err)) ||
        (frame && !read_reference(r, frame, &err)) ||
        !gn_shader_render(r->shader.state, &params, &r->image, &err) ||
        (expected && !check_size(r, expected, &err)) ||
        (output && !write_frame(r, output, floats, &err)))
        return cli_report(&err);
    return expected ? compare(r, expected, diff, &err) : CLI_DONE;
}

static int render_frames(render *r)
{
    gn_error err;
    if (!read_reference(r, 0, &err))
        return cli_report(&err);
    if (r->reference.data && !r->shader.values.has_size &&
        !gn_shader_set_size(r->shader.state, r->reference.width, r->reference.height, &err))
        return cli_report(&err);
    int result = CLI_DONE;
    for (int frame = 0; frame < r->asked.frames; frame++) {
        int code = render_frame(r, frame);
        if (code != CLI_DONE && code != CLI_FAULT_FOUND)
            return code;
        result = MAX(result, code);
    }
    return result;
}

static bool names_outputs(const char *pattern)
{
    return pattern && strstr(pattern, "{output}");
}

static int render_file(const cli_call *call, const char *path)
{
    g_auto(render) r = {call, .path = path};
    gn_options_fill(call->options, &render_options, &r.asked);
    gn_error err;
    if (!cli_shader_open(&r.shader, call, &(cli_shader_params){path, r.asked.is_sequence}, &err))
        return cli_report(&err);
    r.attachment = r.shader.values.attachment;
    if (r.attachment || !names_outputs(r.asked.output ? r.asked.output : r.asked.expect) ||
        !gn_shader_output(r.shader.shader, 0))
        return render_frames(&r);
    int result = CLI_DONE;
    for (size_t i = 0; (r.attachment = gn_shader_output(r.shader.shader, i)); i++) {
        int code = gn_shader_set_output(r.shader.state, r.attachment, &err) ? render_frames(&r)
                                                                            : cli_report(&err);
        if (code != CLI_DONE && code != CLI_FAULT_FOUND)
            return code;
        result = MAX(result, code);
    }
    return result;
}

static int run_render(const cli_call *call)
{
    request asked;
    gn_options_fill(call->options, &render_options, &asked);
    if (!asked.output && !asked.expect)
        return cli_error("give -o OUT, or --expect REF");
    if (asked.diff && !asked.expect)
        return cli_error("--diff needs --expect REF");
    gn_error err;
    if (!cli_shader_check_pattern(call, "output", asked.output, &err) ||
        !cli_shader_check_pattern(call, "diff", asked.diff, &err))
        return cli_report(&err);
    return cli_shader_each(call, render_file);
}

const cli_command cli_shader_render = {
    "shader render",
    "FILE...",
    "Draw a picture or a sequence, or compare with a reference",
    {&render_options, &cli_shader_options},
    run_render,
};
