// Stands in for libFuzzer in ordinary builds: runs a folder of seeds and seeded mutations of them.
#include <string.h>

#include "base/file.h"
#include "fuzz/fuzzer.h"

enum { MUTANTS = 1000 };

static void run_mutant(const gn_mapped *seed, GRand *random, int changes)
{
    const bool cut = changes && g_rand_int_range(random, 0, 4) == 0;
    const int size = cut ? g_rand_int_range(random, 1, (int)seed->size + 1) : (int)seed->size;
    g_autofree uint8_t *bytes = g_malloc(size);
    memcpy(bytes, seed->data, size);
    while (changes--) {
        const uint8_t other = bytes[g_rand_int_range(random, 0, size)];
        bytes[g_rand_int_range(random, 0, size)] =
            g_rand_boolean(random) ? other : (uint8_t)g_rand_int(random);
    }
    LLVMFuzzerTestOneInput(bytes, size);
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) names = argc == 2 ? gn_folder_list(argv[1], NULL) : NULL;
    g_return_val_if_fail(names && names->len > 0, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(argv[1], names->pdata[i], NULL);
        g_auto(gn_mapped) seed = {0};
        if (!gn_file_map(path, &seed, NULL) || !seed.size)
            return 1;
        for (unsigned k = 0; k <= MUTANTS / names->len; k++)
            run_mutant(&seed, random, k ? g_rand_int_range(random, 1, 5) : 0);
    }
    return 0;
}
