// "read" the job's file, or "write" its image there.
#include "module.h"

void bench_prepare(const bench_job *wanted)
{
    job = wanted;
}

double bench_run(void)
{
    const gn_image given = job_image();
    gn_image read = {0};
    check(job_is("read") ? gn_image_read(job->path, NULL, &read, &err)
                         : gn_image_write(job->path, &given, NULL, &err));
    gn_image_free(&read);
    return 0;
}

void bench_finish(void)
{
}
