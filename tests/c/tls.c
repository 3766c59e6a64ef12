/* TLS writes with vectors, which can raise SIGPIPE. The clients here are OpenSSL's. */
#include "check.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <signal.h>

/* A free port, which stays ours while `*holder` is open. */
static struct sockaddr_in reserve_port(int *holder) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    *holder = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(setsockopt(*holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    CHECK(bind(*holder, (struct sockaddr *)&address, size) == 0);
    CHECK(getsockname(*holder, (struct sockaddr *)&address, &size) == 0);
    return address;
}

static zoolet_server *open_secure_server(const char *port) {
    CHECK(system("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                 "-subj /CN=127.0.0.1 -keyout key -out crt 2> log && cat key crt > pem") == 0);
    zoolet_config *config;
    zoolet_server *server;
    OK(zoolet_config_in_memory(&config));
    OK(zoolet_config_set(config, "secureClientPort", port));
    OK(zoolet_config_set(config, "ssl.keyStore.location", "pem"));
    OK(zoolet_config_set(config, "ssl.clientAuth", "none"));
    OK(zoolet_config_set(config, "maxClientCnxns", "0"));
    OK(zoolet_server_open(config, &server));
    zoolet_config_free(config);
    return server;
}

static uint32_t read_length(SSL *tls) {
    uint32_t length;
    CHECK(SSL_read(tls, &length, 4) == 4);
    return ntohl(length);
}

static void tls_clients_that_vanish_raise_no_sigpipe(void) {
    static const unsigned char hello[49] = {[3] = 45, [18] = 0x27, [19] = 0x10, [31] = 16};
    static const unsigned char get[21] = {[3] = 17, [7] = 1, [11] = 4, [15] = 4, '/', 'b', 'i', 'g'};
    static char big[200000];
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    int holder;
    struct sockaddr_in address = reserve_port(&holder);
    char hosts[32];
    snprintf(hosts, sizeof hosts, "127.0.0.1:%d", ntohs(address.sin_port));
    zoolet_server *server = open_secure_server(strchr(hosts, ':') + 1);

    zoolet_client *client;
    zoolet_session *zk;
    OK(zoolet_client_new(hosts, &client));
    OK(zoolet_client_set(client, "client.secure", "true"));
    OK(zoolet_client_set(client, "ssl.trustStore.location", "crt"));
    OK(zoolet_client_connect(client, 0, NULL, &zk));
    OK(zoolet_session_create(zk, "/big", big, sizeof big, NULL, NULL, NULL));

    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    for (int i = 0; i < 1000; i++) {
        int connection = socket(AF_INET, SOCK_STREAM, 0);
        SSL *tls = SSL_new(context);
        CHECK(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
        CHECK(connect(connection, (struct sockaddr *)&address, sizeof address) == 0);
        CHECK(SSL_set_fd(tls, connection) == 1 && SSL_connect(tls) == 1);
        CHECK(SSL_write(tls, hello, sizeof hello) == sizeof hello);
        int length = (int)read_length(tls);
        CHECK(length < 64 && SSL_read(tls, big, length) == length);
        for (int j = 0; j < 4; j++) CHECK(SSL_write(tls, get, sizeof get) == sizeof get);
        /* Half leave within a reply, and half before one. None says goodbye. */
        if (i % 2) CHECK(read_length(tls) > sizeof big);
        SSL_free(tls);
        close(connection);
    }
    OK(zoolet_session_sync(zk, NULL));
    SSL_CTX_free(context);
    zoolet_session_free(zk);
    zoolet_client_free(client);
    zoolet_server_free(server);
    close(holder);
}

int main(int argc, char **argv) {
    CASE(tls_clients_that_vanish_raise_no_sigpipe);
    return 2;
}
