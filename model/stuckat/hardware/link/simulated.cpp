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

#include "Vtop.h"
#include "verilated.h"

static const int ON = 1;

static int listen_on(int port) {
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &ON, sizeof ON);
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
    const long per_bit = std::atol(argv[2]);
    const long quiet_cycles = std::atol(argv[3]);
    std::signal(SIGPIPE, SIG_IGN);

    Vtop board;
    auto cycle = [&] {
        for (int level : {0, 1}) {
            board.clk = level;
            board.eval();
        }
    };
    board.rx = 1;
    for (int n = 0; n < 1000; ++n) cycle();  // the power-on reset

    const int listener = listen_on(std::atoi(argv[1]));
    for (int client; (client = accept(listener, nullptr, nullptr)) >= 0; close(client)) {
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &ON, sizeof ON);
        std::deque<bool> rx_bits;    // still to send to the board
        long rx_clocks = 0;          // since the bit began
        long tx_clocks = -1;         // since the start bit began; -1 between bytes
        long quiet = 0;
        unsigned char tx_byte = 0;
        for (long now = 0;; ++now) {
            if (rx_bits.empty() && (now % 1024 == 0 || quiet > quiet_cycles)) {
                pollfd waiting{client, POLLIN, 0};
                if (poll(&waiting, 1, quiet > quiet_cycles ? -1 : 0) > 0) {
                    unsigned char bytes[4096];
                    const ssize_t count = read(client, bytes, sizeof bytes);
                    if (count <= 0) break;
                    for (ssize_t n = 0; n < count; ++n)  // a start bit, 8 data bits and a stop bit
                        for (int bit = 0; bit < 10; ++bit) rx_bits.push_back((0x200 | bytes[n] << 1) >> bit & 1);
                }
            }
            board.rx = rx_bits.empty() || rx_bits.front();
            if (!rx_bits.empty() && ++rx_clocks == per_bit) {
                rx_bits.pop_front();
                rx_clocks = 0;
            }
            cycle();
            if (tx_clocks >= 0 || !board.tx) ++tx_clocks;
            if (tx_clocks >= 0 && tx_clocks % per_bit == per_bit / 2) {
                if (tx_clocks / per_bit < 9) {
                    tx_byte = tx_byte >> 1 | board.tx << 7;
                } else {  // the stop bit
                    tx_clocks = -1;
                    if (board.tx && write(client, &tx_byte, 1) < 0) break;
                }
            }
            quiet = rx_bits.empty() && tx_clocks < 0 ? quiet + 1 : 0;
        }
    }
}
