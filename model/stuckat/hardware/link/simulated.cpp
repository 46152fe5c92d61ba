// stuckat_board under Verilator, with its UART pins bridged to a loopback TCP socket, bit by bit.
// Usage: simulated PORT CLOCKS_PER_BIT QUIET_CYCLES. It writes the port that it got to port.txt, and
// serves one client after another. After QUIET_CYCLES with both lines idle, it sleeps until more comes.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>

#include "Vstuckat_board.h"
#include "verilated.h"

static int listen_on(int port) {
    const int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(port);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener, generic, size) || listen(listener, 4) || getsockname(listener, generic, &size)) {
        std::perror("error: cannot listen");
        std::exit(1);
    }
    std::ofstream("port.txt") << ntohs(address.sin_port) << "\n";
    return listener;
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const long per_bit = std::atol(argv[2]), quiet_cycles = std::atol(argv[3]);
    std::signal(SIGPIPE, SIG_IGN);

    Vstuckat_board board;
    auto cycle = [&] {
        for (int level : {0, 1}) {
            board.clk = level;
            board.eval();
        }
    };
    board.rx = 1;
    for (int n = 0; n < 1000; ++n) cycle();  // the power-on reset

    const int listener = listen_on(std::atoi(argv[1])), on = 1;
    for (int client; (client = accept(listener, nullptr, nullptr)) >= 0; close(client)) {
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        std::deque<bool> levels;  // of rx, a bit time each
        long held = 0, since_start = -1, quiet = 0;
        unsigned char heard = 0;
        for (long now = 0;; ++now) {
            if (levels.empty() && (now % 1024 == 0 || quiet > quiet_cycles)) {
                pollfd waiting{client, POLLIN, 0};
                if (poll(&waiting, 1, quiet > quiet_cycles ? -1 : 0) > 0) {
                    unsigned char bytes[4096];
                    const ssize_t count = read(client, bytes, sizeof bytes);
                    if (count <= 0) break;
                    for (ssize_t n = 0; n < count; ++n)
                        for (int bit = 0; bit < 10; ++bit) levels.push_back((0x200 | bytes[n] << 1) >> bit & 1);
                }
            }
            board.rx = levels.empty() || levels.front();
            if (!levels.empty() && ++held == per_bit) {
                levels.pop_front();
                held = 0;
            }
            cycle();
            if (since_start >= 0 || !board.tx) ++since_start;
            if (since_start >= 0 && since_start % per_bit == per_bit / 2) {
                if (since_start / per_bit < 9) heard = heard >> 1 | board.tx << 7;
                else if (since_start = -1; board.tx && write(client, &heard, 1) < 0) break;
            }
            quiet = levels.empty() && since_start < 0 ? quiet + 1 : 0;
        }
    }
}
