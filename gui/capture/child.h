// A run of the `gnomon` command, heard through its line protocol. It does not outlive this process.
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

typedef enum child_end { CHILD_DONE, CHILD_PARTIAL, CHILD_CANCELLED, CHILD_FAILED } child_end;

typedef struct child_listener {
    void (*log)(void *user, const char *line);
    void (*progress)(void *user, const char *text, double fraction); // Below 0 if unknown.
    // The last call, after which the child is freed. There is a message if it failed.
    void (*ended)(void *user, child_end end, const char *message);
    void *user;
} child_listener;

typedef struct child child;

// `words` are those after `command`, up to NULL. Its messages name options as the library does.
child *child_start(const char *command, const char *const *words, const child_listener *listener,
                   GError **error);

// Asks it to stop, and kills it if it has not after so long.
void child_cancel(child *self, unsigned grace_milliseconds);

// The same words as a command for a shell, to g_free().
char *child_command_line(const char *const *words);
