// The clock and the stimulus loop for a campaign under Verilator: the twin of stuckat_harness.v.
// Usage: harness BEATS CYCLE_LIMIT, in a folder with stimulus.hex, commands.hex and the memory images.
// It writes beats.bin and trace.bin as little-endian 64-bit words, and never sees an expected value.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "Vstuckat_top.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const uint64_t beats_due = std::strtoull(argv[1], nullptr, 10);
    const uint64_t cycle_limit = std::strtoull(argv[2], nullptr, 10);

    // Verilator has no X, so registers start from seeded noise: one that needs a reset then shows.
    VerilatedContext context;
    context.randReset(2);
    context.randSeed(1);
    context.traceEverOn(VM_TRACE);
    Vstuckat_top top{&context};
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

    std::vector<uint32_t> stimulus;
    std::ifstream stimulus_file("stimulus.hex");
    for (uint32_t word; stimulus_file >> std::hex >> word;) stimulus.push_back(word);
    std::ifstream commands("commands.hex");
    std::ofstream beat_file("beats.bin", std::ios::binary), trace_file("trace.bin", std::ios::binary);

    top.rst = top.m_axis_tready = 1;
    top.cfg_valid = top.s_axis_tvalid = top.s_axis_tdata = 0;
    for (int level : {0, 1, 0, 1}) clock(level);
    top.rst = 0;

    for (std::string line; std::getline(commands, line);) {
        std::istringstream words(line);
        for (std::string word; words >> word;) {
            unsigned char bytes[sizeof top.cfg_command] = {};
            for (size_t n = 0; n < word.size() / 2; ++n) bytes[n] = std::stoul(word.substr(2 * n, 2), nullptr, 16);
            std::memcpy(top.cfg_command.data(), bytes, sizeof bytes);
            top.cfg_valid = 1;
            clock(0);
            clock(1);
        }
        top.cfg_valid = 0;

        size_t sent = 0;
        for (uint64_t beats = 0, cycles = 0; beats < beats_due; ++cycles) {
            if (cycles == cycle_limit || context.gotFinish()) {
                std::fprintf(stderr, "error: the RTL hung: its outputs were not complete after %llu cycles\n",
                             static_cast<unsigned long long>(cycles));
                return 1;
            }
            top.s_axis_tvalid = sent < stimulus.size();
            if (top.s_axis_tvalid) top.s_axis_tdata = stimulus[sent];
            clock(0);
            sent += top.s_axis_tvalid && top.s_axis_tready;
            if (top.trace_valid)
                trace_file.write(reinterpret_cast<const char*>(top.trace_data.data()), sizeof top.trace_data);
            if (top.m_axis_tvalid) {
                const uint64_t beat[] = {top.m_axis_acc, top.m_axis_tdata, top.m_axis_decision,
                                         top.m_axis_disagree, top.m_axis_flags, top.m_axis_tlast};
                beat_file.write(reinterpret_cast<const char*>(beat), sizeof beat);
                ++beats;
            }
            clock(1);
        }
    }
    top.final();
    return beat_file.flush() && trace_file.flush() ? 0 : 1;
}
