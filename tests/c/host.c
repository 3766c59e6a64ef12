/* The library is a guest: its panics, its sockets and its threads must not harm the program. */
#include "check.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

/* Rust panics if the monotonic clock fails, so this injects one into the shipped library. */
static pid_t victim;

int clock_gettime(clockid_t clock, struct timespec *time) {
    pid_t self = gettid();
    if (clock == CLOCK_MONOTONIC &&
        __atomic_compare_exchange_n(&victim, &self, 0, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_clock_gettime, clock, time);
}

struct thread {
    pid_t id;
    char name[32];
    unsigned long long blocked;
};

/* All but the main one. */
static int list_threads(struct thread threads[static 16]) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks)) != NULL;) {
        struct thread thread = {.id = atoi(task->d_name)};
        char line[256];
        if (thread.id == 0 || thread.id == getpid()) continue;
        sprintf(line, "/proc/self/task/%d/status", thread.id);
        FILE *status = fopen(line, "r");
        if (status == NULL) continue;
        while (fgets(line, sizeof line, status)) {
            sscanf(line, "Name: %31s", thread.name);
            sscanf(line, "SigBlk: %llx", &thread.blocked);
        }
        fclose(status);
        CHECK(count < 16);
        threads[count++] = thread;
    }
    closedir(tasks);
    return count;
}

static void a_panic_in_a_call_is_a_status(void) {
    zoolet_server *server = open_server();
    zoolet_session *zk = open_session(server);
    __atomic_store_n(&victim, gettid(), __ATOMIC_SEQ_CST);
    FAILS(zoolet_session_sync(zk, NULL), ZOOLET_SYSTEM_ERROR, "internal error");
    OK(zoolet_session_sync(zk, NULL));
    zoolet_session_free(zk);
    zoolet_server_free(server);
}

static void on_news(void *user_data, const zoolet_server_event *event) {
    if (event->kind == ZOOLET_SERVER_GAVE_UP) tally_call(user_data, event->failure);
}

static void a_panic_in_an_engine_stops_that_server_alone(void) {
    struct tally news = {0};
    struct thread threads[16];
    zoolet_server_state *state;
    zoolet_status status;
    pid_t engine = 0;
    zoolet_server *server = open_server();
    zoolet_session *zk = open_session(server);
    for (int i = list_threads(threads); i-- > 0;)
        if (strcmp(threads[i].name, "zoolet-engine") == 0) engine = threads[i].id;
    zoolet_server *bystander = open_server();
    zoolet_session *other = open_session(bystander);
    OK(zoolet_server_on_event(server, on_news, &news, NULL, NULL));
    CHECK(engine != 0);
    __atomic_store_n(&victim, engine, __ATOMIC_SEQ_CST);
    UNTIL((status = zoolet_session_set(zk, "/", "x", 1, ANY, NULL, NULL)) != ZOOLET_OK);
    CHECK(status == ZOOLET_SYSTEM_ERROR || status == ZOOLET_CONNECTION_LOSS);
    UNTIL(LOAD(news.calls));
    OK(zoolet_server_status(server, &state));
    CHECK(state->role == ZOOLET_ROLE_STOPPED && state->failure == ZOOLET_SYSTEM_ERROR);
    CHECK(news.last == ZOOLET_SYSTEM_ERROR && strstr(state->failure_message, "panic"));
    OK(zoolet_session_set(other, "/", "x", 1, ANY, NULL, NULL));
    zoolet_server_state_free(state);
    zoolet_session_free(zk);
    zoolet_session_free(other);
    zoolet_server_free(server);
    zoolet_server_free(bystander);
}

static void clients_that_vanish_raise_no_sigpipe(void) {
    static const unsigned char hello[49] = {[3] = 45, [18] = 0x27, [19] = 0x10, [31] = 16};
    static const unsigned char get[21] = {[3] = 17, [7] = 1, [11] = 4, [15] = 4, '/', 'b', 'i', 'g'};
    static char big[200000];
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    zoolet_server *server = open_server();
    zoolet_session *zk = open_session(server);
    OK(zoolet_session_create(zk, "/big", big, sizeof big, NULL, NULL, NULL));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    address.sin_port = htons(atoi(strchr(zoolet_server_client_address(server), ':') + 1));
    for (int i = 0; i < 1000; i++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        uint32_t length;
        CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
        CHECK(send(client, hello, sizeof hello, MSG_NOSIGNAL) == sizeof hello);
        CHECK(recv(client, &length, 4, MSG_WAITALL) == 4 && ntohl(length) < 64);
        CHECK(recv(client, big, ntohl(length), MSG_WAITALL) == ntohl(length));
        for (int j = 0; j < 4; j++) CHECK(send(client, get, sizeof get, MSG_NOSIGNAL) == sizeof get);
        /* Half leave within a reply, and half before one, which is what gives EPIPE. */
        if (i % 2) CHECK(recv(client, &length, 4, MSG_WAITALL) == 4 && ntohl(length) > sizeof big);
        close(client);
    }
    OK(zoolet_session_sync(zk, NULL));
    zoolet_session_free(zk);
    zoolet_server_free(server);
}

struct signals {
    void (*handlers[32])(int);
    int is_blocked[32];
};

static struct signals signals_now(void) {
    struct signals now = {{0}, {0}};
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        now.handlers[number] = action.sa_handler;
        now.is_blocked[number] = sigismember(&mask, number);
    }
    return now;
}

static void signals_stay_the_programs(void) {
    struct tally done = {0};
    struct thread threads[16];
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    struct signals before = signals_now(), after;
    zoolet_ensemble *ensemble;
    OK(zoolet_ensemble_start(1, NULL, 0, NULL, &ensemble));
    zoolet_session *zk = connect_to(zoolet_ensemble_hosts(ensemble));
    OK(zoolet_session_sync(zk, TALLY(done, )));
    UNTIL(LOAD(done.destroyed));
    after = signals_now();
    CHECK(memcmp(&before, &after, sizeof after) == 0);

    int count = list_threads(threads);
    CHECK(count >= 4); /* The engine's, the disk's, the session's and the dispatcher's. */
    for (int i = 0; i < count; i++) {
        for (int number = 1; number < 32; number++) {
            int is_open = number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                          number == SIGILL || number == SIGKILL || number == SIGSTOP;
            CHECK((int)(threads[i].blocked >> (number - 1) & 1) == !is_open);
        }
    }
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    for (int i = 0, number; i < 100; i++) {
        CHECK(kill(getpid(), SIGTERM) == 0);
        OK(zoolet_session_sync(zk, NULL));
        CHECK(sigwait(&set, &number) == 0 && number == SIGTERM);
    }
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    zoolet_session_free(zk);
    zoolet_ensemble_free(ensemble);
    after = signals_now();
    CHECK(memcmp(&before, &after, sizeof after) == 0);
}

int main(int argc, char **argv) {
    CASE(a_panic_in_a_call_is_a_status);
    CASE(a_panic_in_an_engine_stops_that_server_alone);
    CASE(clients_that_vanish_raise_no_sigpipe);
    CASE(signals_stay_the_programs);
    return 2;
}
