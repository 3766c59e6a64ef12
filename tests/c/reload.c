/* Loads, uses and unloads the library that ZOOLET_LIBRARY names, on threads that then end. */
#include "check.h"

#include <dirent.h>
#include <dlfcn.h>

/* This program is not linked with the library, and `check` needs this. */
const char *zoolet_last_error(void) { return ""; }

static void *library;

static void (*find(const char *name))(void) {
    void (*function)(void);
    void *found = dlsym(library, name);
    CHECK(found != NULL);
    memcpy(&function, &found, sizeof found);
    return function;
}

#define LOADED(name) ((__typeof__(name) *)find(#name))

static void *use(void *unused) {
    struct tally heard = {0};
    zoolet_config *config;
    zoolet_server *server;
    zoolet_client *client;
    zoolet_session *zk;
    CHECK((library = dlopen(getenv("ZOOLET_LIBRARY"), RTLD_NOW | RTLD_LOCAL)) != NULL);
    OK(LOADED(zoolet_config_new)("data", &config));
    OK(LOADED(zoolet_config_set)(config, "clientPortAddress", "127.0.0.1"));
    OK(LOADED(zoolet_config_set)(config, "clientPort", "0"));
    OK(LOADED(zoolet_server_open)(config, &server));
    OK(LOADED(zoolet_client_new)(LOADED(zoolet_server_client_address)(server), &client));
    OK(LOADED(zoolet_server_session)(server, 0, NULL, &zk));
    LOADED(zoolet_session_free)(zk);
    OK(LOADED(zoolet_client_connect)(client, 0, NULL, &zk));
    OK(LOADED(zoolet_session_sync)(zk, TALLY(heard, )));
    /* An error's text is in a thread-local, whose destructor runs after `dlclose`. */
    CHECK(LOADED(zoolet_session_get)(zk, "/none", NULL, NULL) == ZOOLET_NO_NODE);
    LOADED(zoolet_session_free)(zk);
    LOADED(zoolet_client_free)(client);
    LOADED(zoolet_server_free)(server);
    LOADED(zoolet_config_free)(config);
    CHECK(heard.calls == 1 && dlclose(library) == 0);
    return unused;
}

static int count(const char *directory) {
    DIR *listing = opendir(directory);
    int entries = 0;
    while (readdir(listing)) entries++;
    closedir(listing);
    return entries;
}

static void a_hundred_rounds_of_dlopen_leave_nothing(void) {
    int threads = count("/proc/self/task"), descriptors = count("/proc/self/fd");
    for (int round = 0; round < 100; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, use, NULL) == 0 && pthread_join(thread, NULL) == 0);
        CHECK(count("/proc/self/fd") == descriptors);
        /* A thread that has been joined may be listed for a moment more. */
        UNTIL(count("/proc/self/task") == threads);
    }
}

int main(int argc, char **argv) {
    CASE(a_hundred_rounds_of_dlopen_leave_nothing);
    return 2;
}
