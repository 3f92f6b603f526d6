// "read" the job's file, or "encode" its image in that file's format.
#include "module.h"

void bench_prepare(const bench_job *wanted)
{
    job = wanted;
}

double bench_run(void)
{
    const gn_image given = job_image();
    const gn_image_write_params params = {gn_image_format_of(job->path)};
    gn_image read = {0};
    gn_bytes encoded = {0};
    check(job_is("read") ? gn_image_read(job->path, NULL, &read, &err)
                         : gn_image_encode(&given, &params, &encoded, &err));
    gn_image_free(&read);
    gn_bytes_free(&encoded);
    return 0;
}

void bench_finish(void)
{
}
