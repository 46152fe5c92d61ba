// Plays a script on any device under test, in any simulator, and reports what the device gave. It never sees an
// expected value. cocotb or the C++ harness supplies each instruction and input word, and saves the records.
// Python twin: stuckat.hardware.simulation.script. Not synthesizable.
`default_nettype none

module stuckat_player #(
    parameter integer WORD_BITS  = 64,   // of an input word; all three are multiples of 64
    parameter integer BEAT_BITS  = 64,   // of an output beat
    parameter integer TRACE_BITS = 64    // of a trace record
) (
    input  wire                  clk,
    output reg  [31:0]           step = 0,
    input  wire [255:0]          instruction,        // script[step]
    output reg  [31:0]           address = 0,
    input  wire [WORD_BITS-1:0]  word,               // stimulus[address]
    output wire                  beat_valid,
    output wire [BEAT_BITS-1:0]  beat,
    output wire                  trace_valid,
    output wire [TRACE_BITS-1:0] trace_record,
    output reg                   summary_valid = 0,  // after each transfer, and after an error
    output wire [383:0]          summary,
    output reg                   done = 0
);
    localparam [7:0] END = 0, RESET = 1, CONFIGURE = 2, STREAM = 3, CUT = 4, QUIET = 5, MARK = 6;  // opcodes
    localparam [63:0] OK = 0, HUNG = 1, UNSTEADY = 2, UNASKED = 3, UNKNOWN = 4;                    // statuses
    // The lowest bit of each field of an instruction. All but OPCODE are for a transfer: STREAM, CUT or QUIET.
    localparam FIRST_ADDRESS = 0, END_ADDRESS = 32, BEATS = 64, CYCLE_LIMIT = 96, SEED = 144;
    localparam GAP_CHANCE = 176, STALL_CHANCE = 184, LONG_STALL = 192, OPCODE = 248;

    reg rst = 1, cfg_valid = 0, in_valid = 0;
    reg [247:0] cfg = 0;
    reg [7:0] transfer = END;     // the opcode of the transfer under way; END between transfers
    reg discarding = 1;           // outputs are ignored before the first reset, and from a CUT to the next reset
    reg stalled = 0, mark_pending = 0;
    reg [31:0] mark = 0;          // labels the present faults in the log; 0 if there are none
    reg [31:0] reset_cycles = 1;  // of the reset under way, counting this cycle
    reg [BEAT_BITS-1:0] stalled_beat = 0;
    reg [31:0] end_address = 0, beats_due = 0, gap_random = 0, stall_random = 0, long_stall = 0, stall_left = 0;
    reg [7:0] gap_chance = 0, stall_chance = 0;  // in 256
    reg [63:0] status = OK, cycles = 0, cycle_limit = 0, beats = 0, traces = 0, gaps = 0, stalls = 0;

    wire in_ready, out_valid, dut_trace_valid;
    wire out_ready = stall_left == 0;

    // While no word is offered, the port has a wrong one, which exposes a device that ignores in_valid.
    stuckat_dut dut (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg(cfg),
        .in_valid(in_valid), .in_ready(in_ready), .in_word(in_valid ? word : ~word),
        .out_valid(out_valid), .out_ready(out_ready), .out_beat(beat),
        .trace_valid(dut_trace_valid), .trace(trace_record)
    );

    assign beat_valid  = out_valid && out_ready && !discarding;
    assign trace_valid = dut_trace_valid && !discarding;
    assign summary     = {stalls, gaps, traces, beats, cycles, status};

    function [31:0] next_random(input [31:0] previous);
        next_random = previous * 32'd1664525 + 32'd1013904223;
    endfunction

    // How long the next beat waits: a few cycles, or long enough for all behind it to pile up.
    function [31:0] next_stall(input [31:0] random, input [7:0] chance, input [31:0] longest);
        if (random[31:24] >= chance) next_stall = 0;
        else if (random[23] && longest != 0) next_stall = longest >> random[22];
        else next_stall = 1 + {29'd0, random[21:19]};
    endfunction

    task end_transfer(input [63:0] outcome);
        begin
            status        <= outcome;
            summary_valid <= 1;
            transfer      <= END;
            in_valid      <= 0;
            stall_left    <= transfer == CUT ? 1 : 0;
        end
    endtask

    wire handshake_parity = ^{in_ready, out_valid, dut_trace_valid};  // X if any of them is X or Z
    wire has_unknown      = !discarding && handshake_parity !== 1'b0 && handshake_parity !== 1'b1;
    wire taken            = in_valid && in_ready;
    wire feeding          = taken || (!in_valid && address != end_address);
    wire [31:0] next_address = address + {31'd0, taken};

    // In most cycles little happens. Telling those apart first spares a simulator the rest of the block below.
    wire needs_check = transfer == END || has_unknown || out_valid || stalled || cycles == cycle_limit;
    wire has_event   = needs_check || feeding || dut_trace_valid;
    wire only_input  = !needs_check && !dut_trace_valid && taken && gap_chance == 0 && next_address != end_address;
    wire only_trace  = !needs_check && !feeding;

    always @(posedge clk) begin
        cycles <= cycles + 1;
        if (!has_event) begin
            // The device is computing.
        end else if (only_input) begin
            address <= address + 1;
        end else if (only_trace) begin
            traces <= traces + 1;
        end else if (transfer == END) begin  // start the next instruction
            summary_valid <= 0;
            rst           <= 0;
            cfg_valid     <= 0;
            stalled       <= 0;
            mark_pending  <= 0;
            // stuckat.hardware.tools.assertions reads these lines. They come a cycle late, after any reset has acted.
            if (mark_pending && mark == 0) $display("stuckat: fault-free");
            if (mark_pending && mark != 0) $display("stuckat: faults injected: %0d", mark);
            if (rst) begin
                discarding <= 0;
                stall_left <= 0;
            end
            if (status != OK) done <= 1;
            else if (has_unknown) end_transfer(UNKNOWN);
            else if (out_valid && !discarding) end_transfer(UNASKED);
            else begin
                step <= step + 1;
                case (instruction[OPCODE +: 8])
                    END:   done <= 1;
                    RESET: begin
                        rst          <= 1;
                        reset_cycles <= reset_cycles == instruction[31:0] ? 1 : reset_cycles + 1;
                        if (reset_cycles != instruction[31:0]) step <= step;
                    end
                    MARK: {mark_pending, mark} <= {1'b1, instruction[31:0]};
                    CONFIGURE: begin
                        cfg_valid <= 1;
                        cfg       <= instruction[247:0];
                    end
                    default: begin  // a transfer
                        transfer     <= instruction[OPCODE +: 8];
                        address      <= instruction[FIRST_ADDRESS +: 32];
                        end_address  <= instruction[END_ADDRESS +: 32];
                        beats_due    <= instruction[BEATS +: 32];
                        cycle_limit  <= {16'd0, instruction[CYCLE_LIMIT +: 48]};
                        gap_chance   <= instruction[GAP_CHANCE +: 8];
                        stall_chance <= instruction[STALL_CHANCE +: 8];
                        long_stall   <= instruction[LONG_STALL +: 32];
                        gap_random   <= instruction[SEED +: 32];
                        stall_random <= next_random(~instruction[SEED +: 32]);
                        stall_left   <= next_stall(~instruction[SEED +: 32], instruction[STALL_CHANCE +: 8],
                                                   instruction[LONG_STALL +: 32]);
                        if (instruction[OPCODE +: 8] == CUT) discarding <= 1;
                        {cycles, beats, traces, gaps, stalls} <= 0;
                    end
                endcase
            end
        end else begin  // a cycle of a transfer
            // A word that is offered stays until it is taken.
            if (feeding) begin
                address    <= next_address;
                in_valid   <= next_address != end_address && gap_random[31:24] >= gap_chance;
                gap_random <= next_random(gap_random);
                if (!in_valid && in_ready && cycles != 0) gaps <= gaps + 1;
            end
            if (dut_trace_valid) traces <= traces + 1;
            stalled <= out_valid && !out_ready;
            if (out_valid && out_ready) begin
                beats        <= beats + 1;
                stall_left   <= next_stall(stall_random, stall_chance, long_stall);
                stall_random <= next_random(stall_random);
            end else if (out_valid) begin
                stalled_beat <= beat;
                stalls       <= stalls + 1;
                stall_left   <= stall_left - 1;
            end

            if (has_unknown) end_transfer(UNKNOWN);
            else if (stalled && (!out_valid || beat !== stalled_beat)) end_transfer(UNSTEADY);
            else if (transfer == QUIET && out_valid) end_transfer(UNASKED);
            else if (transfer == STREAM && beat_valid && beats[31:0] == beats_due - 1) end_transfer(OK);
            else if (cycles == cycle_limit) end_transfer(transfer == STREAM ? HUNG : OK);
        end
    end
endmodule

`default_nettype wire
