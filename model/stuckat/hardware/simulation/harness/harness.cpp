// The top under Verilator: the twin of stuckat_bench.v and bulk_test.py. It runs in a folder with script.hex,
// stimulus.hex and the memory images, and writes the player's records as little-endian 64-bit words.
#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "Vtop.h"
#include "verilated.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

constexpr int RANDOM_VALUES = 2, ALL_LEVELS = 99, HALF_PERIOD = 5;

// Each line of the file is a value of a port, in hexadecimal.
template <class Port> static std::vector<Port> read_hex_file(const char* name) {
    std::vector<Port> rows;
    std::ifstream file(name);
    for (std::string line; file >> line;) {
        uint32_t words32[sizeof(Port) / 4];
        for (size_t n = 0; n < sizeof(Port) / 4; ++n)
            words32[n] = std::stoul(line.substr(line.size() - 8 * (n + 1), 8), nullptr, 16);
        std::memcpy(&rows.emplace_back(), words32, sizeof words32);
    }
    return rows;
}

template <class Port> static void write_record(std::ofstream& file, const Port& port) {
    file.write(reinterpret_cast<const char*>(&port), sizeof port);
}

// Sends the design's output to the log, or drops it. Verilator itself cannot silence a plain $error.
static void set_logging(bool should_log) {
    static const int log_fd = dup(STDOUT_FILENO), null_fd = open("/dev/null", O_WRONLY);
    static bool is_logging = true;
    if (should_log == is_logging) return;
    std::fflush(stdout);
    dup2(should_log ? log_fd : null_fd, STDOUT_FILENO);
    is_logging = should_log;
}

// Runs the design's initial blocks once with its registers at zero, so that their checks reach the log.
static void check_initial_blocks() {
    VerilatedContext context;
    context.errorLimit(INT_MAX);
    Vtop player{&context};
    player.eval();
}

int main() {
    check_initial_blocks();

    // Verilator has no X, so registers start from seeded noise, which exposes a missing reset.
    // The design's checks could fail on that noise, so the log begins when the first reset has ended.
    set_logging(false);
    VerilatedContext context;
    context.errorLimit(INT_MAX);
    context.randReset(RANDOM_VALUES);
    context.randSeed(1);
    context.traceEverOn(VM_TRACE);
    Vtop player{&context};
#if VM_TRACE
    VerilatedVcdC waves;
    player.trace(&waves, ALL_LEVELS);
    waves.open("waves.vcd");
#endif
    auto set_clock = [&](int level) {
        player.clk = level;
        player.eval();
#if VM_TRACE
        waves.dump(context.time());
        context.timeInc(HALF_PERIOD);
#endif
    };

    const auto script = read_hex_file<std::remove_reference_t<decltype(player.instruction)>>("script.hex");
    const auto stimulus = read_hex_file<std::remove_reference_t<decltype(player.word)>>("stimulus.hex");
    std::ofstream beats("beats.bin", std::ios::binary), traces("traces.bin", std::ios::binary);
    std::ofstream summaries("summaries.bin", std::ios::binary);

    [[maybe_unused]] uint64_t edges = 0;
    uint32_t previous_step = 0;
    for (set_clock(0); !player.done && !context.gotFinish(); set_clock(1)) {
#if VM_COVERAGE
        // Do not count what the noise did before the first reset. Every script resets again.
        if (edges++ == 1) context.coveragep()->zero();
#endif
        // After a failed check the rest of its step is not logged, as that check may fail in every cycle.
        if (player.step != previous_step) set_logging(true);
        else if (context.errorCount() != 0) set_logging(false);
        previous_step = player.step;
        if (context.errorCount() != 0) context.errorCount(0);
        player.instruction = script.at(player.step);
        player.word = stimulus.at(player.address);
        set_clock(0);
        if (player.beat_valid) write_record(beats, player.beat);
        if (player.trace_valid) write_record(traces, player.trace_record);
        if (player.summary_valid) write_record(summaries, player.summary);
    }
    set_logging(true);
    player.final();
#if VM_COVERAGE
    context.coveragep()->write("coverage.dat");
#endif
    return beats.flush() && traces.flush() && summaries.flush() ? 0 : 1;
}
