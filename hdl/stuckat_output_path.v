// All that follows the copies. It votes on their handshakes, so that none of them is the master. It combines their
// accumulators of the last layer one at a time, activates the result, and makes the decision.
// Latency: that of stuckat_control. Python twin: stuckat.spec.golden.combine_copies.
`default_nettype none

module stuckat_output_path #(
    parameter integer COPIES          = 1,
    parameter integer VOTE            = 0,   // 0 sum the copies, 1 take their median
    parameter integer HAS_FLAGS       = 0,   // 0 if the copies never raise one
    parameter integer ACC_BITS        = 40,  // holds any accumulator, and any sum of the copies'
    parameter integer OUTPUTS         = 2,   // units of the last layer
    parameter integer OUT_BITS        = 16,  // width of an output word
    parameter integer OUT_ENCODING    = 0,   // 0 signed, 1 unsigned, 2 bipolar
    parameter integer DECISION        = 2,   // 0 none, 1 sign, 2 argmax
    parameter integer DECISION_BITS   = 1,   // holds any output's index
    parameter integer DECIDES_ON      = 0,   // 0 the accumulators, 1 the outputs
    parameter [63:0]  DECISION_LEVEL  = 0,   // signed: the output above which a sign is 1

    // The last layer's activation, as stuckat_activation describes it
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
    parameter integer INDEX_BITS      = 0,
    parameter integer SLOTS           = 0,
    parameter         TABLE_FILE      = "",
    parameter         SCALE_FILE      = "",
    parameter         THRESHOLD_FILE  = ""
) (
    input  wire                       clk,
    input  wire                       rst,
    input  wire                       cfg_valid,         // for the activation's saboteur alone
    input  wire [207:0]               cfg_command,
    input  wire                       in_valid,

    input  wire [COPIES-1:0]          copy_in_ready,     // from each stuckat_core, copy 0 lowest
    input  wire [COPIES-1:0]          copy_valid,
    input  wire [COPIES-1:0]          copy_last,
    input  wire [COPIES-1:0]          copy_trace_valid,
    input  wire [2*COPIES-1:0]        copy_flags,
    input  wire [COPIES*ACC_BITS-1:0] copy_accs,
    output wire [COPIES-1:0]          restart,           // to each
    output wire                       take,              // to all
    output wire                       in_ready,          // by the copies' majority
    output wire                       trace_valid,

    output wire                       out_valid,         // the output stream, as stuckat_mlp's m_axis
    input  wire                       out_ready,
    output wire                       out_last,
    output wire [OUT_BITS-1:0]        word,
    output reg  [ACC_BITS-1:0]        acc,
    output wire [DECISION_BITS-1:0]   decision,
    output reg  [COPIES-1:0]          outvoted,
    output reg  [1:0]                 flags
);
    localparam [3:0]   PART_OUTPUT_STAGE = 10;
    localparam integer SIGNED = 0, BIPOLAR = 2;
    localparam integer CONTROL_COPIES = VOTE != 0 && COPIES > 1 ? 3 : 1;  // of the control, and of the decision
    localparam integer RAW_BITS       = OUT_BITS + (OUT_ENCODING != SIGNED ? 1 : 0);
    localparam integer SCORE_BITS     = DECIDES_ON != 0 ? RAW_BITS + 2 : ACC_BITS;

    // ---- Control ----

    wire voted_valid, voted_last, compare, start, divided, decide;
    wire [CONTROL_COPIES-1:0] control_restart;

    stuckat_majority #(.COPIES(COPIES)) ready_vote (.votes(copy_in_ready), .result(in_ready));
    stuckat_majority #(.COPIES(COPIES)) valid_vote (.votes(copy_valid), .result(voted_valid));
    stuckat_majority #(.COPIES(COPIES)) last_vote (.votes(copy_last), .result(voted_last));
    stuckat_majority #(.COPIES(COPIES)) trace_vote (.votes(copy_trace_valid), .result(trace_valid));

    stuckat_controls #(.CONTROL_COPIES(CONTROL_COPIES), .EXTRA_LATENCY(EXTRA_LATENCY + 2 * DECIDES_ON)) controls (
        .clk(clk), .rst(rst), .in_valid(in_valid), .in_ready(in_ready), .result_valid(voted_valid),
        .result_last(voted_last), .divided(divided), .out_ready(out_ready), .restart(control_restart),
        .compare(compare), .take(take), .start(start), .decide(decide), .out_valid(out_valid), .out_last(out_last)
    );

    // The controls share the copies out, so that a faulty control can upset only a minority of them.
    genvar c;
    generate
        for (c = 0; c < COPIES; c = c + 1) begin : g_restart
            assign restart[c] = control_restart[c % CONTROL_COPIES];
        end
    endgenerate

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

    // ---- Activate, and decide ----

    wire [RAW_BITS-1:0] raw;
    wire [SCORE_BITS-1:0] score;

    stuckat_activation #(
        .LAYERS(1), .UNITS(OUTPUTS), .ACC_BITS(ACC_BITS), .VALUE_BITS(RAW_BITS), .OUT_BITS(OUT_BITS),
        .ENCODING(OUT_ENCODING), .STAGE(STAGE), .EXTRA_LATENCY(EXTRA_LATENCY), .SHIFT(SHIFT), .ROUNDING(ROUNDING),
        .WRAP(WRAP), .RELU(RELU), .NARROW(NARROW), .LEAK(LEAK), .ZERO(ZERO), .LOW(LOW), .HIGH(HIGH),
        .SCALE_ROUNDING(SCALE_ROUNDING), .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS),
        .SCALE_BITS(SCALE_BITS), .INDEX_BITS(INDEX_BITS), .TABLE_DEPTH(INDEX_BITS == 0 ? 0 : 1 << INDEX_BITS),
        .SLOTS(SLOTS), .TABLE_PART(PART_OUTPUT_STAGE), .THRESHOLD_PART(PART_OUTPUT_STAGE),
        .TABLE_FILE(TABLE_FILE), .SCALE_FILE(SCALE_FILE), .THRESHOLD_FILE(THRESHOLD_FILE)
    ) activation (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(8'd0),
        .rewind(rst || (out_valid && out_last)), .valid(divided), .layer(1'b0), .acc(mean), .result(raw)
    );

    assign word = OUT_ENCODING == BIPOLAR ? {OUT_BITS{!raw[RAW_BITS-1]}} : raw[OUT_BITS-1:0];

    generate
        if (DECIDES_ON != 0) begin : g_on_outputs
            assign score = {{2{raw[RAW_BITS-1]}}, raw} - DECISION_LEVEL[SCORE_BITS-1:0];
        end else begin : g_on_accumulators
            assign score = acc;
        end
    endgenerate

    stuckat_deciders #(
        .CONTROL_COPIES(CONTROL_COPIES), .BITS(SCORE_BITS), .INDEX_BITS(DECISION_BITS), .DECISION(DECISION)
    ) deciders (
        .clk(clk), .rst(rst), .valid(DECIDES_ON != 0 ? decide : start), .last(out_last), .acc(score), .decision(decision)
    );
endmodule

`default_nettype wire
