#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static int enter_folder(void **state)
{
    *state = g_dir_make_tmp(NULL, NULL);
    umask(022);
    return chdir(*state);
}

static int remove_folder(void **state)
{
    gn_folder_remove(*state);
    g_free(*state);
    return 0;
}

static mode_t mode_of(const char *path)
{
    struct stat info;
    assert_int_equal(lstat(path, &info), 0);
    return info.st_mode;
}

TEST(a_link_stays_and_its_file_keeps_its_permissions)
{
    gn_error err;
    assert_ok(gn_file_write("file", "old", 3, &err));
    assert_int_equal(mode_of("file"), S_IFREG | 0644);
    assert_int_equal(chmod("file", 0660) | symlink("file", "link"), 0);
    assert_ok(gn_file_write("link", "new", 3, &err));
    g_autofree char *text = gn_file_read_text("file", 3, &err);
    assert_string_equal(text, "new");
    assert_int_equal(mode_of("file"), S_IFREG | 0660);
    assert_true(S_ISLNK(mode_of("link")));
}

TEST(a_pipe_is_not_replaced)
{
    gn_error err;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_refused(gn_file_write("pipe", "", 0, &err), "pipe: cannot write: not a regular file");
    assert_true(S_ISFIFO(mode_of("pipe")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_stays_and_its_file_keeps_its_permissions),
        cmocka_unit_test(a_pipe_is_not_replaced),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
