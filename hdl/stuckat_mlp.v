// A fixed-point MLP: COPIES unchanged cores, the combiner of their last accumulators, the last
// activation and the decision. A pattern enters as INPUTS beats and leaves as a beat per output.
// With SELF_CHECK, one more core and all that follows it run in step as the checker.
// A per-layer parameter has 32 bits for each layer, layer 0 lowest.
// docs/hardware.md gives the ports, commands and latency.
// Python twin: stuckat.spec.golden.run_design.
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
    parameter                 OUTPUT_FILE   = "",  // the last layer's table
    parameter integer         ROW_CODE      = 0,   // 1: one SECDED code over each row of weights; CODE, -1, is the biases'
    parameter                 CHECK_FILE    = "",  // the rows' check bits
    parameter integer         ALL_SITES     = 0,   // 1 adds saboteurs on values, ROMs, lines and lanes, and raw writes
    parameter integer         SELF_CHECK    = 0,   // 1 adds the checker, which drives `alarm` and a third flag
    parameter                 RESIDUE_FILE  = "",  // its weights modulo 31

    // The arithmetic of imported networks. At 0, each of these costs nothing.
    parameter integer         IN_ENCODING      = 0,   // of an input: 0 signed, 1 unsigned, 2 one bit for -1 or +1
    parameter integer         IN_ZERO          = 0,   // its zero point
    parameter [32*LAYERS-1:0] OUT_ENCODING     = 0,   // per layer: likewise, of an output
    parameter [32*LAYERS-1:0] OUT_ZERO         = 0,   // per layer, signed
    parameter [32*LAYERS-1:0] WEIGHT_ENCODING  = 0,   // per layer
    parameter [32*LAYERS-1:0] BIAS_ENCODING    = 0,   // per layer; 3 if it has no biases, and BIAS_BITS is then 1
    parameter [32*LAYERS-1:0] WEIGHT_REACH     = 0,   // per layer: a weight's reach from its zero point, or 0
    parameter [32*LAYERS-1:0] PRODUCT_SHIFT    = 0,   // per layer: bits that each product drops
    parameter integer         PRODUCT_ROUNDING = 0,   // of those: as ROUNDING
    parameter [32*LAYERS-1:0] WRAP_BITS        = 0,   // per layer: the width at which its sum wraps; 0 if it never does
    parameter [32*LAYERS-1:0] STAGE            = 0,   // per layer: 0 narrow, 1 clamp first, 2 scale, 3 thresholds
    parameter [32*LAYERS-1:0] NARROW           = 0,   // per layer: 1 to narrow to one short of the extreme word
    parameter [32*LAYERS-1:0] LEAK             = 0,   // per layer of STAGE 1: as in stuckat_clamp
    parameter [64*LAYERS-1:0] LOW              = 0,   // per layer, 64 bits: STAGE 1's floor, or the least result
    parameter [64*LAYERS-1:0] HIGH             = 0,   // likewise, the ceiling or the greatest result
    parameter [32*LAYERS-1:0] SCALE_ROUNDING   = 0,   // per layer: as in stuckat_round
    parameter integer         MULTIPLIER_BITS  = 0,   // as in stuckat_scale
    parameter integer         OFFSET_BITS      = 0,   // likewise
    parameter integer         SCALE_BITS       = 0,   // its SUM_BITS
    parameter integer         DECIDES_ON       = 0,   // 0 the accumulators, 1 the outputs
    parameter [63:0]          DECISION_LEVEL   = 0,   // signed: the output above which a sign is 1
    parameter                 ZERO_FILE        = "",  // the ROM of stuckat_centre
    parameter                 SCALE_FILE       = "",  // the hidden layers' ROM of stuckat_scale
    parameter                 THRESHOLD_FILE   = "",  // and of stuckat_threshold
    parameter                 OUTPUT_SCALE_FILE = "",  // the last layer's
    parameter                 OUTPUT_THRESHOLD_FILE = ""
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
    output wire [ACC_BITS-1:0]                 m_axis_acc,
    output wire [DECISION_BITS-1:0]            m_axis_decision,
    output wire [COPIES-1:0]                   m_axis_disagree,
    output wire [1+SELF_CHECK:0]               m_axis_flags,    // with tlast: {alarm, uncorrectable, corrected}
    output wire                                trace_valid,
    output wire [128*COPIES-1:0]               trace_data,      // per copy {value, accumulator}, 64 bits each
    output wire [COPIES-1:0]                   reply_valid,     // with INSPECT, per copy: as in stuckat_core
    output wire [32*COPIES-1:0]                reply,
    output wire [2*COPIES-1:0]                 read_flags,
    output wire [25*COPIES-1:0]                read_place,
    output wire                                alarm            // a check has failed since the reset
);
    localparam LAST = 32 * (LAYERS - 1);
    localparam integer LAST_BITS  = OUT_BITS[LAST +: 32];
    localparam integer LAST_INDEX = INDEX_BITS[LAST +: 32];
    localparam integer LAST_VALUE = LAST_BITS + (OUT_ENCODING[LAST +: 32] != 0 ? 1 : 0);  // holds its raw integers

    // The LEAD of stuckat_activation, for the layers from `first` up to `past`.
    function integer lead(input integer first, input integer past);
        integer k;
        begin
            lead = 0;
            for (k = first; k < past; k = k + 1)
                if (STAGE[32*k +: 32] == 2) lead = 5;
                else if (STAGE[32*k +: 32] != 0 && lead == 0) lead = 2;
        end
    endfunction

    // An accumulator that wraps may be narrower than the values.
    function integer result_bits(input integer hidden);
        integer k, own;
        begin
            result_bits = ACC_BITS > IN_BITS ? ACC_BITS : IN_BITS;
            for (k = 0; k < hidden; k = k + 1) begin
                own = OUT_BITS[32*k +: 32] + (OUT_ENCODING[32*k +: 32] != 0 ? 1 : 0);
                if (own > result_bits) result_bits = own;
            end
        end
    endfunction

    localparam integer LAST_LEAD = lead(LAYERS - 1, LAYERS), RESULT_BITS = result_bits(LAYERS - 1);

    generate
        if (ACC_BITS > 63 || COPIES > 63) begin : g_bad
            stuckat_error_ACC_BITS_and_COPIES_must_be_at_most_63 refuse ();
        end
    endgenerate

    // The greatest distance of any word from the zero point.
    function [127:0] reach(input integer bits, input integer encoding, input integer zero);
        reg [127:0] below, above;
        begin
            below = {{96{zero[31]}}, zero} + (encoding == 0 ? 128'd1 << (bits - 1) : 128'd0);
            above = (128'd1 << bits) - 128'd1 - below;
            reach = encoding == 3 ? 128'd0 : below > above ? below : above;
        end
    endfunction

    // A fault can make any register hold anything, so ACC_BITS must hold the worst sum that the widths allow.
    function integer needed_bits(input integer summed);
        reg [127:0] bound, source, weight, product;
        integer k, values, fan_in;
        begin
            needed_bits = 0;
            source = reach(IN_BITS, IN_ENCODING, IN_ZERO);
            values = INPUTS;
            fan_in = INPUTS;
            for (k = 0; k < LAYERS; k = k + 1) begin
                weight = {96'd0, WEIGHT_REACH[32*k +: 32]};
                if (weight == 0) weight = reach(WEIGHT_BITS[32*k +: 32], WEIGHT_ENCODING[32*k +: 32], 0);
                product = ((weight * source - 128'd1) >> PRODUCT_SHIFT[32*k +: 32]) + 128'd1;
                bound = {96'd0, READS_ALL[32*k] ? values : fan_in} * product
                      + (reach(BIAS_BITS[32*k +: 32], BIAS_ENCODING[32*k +: 32], 0) << BIAS_SHIFT[32*k +: 32]);
                if (WRAP_BITS[32*k +: 32] != 0) bound = 128'd1 << (WRAP_BITS[32*k +: 32] - 1);
                if (k == LAYERS - 1) bound = bound * summed;
                if (WRAP_BITS[32*k +: 32] != 0) bound = bound - 128'd1;  // only the negative end is reached
                while (bound >> needed_bits != 0) needed_bits = needed_bits + 1;
                source = reach(OUT_BITS[32*k +: 32], OUT_ENCODING[32*k +: 32], OUT_ZERO[32*k +: 32]);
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
    localparam integer ENDS = 1 + SELF_CHECK, CORES = COPIES * ENDS;
    localparam integer KEPT = VOTE != 0 && COPIES > 1 ? 3 : 1;  // of the control and the decision
    wire [4*CORES-1:0] handshakes;
    wire [2*CORES-1:0] flags;
    wire [CORES*ACC_BITS-1:0] results;
    wire [KEPT*ENDS-1:0] restart;
    wire [ENDS-1:0] take;

    genvar c;
    generate
        for (c = 0; c < CORES; c = c + 1) begin : g_copy
            localparam integer CHECKER = c / COPIES;
            localparam [7:0] COPY = CHECKER != 0 ? 0 : c;
            wire [ACC_BITS-1:0] acc, products;
            wire [RESULT_BITS-1:0] result;
            wire [31:0] replied;
            wire [24:0] place;
            wire [1:0] found;
            wire ready, valid, last, traced, replies;

            // Synthesis may merge equal registers across the copies unless their hierarchy is kept.
            (* keep_hierarchy = "yes" *)
            stuckat_core #(
                .LAYERS(LAYERS), .INPUTS(INPUTS), .IN_BITS(IN_BITS), .ACC_BITS(ACC_BITS), .LANES(LANES),
                .SLOTS(SLOTS), .INSPECT(CHECKER != 0 ? 0 : INSPECT),
                .RESULT_BITS(RESULT_BITS), .LEAD(lead(0, LAYERS - 1)),
                .IN_ENCODING(IN_ENCODING), .IN_ZERO(IN_ZERO), .OUT_ENCODING(OUT_ENCODING), .OUT_ZERO(OUT_ZERO),
                .WEIGHT_ENCODING(WEIGHT_ENCODING), .BIAS_ENCODING(BIAS_ENCODING), .WEIGHT_REACH(WEIGHT_REACH),
                .PRODUCT_SHIFT(PRODUCT_SHIFT), .PRODUCT_ROUNDING(PRODUCT_ROUNDING), .WRAP_BITS(WRAP_BITS),
                .STAGE(STAGE), .NARROW(NARROW), .LEAK(LEAK), .LOW(LOW), .HIGH(HIGH), .SCALE_ROUNDING(SCALE_ROUNDING),
                .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS), .SCALE_BITS(SCALE_BITS),
                .ZERO_FILE(ZERO_FILE), .SCALE_FILE(SCALE_FILE), .THRESHOLD_FILE(THRESHOLD_FILE),
                .ROUNDING(ROUNDING), .WRAP(WRAP), .UNITS(UNITS), .READS_ALL(READS_ALL),
                .WEIGHT_BITS(WEIGHT_BITS), .BIAS_BITS(BIAS_BITS), .BIAS_SHIFT(BIAS_SHIFT),
                .OUT_BITS(OUT_BITS), .OUT_SHIFT(OUT_SHIFT), .RELU(RELU), .INDEX_BITS(INDEX_BITS),
                .TABLE_BASE(TABLE_BASE), .TABLE_DEPTH(TABLE_DEPTH), .CODE(CODE),
                .WEIGHT_EXTRA_FILE(WEIGHT_EXTRA_FILE), .BIAS_EXTRA_FILE(BIAS_EXTRA_FILE),
                .WEIGHT_FILE(WEIGHT_FILE), .BIAS_FILE(BIAS_FILE), .TABLE_FILE(TABLE_FILE),
                .ROW_CODE(ROW_CODE), .CHECK_FILE(CHECK_FILE), .ALL_SITES(CHECKER != 0 ? 0 : ALL_SITES),
                .CHECKER(CHECKER), .RESIDUE_FILE(RESIDUE_FILE)
            ) core (
                .clk(clk), .rst(rst), .restart(restart[CHECKER + c % KEPT]),
                .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(COPY),
                .in_data(s_axis_tdata), .in_valid(s_axis_tvalid), .in_ready(ready),
                .result(result), .result_valid(valid), .result_last(last), .taken(take[CHECKER]),
                .flags(flags[2*c +: 2]), .products(products),
                .lent_products(CHECKER != 0 ? g_copy[0].products : {ACC_BITS{1'b0}}),
                .lent_result(CHECKER != 0 ? g_copy[0].result : {RESULT_BITS{1'b0}}),
                .trace_valid(traced), .trace_acc(acc), .reply_valid(replies), .reply(replied),
                .read_flags(found), .read_place(place)
            );

            assign handshakes[4*c +: 4] = {ready, valid, last, traced};
            assign results[c*ACC_BITS +: ACC_BITS] = result[ACC_BITS-1:0];
            wire unused = &{1'b0, products, acc, result, replies, replied, found, place};

            if (CHECKER == 0) begin : g_seen
                assign trace_data[128*c +: 128] = {{(64 - RESULT_BITS){result[RESULT_BITS-1]}}, result,
                                                   {(64 - ACC_BITS){acc[ACC_BITS-1]}}, acc};
                assign {reply_valid[c], reply[32*c +: 32]} = {replies, replied};
                assign {read_flags[2*c +: 2], read_place[25*c +: 25]} = {found, place};
            end
        end
    endgenerate

    // Summed copies each have a share in the result, so a flag from any of them counts.
    function [1:0] any_flags(input [2*COPIES-1:0] all);
        integer n;
        begin
            any_flags = 2'b00;
            for (n = 0; n < COPIES; n = n + 1) any_flags = any_flags | all[2*n +: 2];
        end
    endfunction

    localparam integer SCORE_BITS = DECIDES_ON != 0 ? LAST_VALUE + 2 : ACC_BITS;
    localparam integer BEAT_BITS  = DECISION_BITS + LAST_BITS + ACC_BITS;
    wire [ENDS-1:0] in_ready, out_valid, out_last;
    wire [ENDS*BEAT_BITS-1:0] beats;

    genvar e;
    generate
        for (e = 0; e < ENDS; e = e + 1) begin : g_end
            wire [2*COPIES-1:0] own_flags = flags[2*COPIES*e +: 2*COPIES];
            wire [1:0] most_flags;
            wire most_valid, most_last, traced, compare, start, divided, judge;

            stuckat_majority #(.COPIES(COPIES), .BITS(4)) handshake_vote (
                .votes(handshakes[4*COPIES*e +: 4*COPIES]), .result({in_ready[e], most_valid, most_last, traced})
            );

            stuckat_majority #(.COPIES(COPIES), .BITS(2)) flag_vote (.votes(own_flags), .result(most_flags));

            stuckat_controls #(.KEPT(KEPT), .WAIT(LAST_LEAD + 2 * DECIDES_ON)) control (
                .clk(clk), .rst(rst), .in_valid(s_axis_tvalid), .in_ready(in_ready[e]), .result_valid(most_valid),
                .result_last(most_last), .divided(divided), .out_ready(m_axis_tready), .restart(restart[KEPT*e +: KEPT]),
                .compare(compare), .take(take[e]), .start(start), .judge(judge), .out_valid(out_valid[e]),
                .out_last(out_last[e])
            );

            wire [ACC_BITS-1:0] combined, mean;
            wire [COPIES-1:0] disagree;
            reg [ACC_BITS-1:0] acc;
            reg [COPIES-1:0] outvoted;
            reg [1:0] raised;

            always @(posedge clk)
                if (take[e]) begin
                    acc      <= combined;
                    outvoted <= disagree;
                    if ((CODE == 0 && e == 0) || !most_last) raised <= 2'b00;
                    else raised <= VOTE != 0 ? most_flags : any_flags(own_flags);
                end

            stuckat_combine #(.COPIES(COPIES), .VOTE(VOTE), .BITS(ACC_BITS)) combine (
                .clk(clk), .compare(compare), .values(results[COPIES*ACC_BITS*e +: COPIES*ACC_BITS]),
                .combined(combined), .disagree(disagree)
            );

            stuckat_divide #(.BITS(ACC_BITS), .DIVISOR(VOTE != 0 ? 1 : COPIES)) divide (
                .clk(clk), .rst(rst), .start(start), .value(acc), .done(divided), .quotient(mean)
            );

            wire [LAST_VALUE-1:0] raw;

            stuckat_activation #(
                .LAYERS(1), .ACC_BITS(ACC_BITS), .VALUE_BITS(LAST_VALUE), .OUT_BITS(OUT_BITS[LAST +: 32]),
                .SHIFT(OUT_SHIFT[LAST +: 32]), .RELU(RELU[LAST +: 32]), .INDEX_BITS(INDEX_BITS[LAST +: 32]),
                .TABLE_BASE(32'd0), .ROUNDING(ROUNDING), .WRAP(WRAP),
                .STAGE(STAGE[LAST +: 32]), .ENCODING(OUT_ENCODING[LAST +: 32]), .ZERO(OUT_ZERO[LAST +: 32]),
                .NARROW(NARROW[LAST +: 32]), .LEAK(LEAK[LAST +: 32]), .LOW(LOW[2*LAST +: 64]), .HIGH(HIGH[2*LAST +: 64]),
                .SCALE_ROUNDING(SCALE_ROUNDING[LAST +: 32]), .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS),
                .SCALE_BITS(SCALE_BITS),
                .LEAD(LAST_LEAD), .UNITS(UNITS[LAST +: 32]),
                .SCALE_FILE(OUTPUT_SCALE_FILE), .THRESHOLD_FILE(OUTPUT_THRESHOLD_FILE),
                .TABLE_DEPTH(LAST_INDEX == 0 ? 0 : 1 << LAST_INDEX), .TABLE_FILE(OUTPUT_FILE),
                .SLOTS(ALL_SITES != 0 && e == 0 ? SLOTS : 0), .TABLE_PART(4'd10), .THRESHOLD_PART(4'd10)
            ) activation (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(8'd0),
                .rewind(rst || (out_valid[e] && out_last[e])),
                .valid(divided), .layer(1'b0), .acc(mean), .result(raw)
            );

            wire [LAST_BITS-1:0] word = OUT_ENCODING[LAST +: 32] == 2 ? {LAST_BITS{!raw[LAST_VALUE-1]}} : raw[LAST_BITS-1:0];

            wire [SCORE_BITS-1:0] score;
            wire [DECISION_BITS-1:0] decision;

            if (DECIDES_ON != 0) begin : g_on_outputs
                assign score = {{2{raw[LAST_VALUE-1]}}, raw} - DECISION_LEVEL[SCORE_BITS-1:0];
            end else begin : g_on_accumulators
                assign score = acc;
            end

            stuckat_deciders #(.KEPT(KEPT), .BITS(SCORE_BITS), .INDEX_BITS(DECISION_BITS), .DECISION(DECISION)) decide (
                .clk(clk), .rst(rst), .valid(DECIDES_ON != 0 ? judge : start), .last(out_last[e]), .acc(score),
                .decision(decision)
            );

            assign beats[BEAT_BITS*e +: BEAT_BITS] = {decision, word, acc};
        end

        if (SELF_CHECK == 0) begin : g_unchecked
            assign alarm = 1'b0;
        end else if (SELF_CHECK != 1 || COPIES != 1 || PRODUCT_SHIFT != 0 || WRAP_BITS != 0) begin : g_bad_check
            stuckat_error_SELF_CHECK_needs_one_copy_and_exact_sums refuse ();
        end else begin : g_checked
            stuckat_alarm #(.BITS(BEAT_BITS)) comparison (
                .clk(clk), .rst(rst), .in_ready(in_ready), .out_valid(out_valid), .out_last(out_last), .beats(beats),
                .out_ready(m_axis_tready), .failing(flags[3]), .failed(g_end[1].raised[1]), .alarm(alarm),
                .flag(m_axis_flags[2])
            );

            wire unused = &{1'b0, g_end[1].traced, g_end[1].outvoted, g_end[1].raised[0]};
        end
    endgenerate

    assign s_axis_tready = in_ready[0] && !rst;
    assign {m_axis_tvalid, m_axis_tlast, trace_valid} = {out_valid[0], out_last[0], g_end[0].traced};
    assign {m_axis_decision, m_axis_tdata, m_axis_acc} = beats[BEAT_BITS-1:0];
    assign {m_axis_disagree, m_axis_flags[1:0]} = {g_end[0].outvoted, g_end[0].raised};
endmodule

`default_nettype wire
