// Plays a script on any device under test, in any simulator, and reports what the device gave. It never sees an
// expected value. cocotb or the C++ harness gives it each step of the script, and its records are written down.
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
    output reg  [31:0]           place = 0,
    input  wire [WORD_BITS-1:0]  word,               // stimulus[place]
    output wire                  beat_valid,
    output wire [BEAT_BITS-1:0]  beat,
    output wire                  trace_valid,
    output wire [TRACE_BITS-1:0] record,
    output reg                   summary_valid = 0,  // after each stream, and after an error
    output wire [383:0]          summary,
    output reg                   done = 0
);
    localparam [7:0] END = 0, RESET = 1, CONFIGURE = 2, STREAM = 3, CUT = 4, QUIET = 5, MARK = 6;
    localparam [63:0] FINE = 0, HUNG = 1, UNSTEADY = 2, UNASKED = 3, UNKNOWN = 4;

    reg rst = 1, cfg_valid = 0, in_valid = 0;
    reg [247:0] cfg = 0;
    reg [7:0] op = END;   // END between streams
    reg spoilt = 1;       // before the first reset, and from a cut stream to the next
    reg stalled = 0, is_marking = 0;
    reg [31:0] mark = 0;
    reg [31:0] reset_cycles = 1;  // of the reset under way, with this one
    reg [BEAT_BITS-1:0] held = 0;
    reg [31:0] last_place = 0, beats_due = 0, in_random = 0, out_random = 0, long_stall = 0, delay = 0;
    reg [7:0] gap_chance = 0, stall_chance = 0;
    reg [63:0] status = FINE, cycles = 0, limit = 0, beats = 0, traces = 0, gaps = 0, stalls = 0;

    wire in_ready, out_valid, traced;
    wire out_ready = delay == 0;

    stuckat_dut dut (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg(cfg),
        .in_valid(in_valid), .in_ready(in_ready), .in_word(in_valid ? word : ~word),
        .out_valid(out_valid), .out_ready(out_ready), .out_beat(beat), .trace_valid(traced), .trace(record)
    );

    assign beat_valid  = out_valid && out_ready && !spoilt;
    assign trace_valid = traced && !spoilt;
    assign summary     = {stalls, gaps, traces, beats, cycles, status};

    function [31:0] next_random(input [31:0] earlier);
        next_random = earlier * 32'd1664525 + 32'd1013904223;
    endfunction

    // How long the next beat waits: a few cycles, or long enough for all behind it to pile up.
    function [31:0] next_delay(input [31:0] random, input [7:0] chance, input [31:0] longest);
        if (random[31:24] >= chance) next_delay = 0;
        else if (random[23] && longest != 0) next_delay = longest >> random[22];
        else next_delay = 1 + {29'd0, random[21:19]};
    endfunction

    task finish(input [63:0] outcome);
        begin
            status        <= outcome;
            summary_valid <= 1;
            op            <= END;
            in_valid      <= 0;
            delay         <= op == CUT ? 1 : 0;
        end
    endtask

    wire handshakes = ^{in_ready, out_valid, traced};
    wire unknown    = !spoilt && handshakes !== 1'b0 && handshakes !== 1'b1;
    wire taken      = in_valid && in_ready;
    wire feeding    = taken || (!in_valid && place != last_place);
    wire [31:0] next_place = place + {31'd0, taken};

    wire watchful    = op == END || unknown || out_valid || stalled || cycles == limit;
    wire eventful    = watchful || feeding || traced;
    wire plain_input = !watchful && !traced && taken && gap_chance == 0 && next_place != last_place;
    wire plain_trace = !watchful && !feeding;

    always @(posedge clk) begin
        cycles <= cycles + 1;
        if (!eventful) begin
            // Most cycles. These tests spare a simulator all that follows.
        end else if (plain_input) begin
            place <= place + 1;
        end else if (plain_trace) begin
            traces <= traces + 1;
        end else if (op == END) begin
            summary_valid <= 0;
            rst           <= 0;
            cfg_valid     <= 0;
            stalled       <= 0;
            is_marking    <= 0;
            // The lines of stuckat.hardware.tools.assertions. They come a cycle late, when a reset before them has acted.
            if (is_marking && mark == 0) $display("stuckat: fault-free");
            if (is_marking && mark != 0) $display("stuckat: faults injected: %0d", mark);
            if (rst) begin
                spoilt <= 0;
                delay  <= 0;
            end
            if (status != FINE) done <= 1;
            else if (unknown) finish(UNKNOWN);
            else if (out_valid && !spoilt) finish(UNASKED);
            else begin
                step <= step + 1;
                case (instruction[255:248])
                    END:   done <= 1;
                    RESET: begin
                        rst          <= 1;
                        reset_cycles <= reset_cycles == instruction[31:0] ? 1 : reset_cycles + 1;
                        if (reset_cycles != instruction[31:0]) step <= step;
                    end
                    MARK: {is_marking, mark} <= {1'b1, instruction[31:0]};
                    CONFIGURE: begin
                        cfg_valid <= 1;
                        cfg       <= instruction[247:0];
                    end
                    default: begin
                        op <= instruction[255:248];
                        if (instruction[255:248] == CUT) spoilt <= 1;
                        {long_stall, stall_chance, gap_chance, in_random} <= instruction[223:144];
                        {limit, beats_due, last_place, place} <= {16'd0, instruction[143:0]};
                        out_random <= next_random(~instruction[175:144]);
                        delay      <= next_delay(~instruction[175:144], instruction[191:184], instruction[223:192]);
                        {cycles, beats, traces, gaps, stalls} <= 0;
                    end
                endcase
            end
        end else begin
            // A word that is offered stays until it is taken.
            if (feeding) begin
                place     <= next_place;
                in_valid  <= next_place != last_place && in_random[31:24] >= gap_chance;
                in_random <= next_random(in_random);
                if (!in_valid && in_ready && cycles != 0) gaps <= gaps + 1;
            end
            if (traced) traces <= traces + 1;
            stalled <= out_valid && !out_ready;
            if (out_valid && out_ready) begin
                beats      <= beats + 1;
                delay      <= next_delay(out_random, stall_chance, long_stall);
                out_random <= next_random(out_random);
            end else if (out_valid) begin
                held   <= beat;
                stalls <= stalls + 1;
                delay  <= delay - 1;
            end

            if (unknown) finish(UNKNOWN);
            else if (stalled && (!out_valid || beat !== held)) finish(UNSTEADY);
            else if (op == QUIET && out_valid) finish(UNASKED);
            else if (op == STREAM && beat_valid && beats[31:0] == beats_due - 1) finish(FINE);
            else if (cycles == limit) finish(op == STREAM ? HUNG : FINE);
        end
    end
endmodule

`default_nettype wire
