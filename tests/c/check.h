/* Assertions that name their line, and are never compiled out. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zoolet.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) CHECK((call) == ZOOLET_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(zoolet_last_error(), (words)))
#define ANY ZOOLET_ANY_VERSION

static void check(int holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, zoolet_last_error());
        exit(1);
    }
}

#endif
