// Leader election: three workers stand, and each leads in turn and writes a fenced report.
//
//   election DIRECTORY
#include <chrono>
#include <future>
#include <iostream>
#include <string>
#include <vector>

#include <zoolet.hpp>

using namespace std::chrono_literals;

static void work(const zoolet::Server &server, const std::string &name) {
    // In a real program each would be another process, with a server of its own or zoolet::connect.
    zoolet::Session zk = server.session();
    zk.ensure_path("/report");
    zoolet::Held leadership = zoolet::Election(zk, "/scheduler").campaign(name, 30s);

    // The check makes this fail if the leadership has been lost meanwhile.
    zk.multi(zoolet::Multi().check(leadership.path()).set("/report", "by " + name));
    std::cout << name << " leads, with the token " << leadership.token() << std::endl;
}

int main(int argc, char **argv) try {
    if (argc != 2 || argv[1][0] == '-') {
        std::cerr << "usage: election DIRECTORY\n";
        return 2;
    }
    zoolet::Server server{zoolet::Config(argv[1])};

    std::vector<std::future<void>> workers;
    for (const char *name : {"alpha", "beta", "gamma"})
        workers.push_back(std::async(std::launch::async, [&, name] { work(server, name); }));
    for (auto &worker : workers) worker.get();

    std::cout << "the last report is " << server.session().get("/report").data() << '\n';
} catch (const zoolet::Error &error) {
    std::cerr << "election: " << error.what() << '\n';
    return 1;
}
