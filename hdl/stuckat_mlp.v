// A fixed-point MLP: COPIES unchanged cores, the combiner of their last accumulators, the last
// activation and the decision. A pattern enters as INPUTS beats and leaves as a beat per output.
// A per-layer parameter has 32 bits for each layer, layer 0 lowest.
// docs/hardware.md gives the ports, commands and latency.
// Python twin: stuckat.golden.model.run_design.
`default_nettype none

module stuckat_mlp #(
    parameter integer         LAYERS        = 1,
    parameter integer         INPUTS        = 4,
    parameter integer         IN_BITS       = 16,  // width of an input
    parameter integer         ACC_BITS      = 40,  // holds any accumulator, and any sum of the copies'
    parameter integer         LANES         = 2,   // multipliers in each copy
    parameter integer         SLOTS         = 2,   // faults that each saboteur holds; 0 removes them
    parameter integer         INSPECT       = 0,   // 1 to read words back, and to report where a code acts
    parameter integer         COPIES        = 1,
    parameter integer         VOTE          = 0,   // 0 sum the copies, 1 take their median
    parameter integer         ROUNDING      = 1,   // 0 floor, 1 half up, 2 half even
    parameter integer         WRAP          = 0,   // 0 saturate, 1 wrap
    parameter integer         DECISION      = 2,   // 0 none, 1 sign, 2 argmax
    parameter integer         DECISION_BITS = 1,   // holds any output's index
    parameter [32*LAYERS-1:0] UNITS         = 2,   // per layer: its units
    parameter [32*LAYERS-1:0] READS_ALL     = 0,   // per layer: 1 to read the inputs and all earlier layers
    parameter [32*LAYERS-1:0] WEIGHT_BITS   = 16,  // per layer: width of a weight
    parameter [32*LAYERS-1:0] BIAS_BITS     = 16,  // per layer: width of a bias
    parameter [32*LAYERS-1:0] CODE          = 0,   // per layer, signed: -1 SECDED, or top bits to triplicate
    parameter [32*LAYERS-1:0] BIAS_SHIFT    = 12,  // per layer: left shift from bias to accumulator
    parameter [32*LAYERS-1:0] OUT_BITS      = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] OUT_SHIFT     = 12,  // per layer, signed: right shift to the output or bin
    parameter [32*LAYERS-1:0] RELU          = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] INDEX_BITS    = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE    = 0,   // per hidden layer: its table's first row
    parameter integer         TABLE_DEPTH   = 0,   // rows of the hidden layers' tables together
    parameter                 WEIGHT_FILE   = "",  // $readmemh images; "" for none
    parameter                 BIAS_FILE     = "",
    parameter                 WEIGHT_EXTRA_FILE = "",  // check bits, as stuckat_store lays them out
    parameter                 BIAS_EXTRA_FILE   = "",
    parameter                 TABLE_FILE    = "",
    parameter                 OUTPUT_FILE   = ""   // the last layer's table
) (
    input  wire                                clk,
    input  wire                                rst,
    input  wire                                cfg_valid,
    input  wire [207:0]                        cfg_command,
    input  wire [IN_BITS-1:0]                  s_axis_tdata,
    input  wire                                s_axis_tvalid,
    output wire                                s_axis_tready,
    output wire [OUT_BITS[32*LAYERS-1-:32]-1:0] m_axis_tdata,
    output wire                                m_axis_tvalid,
    input  wire                                m_axis_tready,
    output wire                                m_axis_tlast,
    output reg  [ACC_BITS-1:0]                 m_axis_acc,
    output wire [DECISION_BITS-1:0]            m_axis_decision,
    output reg  [COPIES-1:0]                   m_axis_disagree,
    output reg  [1:0]                          m_axis_flags,    // with tlast: {uncorrectable, corrected}
    output wire                                trace_valid,
    output wire [128*COPIES-1:0]               trace_data,      // per copy {value, accumulator}, 64 bits each
    output wire [COPIES-1:0]                   reply_valid,     // with INSPECT, per copy: as in stuckat_core
    output wire [32*COPIES-1:0]                reply,
    output wire [2*COPIES-1:0]                 read_flags,
    output wire [25*COPIES-1:0]                read_place
);
    localparam LAST = 32 * (LAYERS - 1);
    localparam integer LAST_BITS  = OUT_BITS[LAST +: 32];
    localparam integer LAST_INDEX = INDEX_BITS[LAST +: 32];

    generate
        if (ACC_BITS > 63 || COPIES > 63) begin : g_bad
            stuckat_error_ACC_BITS_and_COPIES_must_be_at_most_63 refuse ();
        end
    endgenerate

    // A fault can make any register hold anything, so ACC_BITS must hold the worst sum that the widths allow.
    function integer needed_bits(input integer summed);
        reg [127:0] bound;
        integer k, width, values, fan_in;
        begin
            needed_bits = 0;
            width  = IN_BITS;
            values = INPUTS;
            fan_in = INPUTS;
            for (k = 0; k < LAYERS; k = k + 1) begin
                bound = ({96'd0, READS_ALL[32*k] ? values : fan_in} << (WEIGHT_BITS[32*k +: 32] + width - 2))
                      + (128'd1 << (BIAS_BITS[32*k +: 32] + BIAS_SHIFT[32*k +: 32] - 1));
                if (k == LAYERS - 1) bound = bound * summed;
                while (bound >> needed_bits != 0) needed_bits = needed_bits + 1;
                width  = OUT_BITS[32*k +: 32];
                fan_in = UNITS[32*k +: 32];
                values = values + fan_in;
            end
            needed_bits = needed_bits + 1;
        end
    endfunction

    generate
        if (ACC_BITS < needed_bits(VOTE != 0 ? 1 : COPIES)) begin : g_narrow
            stuckat_error_ACC_BITS_is_too_narrow refuse ();
        end
    endgenerate

    // The copies run in step. All their handshakes are voted, so none of them is the master.
    wire [4*COPIES-1:0] handshakes;
    wire [2*COPIES-1:0] flags;
    wire [COPIES*ACC_BITS-1:0] results;
    wire restart, compare, take, start, divided;

    genvar c;
    generate
        for (c = 0; c < COPIES; c = c + 1) begin : g_copy
            localparam [7:0] COPY = c;
            wire [ACC_BITS-1:0] acc, result;
            wire ready, valid, last, traced;

            // Synthesis may merge equal registers across the copies unless their hierarchy is kept.
            (* keep_hierarchy = "yes" *)
            stuckat_core #(
                .LAYERS(LAYERS), .INPUTS(INPUTS), .IN_BITS(IN_BITS), .ACC_BITS(ACC_BITS), .LANES(LANES),
                .SLOTS(SLOTS), .INSPECT(INSPECT),
                .ROUNDING(ROUNDING), .WRAP(WRAP), .UNITS(UNITS), .READS_ALL(READS_ALL),
                .WEIGHT_BITS(WEIGHT_BITS), .BIAS_BITS(BIAS_BITS), .BIAS_SHIFT(BIAS_SHIFT),
                .OUT_BITS(OUT_BITS), .OUT_SHIFT(OUT_SHIFT), .RELU(RELU), .INDEX_BITS(INDEX_BITS),
                .TABLE_BASE(TABLE_BASE), .TABLE_DEPTH(TABLE_DEPTH), .CODE(CODE),
                .WEIGHT_EXTRA_FILE(WEIGHT_EXTRA_FILE), .BIAS_EXTRA_FILE(BIAS_EXTRA_FILE),
                .WEIGHT_FILE(WEIGHT_FILE), .BIAS_FILE(BIAS_FILE), .TABLE_FILE(TABLE_FILE)
            ) core (
                .clk(clk), .rst(rst), .restart(restart),
                .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(COPY),
                .in_data(s_axis_tdata), .in_valid(s_axis_tvalid), .in_ready(ready),
                .result(result), .result_valid(valid), .result_last(last), .taken(take), .flags(flags[2*c +: 2]),
                .trace_valid(traced), .trace_acc(acc), .reply_valid(reply_valid[c]), .reply(reply[32*c +: 32]),
                .read_flags(read_flags[2*c +: 2]), .read_place(read_place[25*c +: 25])
            );

            assign handshakes[4*c +: 4] = {ready, valid, last, traced};
            assign results[c*ACC_BITS +: ACC_BITS] = result;
            assign trace_data[128*c +: 128] = {{(64 - ACC_BITS){result[ACC_BITS-1]}}, result,
                                               {(64 - ACC_BITS){acc[ACC_BITS-1]}}, acc};
        end
    endgenerate

    wire most_ready, most_valid, most_last;
    wire [1:0] most_flags;

    stuckat_majority #(.COPIES(COPIES), .BITS(4)) handshake_vote (
        .votes(handshakes), .result({most_ready, most_valid, most_last, trace_valid})
    );

    stuckat_majority #(.COPIES(COPIES), .BITS(2)) flag_vote (.votes(flags), .result(most_flags));

    assign s_axis_tready = most_ready && !rst;

    stuckat_control #(.GUARD(VOTE != 0 && COPIES > 1 ? 1 : 0)) control (
        .clk(clk), .rst(rst), .in_valid(s_axis_tvalid), .in_ready(most_ready), .result_valid(most_valid),
        .result_last(most_last), .divided(divided), .out_ready(m_axis_tready), .restart(restart), .compare(compare),
        .take(take), .start(start), .out_valid(m_axis_tvalid), .out_last(m_axis_tlast)
    );

    // Summed copies each have a share in the result, so a flag from any of them counts.
    function [1:0] any_flags(input [2*COPIES-1:0] all);
        integer n;
        begin
            any_flags = 2'b00;
            for (n = 0; n < COPIES; n = n + 1) any_flags = any_flags | all[2*n +: 2];
        end
    endfunction

    wire [ACC_BITS-1:0] combined, mean;
    wire [COPIES-1:0] disagree;

    always @(posedge clk)
        if (take) begin
            m_axis_acc      <= combined;
            m_axis_disagree <= disagree;
            if (CODE == 0 || !most_last) m_axis_flags <= 2'b00;
            else m_axis_flags <= VOTE != 0 ? most_flags : any_flags(flags);
        end

    stuckat_combine #(.COPIES(COPIES), .VOTE(VOTE), .BITS(ACC_BITS)) combine (
        .clk(clk), .compare(compare), .values(results), .combined(combined), .disagree(disagree)
    );

    stuckat_divide #(.BITS(ACC_BITS), .DIVISOR(VOTE != 0 ? 1 : COPIES)) divide (
        .clk(clk), .rst(rst), .start(start), .value(m_axis_acc), .done(divided), .quotient(mean)
    );

    stuckat_activation #(
        .LAYERS(1), .ACC_BITS(ACC_BITS), .VALUE_BITS(LAST_BITS), .OUT_BITS(OUT_BITS[LAST +: 32]),
        .SHIFT(OUT_SHIFT[LAST +: 32]), .RELU(RELU[LAST +: 32]), .INDEX_BITS(INDEX_BITS[LAST +: 32]),
        .TABLE_BASE(32'd0), .ROUNDING(ROUNDING), .WRAP(WRAP),
        .TABLE_DEPTH(LAST_INDEX == 0 ? 0 : 1 << LAST_INDEX), .TABLE_FILE(OUTPUT_FILE)
    ) activation (.clk(clk), .valid(divided), .layer(1'b0), .acc(mean), .result(m_axis_tdata));

    stuckat_decide #(.BITS(ACC_BITS), .INDEX_BITS(DECISION_BITS), .DECISION(DECISION)) decide (
        .clk(clk), .rst(rst), .valid(start), .last(m_axis_tlast), .acc(m_axis_acc), .decision(m_axis_decision)
    );
endmodule

`default_nettype wire
