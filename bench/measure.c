// usage: bench-measure COMMAND...
// Runs a command, and then prints a line with its seconds and its peak memory in bytes. A child of
// Python would count Python's memory as its own.
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    pid_t child;
    const double start = now();
    const int error = posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ);
    if (error) {
        fprintf(stderr, "%s: %s\n", argv[1], strerror(error));
        return 127;
    }
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || !WIFEXITED(status))
        return 1;
    printf("\n%.6f %ld\n", now() - start, usage.ru_maxrss * 1024);
    return WEXITSTATUS(status);
}
