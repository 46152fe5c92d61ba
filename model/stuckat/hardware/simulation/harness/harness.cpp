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

#include "Vstuckat_player.h"
#include "verilated.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

// A line of hexadecimal for each row, as wide as the port that reads it.
template <class Port> static std::vector<Port> read_memory(const char* name) {
    std::vector<Port> rows;
    std::ifstream file(name);
    for (std::string line; file >> line;) {
        uint32_t parts[sizeof(Port) / 4];
        for (size_t n = 0; n < sizeof(Port) / 4; ++n)
            parts[n] = std::stoul(line.substr(line.size() - 8 * (n + 1), 8), nullptr, 16);
        std::memcpy(&rows.emplace_back(), parts, sizeof parts);
    }
    return rows;
}

template <class Port> static void write_record(std::ofstream& file, const Port& port) {
    file.write(reinterpret_cast<const char*>(&port), sizeof port);
}

// Whether what the design prints reaches the log. Verilator has no switch for a plain $error.
static void set_logging(bool is_wanted) {
    static const int log = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
    static bool is_on = true;
    if (is_wanted == is_on) return;
    std::fflush(stdout);
    dup2(is_wanted ? log : nowhere, STDOUT_FILENO);
    is_on = is_wanted;
}

// The checks of the design's initial blocks, with its registers at zero.
static void check_initial_blocks() {
    VerilatedContext context;
    context.errorLimit(INT_MAX);
    Vstuckat_player top{&context};
    top.eval();
}

int main() {
    check_initial_blocks();

    // Verilator has no X, so registers start from seeded noise: one that needs a reset then shows.
    // The design's checks would judge that noise, so the log begins when the first reset has ended.
    set_logging(false);
    VerilatedContext context;
    context.errorLimit(INT_MAX);
    context.randReset(2);
    context.randSeed(1);
    context.traceEverOn(VM_TRACE);
    Vstuckat_player top{&context};
#if VM_TRACE
    VerilatedVcdC waves;
    top.trace(&waves, 99);
    waves.open("waves.vcd");
#endif
    auto clock = [&](int level) {
        top.clk = level;
        top.eval();
#if VM_TRACE
        waves.dump(context.time());
        context.timeInc(5);
#endif
    };

    const auto script = read_memory<std::remove_reference_t<decltype(top.instruction)>>("script.hex");
    const auto stimulus = read_memory<std::remove_reference_t<decltype(top.word)>>("stimulus.hex");
    std::ofstream beats("beats.bin", std::ios::binary), traces("traces.bin", std::ios::binary);
    std::ofstream summaries("summaries.bin", std::ios::binary);

    [[maybe_unused]] uint64_t edges = 0;
    uint32_t step = 0;
    for (clock(0); !top.done && !context.gotFinish(); clock(1)) {
#if VM_COVERAGE
        // What the noise did up to the first reset is no coverage. Every script resets again.
        if (edges++ == 1) context.coveragep()->zero();
#endif
        // After a failed check the rest of its step is not logged, as that check may fail in every cycle.
        if (top.step != step) set_logging(true);
        else if (context.errorCount() != 0) set_logging(false);
        step = top.step;
        if (context.errorCount() != 0) context.errorCount(0);
        top.instruction = script.at(top.step);
        top.word = stimulus.at(top.place);
        clock(0);
        if (top.beat_valid) write_record(beats, top.beat);
        if (top.trace_valid) write_record(traces, top.record);
        if (top.summary_valid) write_record(summaries, top.summary);
    }
    set_logging(true);
    top.final();
#if VM_COVERAGE
    context.coveragep()->write("coverage.dat");
#endif
    return beats.flush() && traces.flush() && summaries.flush() ? 0 : 1;
}
