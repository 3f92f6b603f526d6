// Runs the whole job as a program does that has called setlocale(): host NAME VALUE...
#include <gnomon/capture.h>
#include <locale.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    gn_options *options = gn_options_create(gn_capture_options);
    gn_capture_summary summary = {0};
    gn_error err;
    bool ok = true;
    for (int i = 1; ok && i + 1 < argc; i += 2)
        ok = gn_options_set(options, argv[i], argv[i + 1], &err);
    ok = ok && gn_capture_run(&(gn_capture_params){options}, &summary, &err);
    for (char **line = summary.lines; ok && *line; line++)
        puts(*line);
    printf("%s\n%g\n", ok ? "done" : err.message, 0.5);
    gn_capture_summary_clear(&summary);
    gn_options_free(options);
    return 0;
}
