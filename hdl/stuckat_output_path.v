// All that follows the copies. It votes on their handshakes, so that none of them is the master. It combines their
// accumulators of the last layer one at a time, activates the result, and makes the decision.
// Voted copies have three such PATHS, which share their controls' states and their outputs.
// Latency: that of stuckat_control. Python twin: stuckat.spec.golden.combine_copies.
`default_nettype none

module stuckat_output_path #(
    parameter integer COPIES          = 1,
    parameter integer VOTE            = 0,   // 0 sum the copies, 1 take their median
    parameter integer PATHS           = 1,   // 1 or 3
    parameter integer STATE_BITS      = 8,   // of its stuckat_control
    parameter integer HAS_FLAGS       = 0,   // 0 if the copies never raise one
    parameter integer ACC_BITS        = 40,  // holds any accumulator, and any sum of the copies'
    parameter integer OUTPUTS         = 2,   // units of the last layer
    parameter integer OUT_BITS        = 16,  // width of an output word
    parameter integer RAW_BITS        = 16,  // of an output as a signed raw integer
    parameter integer OUT_ENCODING    = 0,   // 0 signed, 1 unsigned, 2 bipolar
    parameter integer DECISION        = 2,   // 0 none, 1 sign, 2 argmax
    parameter integer DECISION_BITS   = 1,   // holds any output's index
    parameter integer DECIDES_ON      = 0,   // 0 the accumulators, 1 the outputs
    parameter [63:0]  DECISION_LEVEL  = 0,   // signed: the output above which a sign is 1

    // The last layer's activation, as stuckat_activation describes it
    parameter integer FIRST_UNIT      = 0,
    parameter integer STAGE           = 0,
    parameter integer EXTRA_LATENCY   = 0,
    parameter integer SHIFT           = 12,
    parameter integer ROUNDING        = 1,
    parameter integer WRAP            = 0,
    parameter integer RELU            = 0,
    parameter integer NARROW          = 0,
    parameter integer LEAK            = 0,
    parameter integer ZERO            = 0,
    parameter [63:0]  LOW             = 0,
    parameter [63:0]  HIGH            = 0,
    parameter integer SCALE_ROUNDING  = 0,
    parameter integer MULTIPLIER_BITS = 0,
    parameter integer OFFSET_BITS     = 0,
    parameter integer SCALE_BITS      = 0,
    parameter integer THRESHOLD_BITS  = 0,
    parameter [OUTPUTS-1:0] FALLING   = 0,
    parameter integer INDEX_BITS      = 0,
    parameter integer GUARDED         = 0,
    parameter integer SLOTS           = 0,
    parameter         TABLE_FILE      = "",
    parameter         MULTIPLIER_FILE = "",
    parameter         SHIFT_FILE      = "",
    parameter         OFFSET_FILE     = "",
    parameter         THRESHOLD_FILE  = ""
) (
    input  wire                        clk,
    input  wire                        rst,
    input  wire                        cfg_valid,      // these three: for the activation's saboteurs alone
    input  wire [207:0]                cfg_command,
    input  wire [7:0]                  cfg_copy,
    input  wire                        in_valid,

    input  wire [COPIES-1:0]           copy_in_ready,  // from each stuckat_core, copy 0 lowest
    input  wire [COPIES-1:0]           copy_valid,
    input  wire [COPIES-1:0]           copy_last,
    input  wire [COPIES-1:0]           copy_trace_valid,
    input  wire [2*COPIES-1:0]         copy_flags,
    input  wire [COPIES*ACC_BITS-1:0]  copy_accs,
    output wire                        restart,        // to its own share of them
    output wire                        take,
    output wire                        in_ready,       // by the copies' majority
    output wire                        trace_valid,

    input  wire [PATHS*STATE_BITS-1:0] states,         // of all paths, and its own
    output wire [STATE_BITS-1:0]       state,
    input  wire [PATHS*RAW_BITS-1:0]   raws,           // likewise: the last activation's result
    output wire [RAW_BITS-1:0]         raw,

    output wire                        out_valid,      // the output stream, as stuckat_mlp's m_axis
    input  wire                        out_ready,
    output wire                        out_last,
    output wire [OUT_BITS-1:0]         out_word,
    output reg  [ACC_BITS-1:0]         acc,
    output wire [DECISION_BITS-1:0]    decision,
    output reg  [COPIES-1:0]           outvoted,
    output reg  [1:0]                  flags,          // with the last beat: the copies', for its inference
    output wire [1:0]                  stage_flags     // and those of the last activation's ROMs
);
    localparam [3:0]   PART_OUTPUT_STAGE = 10;
    localparam integer BIPOLAR = 2;
    localparam integer SCORE_BITS = DECIDES_ON != 0 ? RAW_BITS + 2 : ACC_BITS;

    // ---- Control ----

    wire voted_valid, voted_last, rewind, compare, start, divided, decide;

    stuckat_majority #(.COPIES(COPIES)) ready_vote (.votes(copy_in_ready), .result(in_ready));
    stuckat_majority #(.COPIES(COPIES)) valid_vote (.votes(copy_valid), .result(voted_valid));
    stuckat_majority #(.COPIES(COPIES)) last_vote (.votes(copy_last), .result(voted_last));
    stuckat_majority #(.COPIES(COPIES)) trace_vote (.votes(copy_trace_valid), .result(trace_valid));

    stuckat_control #(.PATHS(PATHS), .EXTRA_LATENCY(EXTRA_LATENCY + 2 * DECIDES_ON)) control (
        .clk(clk), .rst(rst), .in_valid(in_valid), .in_ready(in_ready), .result_valid(voted_valid),
        .result_last(voted_last), .divided(divided), .out_ready(out_ready), .states(states), .state(state),
        .restart(restart), .rewind(rewind), .compare(compare), .take(take), .start(start), .decide(decide),
        .out_valid(out_valid), .out_last(out_last)
    );

    // ---- Combine the copies ----

    // Summed copies each have a share in the result, so a flag from any of them counts.
    function [1:0] any_flags(input [2*COPIES-1:0] all);
        integer n;
        begin
            any_flags = 2'b00;
            for (n = 0; n < COPIES; n = n + 1) any_flags = any_flags | all[2*n +: 2];
        end
    endfunction

    wire [1:0] voted_flags;
    wire [ACC_BITS-1:0] combined, mean;
    wire [COPIES-1:0] disagree;

    stuckat_majority #(.COPIES(COPIES), .BITS(2)) flag_vote (.votes(copy_flags), .result(voted_flags));

    stuckat_combine #(.COPIES(COPIES), .VOTE(VOTE), .BITS(ACC_BITS)) combine (
        .clk(clk), .compare(compare), .values(copy_accs), .combined(combined), .disagree(disagree)
    );

    always @(posedge clk)
        if (take) begin
            acc      <= combined;
            outvoted <= disagree;
            if (HAS_FLAGS == 0 || !voted_last) flags <= 2'b00;
            else flags <= VOTE != 0 ? voted_flags : any_flags(copy_flags);
        end

    stuckat_divide #(.BITS(ACC_BITS), .DIVISOR(VOTE != 0 ? 1 : COPIES)) divide (
        .clk(clk), .rst(rst), .start(start), .value(acc), .done(divided), .quotient(mean)
    );

    // ---- Activate ----

    wire [1:0] beat_flags;
    reg [1:0] earlier_flags;  // of this inference's beats

    stuckat_activation #(
        .LAYERS(1), .FIRST_UNIT(FIRST_UNIT), .UNITS(OUTPUTS), .ACC_BITS(ACC_BITS), .VALUE_BITS(RAW_BITS),
        .OUT_BITS(OUT_BITS), .ENCODING(OUT_ENCODING), .STAGE(STAGE), .EXTRA_LATENCY(EXTRA_LATENCY), .SHIFT(SHIFT),
        .ROUNDING(ROUNDING), .WRAP(WRAP), .RELU(RELU), .NARROW(NARROW), .LEAK(LEAK), .ZERO(ZERO), .LOW(LOW), .HIGH(HIGH),
        .SCALE_ROUNDING(SCALE_ROUNDING), .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS),
        .SCALE_BITS(SCALE_BITS), .THRESHOLD_BITS(THRESHOLD_BITS), .FALLING(FALLING), .INDEX_BITS(INDEX_BITS),
        .TABLE_DEPTH(INDEX_BITS == 0 ? 0 : 1 << INDEX_BITS), .GUARDED(GUARDED), .SLOTS(SLOTS),
        .TABLE_PART(PART_OUTPUT_STAGE), .THRESHOLD_PART(PART_OUTPUT_STAGE), .TABLE_FILE(TABLE_FILE),
        .MULTIPLIER_FILE(MULTIPLIER_FILE), .SHIFT_FILE(SHIFT_FILE), .OFFSET_FILE(OFFSET_FILE),
        .THRESHOLD_FILE(THRESHOLD_FILE)
    ) activation (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .rewind(rewind), .valid(divided), .layer(1'b0), .acc(mean), .result(raw), .flags(beat_flags)
    );

    always @(posedge clk)
        if (rewind) earlier_flags <= 2'b00;
        else if (out_valid && out_ready) earlier_flags <= earlier_flags | beat_flags;

    assign out_word    = OUT_ENCODING == BIPOLAR ? {OUT_BITS{!raw[RAW_BITS-1]}} : raw[OUT_BITS-1:0];
    assign stage_flags = GUARDED != 0 && out_last ? earlier_flags | beat_flags : 2'b00;

    // ---- Decide ----

    wire [SCORE_BITS-1:0] score;

    generate
        if (DECIDES_ON != 0) begin : g_on_outputs
            wire [RAW_BITS-1:0] voted;

            stuckat_majority #(.COPIES(PATHS), .BITS(RAW_BITS)) vote (.votes(raws), .result(voted));

            assign score = {{2{voted[RAW_BITS-1]}}, voted} - DECISION_LEVEL[SCORE_BITS-1:0];
        end else begin : g_on_accumulators
            assign score = acc;
            wire unused = &{1'b0, raws};
        end
    endgenerate

    stuckat_decide #(.BITS(SCORE_BITS), .INDEX_BITS(DECISION_BITS), .DECISION(DECISION)) decider (
        .clk(clk), .rst(rst), .valid(DECIDES_ON != 0 ? decide : start), .last(out_last), .acc(score), .decision(decision)
    );
endmodule

`default_nettype wire
