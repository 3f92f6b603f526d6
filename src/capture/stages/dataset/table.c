// poses.csv: a row for each frame.
#include <math.h>

#include "base/locale.h"
#include "capture/stages/dataset/dataset.h"

// A spreadsheet would take some names for formulas.
static void add_text(GString *text, const char *field)
{
    const bool is_formula = *field && strchr("=+-@", *field);
    g_auto(GStrv) parts = g_strsplit(field, "\"", 0);
    g_autofree char *escaped = g_strjoinv("\"\"", parts);
    if (is_formula || strpbrk(field, ",;\""))
        g_string_append_printf(text, "\"%s%s\",", is_formula ? "'" : "", escaped);
    else
        g_string_append_printf(text, "%s,", field);
}

static void add_number(GString *text, int decimals, double value)
{
    if (!isnan(value))
        g_string_append_printf(text, "%.*f", decimals,
                               fabs(value) < 0.5 * pow(10, -decimals) ? 0 : value); // Never "-0".
    g_string_append_c(text, ',');
}

static void add_pose(GString *text, const gn_pose *pose)
{
    if (pose->loss != GN_POSED) {
        g_string_append(text, ",,,,,,,");
        return;
    }
    const gn_rotation r =
        gn_rotation_tidy(gn_rotation_inverse(gn_rotation_from_matrix(pose->rotation)));
    for (int i = 0; i < 3; i++)
        add_number(text, 6, pose->position[i]);
    for (int i = 0; i < 4; i++)
        add_number(text, 9, (double[]){r.w, r.x, r.y, r.z}[i]);
}

static void add_place(GString *text, const gn_project *project, const gn_shot *shot)
{
    double place[3];
    gn_shot_place(project, shot, place);
    for (int i = 0; i < 3; i++)
        add_number(text, i < 2 ? 8 : 3, place[i]);
}

bool gn_write_pose_table(gn_context *ctx, const gn_placed *placed, gn_error *err)
{
    GN_IN_C_LOCALE;
    const gn_walks *walks = &placed->walks;
    const gn_scene *scene = &placed->scene;
    const bool with_gps = !ctx->faces->no_gps;
    g_autofree unsigned *points = g_new0(unsigned, walks->count + 1);
    for (size_t i = 0; i < scene->observation_count; i++)
        points[scene->observations[i].frame]++;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "name,input,time,x,y,z,qw,qx,qy,qz,points,%slost\n",
                    with_gps ? "latitude,longitude,altitude," : "");
    for (size_t i = 0; i < walks->count; i++) {
        const gn_shot *shot = &walks->shots[i];
        add_text(text, shot->stem);
        add_text(text, shot->input);
        add_number(text, 3, shot->moment.time);
        add_pose(text, &scene->poses[i]);
        add_number(text, 0, points[i]);
        if (with_gps)
            add_place(text, ctx->project, shot);
        add_text(text, placed->solved[i] ? gn_loss_cause(scene->poses[i].loss) : "not solved yet");
        text->str[text->len - 1] = '\n';
    }
    return gn_project_update(ctx->project, &(gn_output){GN_POSE_TABLE}, text->str, text->len, err);
}
