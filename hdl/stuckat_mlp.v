// A fixed-point MLP. A pattern enters as INPUTS beats, and leaves as a beat per output.
// Each of its COPIES is a core with an activation for the hidden layers. The copies run in step. One output path
// follows them or, if they are voted, three and the last voter.
// SELF_CHECK adds a checker, with an activation and an output path of its own, and the alarm.
// A per-layer parameter has 32 bits for each layer, layer 0 lowest. docs/reference/hardware.md gives the ports and commands.
// Python twin: stuckat.spec.golden.run_design.
`default_nettype none

module stuckat_mlp #(
    // The network
    parameter integer         LAYERS        = 1,
    parameter integer         INPUTS        = 4,
    parameter [32*LAYERS-1:0] UNITS         = 2,   // per layer: its units
    parameter [32*LAYERS-1:0] READS_ALL     = 0,   // per layer: 1 to read the inputs and all earlier layers
    parameter integer         IN_BITS       = 16,  // width of an input
    parameter [32*LAYERS-1:0] WEIGHT_BITS   = 16,  // per layer: width of a weight
    parameter [32*LAYERS-1:0] BIAS_BITS     = 16,  // per layer: width of a bias
    parameter [32*LAYERS-1:0] BIAS_SHIFT    = 12,  // per layer: left shift from bias to accumulator
    parameter integer         ACC_BITS      = 40,  // holds any accumulator, and any sum of the copies'; up to 63
    parameter [32*LAYERS-1:0] OUT_BITS      = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] OUT_SHIFT     = 12,  // per layer, signed: right shift to the output or bin
    parameter integer         ROUNDING      = 1,   // of that shift: 0 floor, 1 half up, 2 half even
    parameter integer         WRAP          = 0,   // an output that does not fit: 0 saturates, 1 wraps
    parameter [32*LAYERS-1:0] RELU          = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] INDEX_BITS    = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE    = 0,   // per hidden layer: its table's first row
    parameter integer         TABLE_DEPTH   = 0,   // rows of the hidden layers' tables together
    parameter integer         DECISION      = 2,   // 0 none, 1 sign, 2 argmax
    parameter integer         DECISION_BITS = 1,   // holds any output's index

    // The hardware and its protection
    parameter integer         LANES         = 2,   // multipliers in each copy
    parameter integer         SLOTS         = 2,   // faults that each saboteur holds; 0 removes them
    parameter integer         ALL_SITES     = 0,   // 1 adds saboteurs on values, ROMs, lines and lanes, and raw writes
    parameter integer         INSPECT       = 0,   // 1 to read words back, and to report where a code acts
    parameter integer         COPIES        = 1,   // up to 63
    parameter integer         VOTE          = 0,   // 0 sum the copies, 1 take their median
    parameter [32*LAYERS-1:0] CODE          = 0,   // per layer, signed: -1 SECDED, or top bits to triplicate
    parameter integer         ROW_CODE      = 0,   // 1: a SECDED code over each row of weights; CODE, -1, is the biases'
    parameter integer         GUARDED       = 0,   // 1: SECDED on the values and in every ROM; it needs a CODE
    parameter integer         SELF_CHECK    = 0,   // 1 adds the checker, which drives `alarm` and a third flag

    // The arithmetic of imported networks. At 0, each of these costs nothing.
    // An encoding is 0 for signed, 1 for unsigned, or 2 for bipolar: one bit for -1 or +1.
    parameter integer         IN_ENCODING      = 0,  // of an input
    parameter integer         IN_ZERO          = 0,  // its zero point
    parameter [32*LAYERS-1:0] OUT_ENCODING     = 0,  // per layer: of an output
    parameter [32*LAYERS-1:0] OUT_ZERO         = 0,  // per layer, signed: its zero point
    parameter [32*LAYERS-1:0] WEIGHT_ENCODING  = 0,  // per layer: of a weight
    parameter [32*LAYERS-1:0] BIAS_ENCODING    = 0,  // per layer: of a bias; 3 if it has none, and BIAS_BITS is then 1
    parameter [32*LAYERS-1:0] ZERO_BITS        = 0,  // per layer: WEIGHT_BITS if its weights have zero points, or 0
    parameter [32*LAYERS-1:0] PRODUCT_SHIFT    = 0,  // per layer: bits that each product drops
    parameter integer         PRODUCT_ROUNDING = 0,  // of those: as ROUNDING
    parameter [32*LAYERS-1:0] WRAP_BITS        = 0,  // per layer: the width at which its sum wraps; 0 if it never does
    parameter [32*LAYERS-1:0] STAGE            = 0,  // per layer: 0 narrow, 1 clamp first, 2 scale, 3 thresholds
    parameter [32*LAYERS-1:0] NARROW           = 0,  // per layer: 1 to saturate one short of the extreme word
    parameter [32*LAYERS-1:0] LEAK             = 0,  // per layer of STAGE 1: the slope below zero, times 2**16
    parameter [64*LAYERS-1:0] LOW              = 0,  // per layer, 64 bits: STAGE 1's floor, or the least result
    parameter [64*LAYERS-1:0] HIGH             = 0,  // per layer, 64 bits: STAGE 1's ceiling, or the greatest result
    parameter [32*LAYERS-1:0] SCALE_ROUNDING   = 0,  // per layer of STAGE 2: as in stuckat_round
    parameter [32*LAYERS-1:0] MULTIPLIER_BITS  = 0,  // per layer of STAGE 2: width of a multiplier, with its sign
    parameter [32*LAYERS-1:0] OFFSET_BITS      = 0,  // per layer of STAGE 2: of an offset; 0 if it has none
    parameter integer         SCALE_BITS       = 0,  // as SUM_BITS in stuckat_scale
    parameter [32*LAYERS-1:0] THRESHOLD_BITS   = 0,  // per layer of STAGE 3: width of a threshold
    parameter                 FALLING          = 0,  // a bit for each unit of all layers: its thresholds' output falls
    parameter integer         DECIDES_ON       = 0,  // 0 the accumulators, 1 the outputs
    parameter [63:0]          DECISION_LEVEL   = 0,  // signed: the output above which a sign is 1

    // $readmemh images; "" for none
    parameter WEIGHT_FILE            = "",
    parameter BIAS_FILE              = "",
    parameter WEIGHT_EXTRA_FILE      = "",  // the weights' check bits, as stuckat_store lays them out
    parameter BIAS_EXTRA_FILE        = "",  // the biases'
    parameter CHECK_FILE             = "",  // with ROW_CODE: the rows' check bits
    parameter RESIDUE_FILE           = "",  // with SELF_CHECK: the weights modulo 31
    parameter ZERO_FILE              = "",  // the weights' zero points, for stuckat_centre
    parameter TABLE_FILE             = "",  // the hidden layers' tables
    parameter MULTIPLIER_FILE        = "",  // their scales, in three parts
    parameter SHIFT_FILE             = "",
    parameter OFFSET_FILE            = "",
    parameter THRESHOLD_FILE         = "",  // their thresholds
    parameter OUTPUT_FILE            = "",  // the last layer's table
    parameter OUTPUT_MULTIPLIER_FILE = "",  // its scales
    parameter OUTPUT_SHIFT_FILE      = "",
    parameter OUTPUT_OFFSET_FILE     = "",
    parameter OUTPUT_THRESHOLD_FILE  = ""   // its thresholds
) (
    input  wire                                 clk,
    input  wire                                 rst,
    input  wire                                 cfg_valid,
    input  wire [207:0]                         cfg_command,
    input  wire [IN_BITS-1:0]                   s_axis_tdata,
    input  wire                                 s_axis_tvalid,
    output wire                                 s_axis_tready,
    output wire [OUT_BITS[32*LAYERS-1-:32]-1:0] m_axis_tdata,
    output wire                                 m_axis_tvalid,
    input  wire                                 m_axis_tready,
    output wire                                 m_axis_tlast,
    output wire [ACC_BITS-1:0]                  m_axis_acc,
    output wire [DECISION_BITS-1:0]             m_axis_decision,
    output wire [COPIES-1:0]                    m_axis_disagree,
    output wire [1+SELF_CHECK:0]                m_axis_flags,    // with tlast: {alarm, uncorrectable, corrected}
    output wire                                 trace_valid,
    output wire [128*COPIES-1:0]                trace_data,      // per copy {value, accumulator}, 64 bits each
    output wire [COPIES-1:0]                    reply_valid,     // with INSPECT, per copy: as in stuckat_core
    output wire [32*COPIES-1:0]                 reply,
    output wire [2*COPIES-1:0]                  read_flags,
    output wire [25*COPIES-1:0]                 read_place,
    output wire                                 alarm            // a check has failed since the reset
);
    localparam integer LAST = LAYERS - 1, HIDDEN = LAYERS - 1;  // the last layer's number, and how many are before it
    localparam integer LAYER_BITS = LAYERS > 1 ? $clog2(LAYERS) : 1;

    // ---- The shape. Values are numbered with the inputs first. Python twin: stuckat.spec.geometry.Geometry. ----

    function integer units_before(input integer k);
        integer n;
        begin
            units_before = 0;
            for (n = 0; n < k; n = n + 1) units_before = units_before + UNITS[32*n +: 32];
        end
    endfunction

    function integer first_source(input integer k);
        first_source = k == 0 || READS_ALL[32*k] ? 0 : INPUTS + units_before(k - 1);
    endfunction

    function integer fan_in(input integer k);
        fan_in = INPUTS + units_before(k) - first_source(k);
    endfunction

    function integer passes(input integer k);
        passes = (UNITS[32*k +: 32] + LANES - 1) / LANES;
    endfunction

    function integer passes_before(input integer k);
        integer n;
        begin
            passes_before = 0;
            for (n = 0; n < k; n = n + 1) passes_before = passes_before + passes(n);
        end
    endfunction

    function integer rows_before(input integer k);
        integer n;
        begin
            rows_before = 0;
            for (n = 0; n < k; n = n + 1) rows_before = rows_before + passes(n) * fan_in(n);
        end
    endfunction

    // One of those for every layer, as a per-layer parameter. stuckat_core describes the four.
    localparam integer OF_FIRST_SOURCE = 0, OF_LAST_SOURCE = 1, OF_END_UNIT = 2, OF_END_ROW = 3;

    function [32*LAYERS-1:0] per_layer(input integer quantity);
        integer k;
        for (k = 0; k < LAYERS; k = k + 1)
            case (quantity)
                OF_FIRST_SOURCE: per_layer[32*k +: 32] = first_source(k);
                OF_LAST_SOURCE:  per_layer[32*k +: 32] = first_source(k) + fan_in(k) - 1;
                OF_END_UNIT:     per_layer[32*k +: 32] = units_before(k + 1);
                default:         per_layer[32*k +: 32] = rows_before(k + 1);
            endcase
    endfunction

    localparam [32*LAYERS-1:0] FIRST_SOURCE = per_layer(OF_FIRST_SOURCE), LAST_SOURCE = per_layer(OF_LAST_SOURCE);
    localparam [32*LAYERS-1:0] END_UNIT = per_layer(OF_END_UNIT), END_ROW = per_layer(OF_END_ROW);

    // ---- The widths ----

    function integer larger(input integer a, input integer b);
        larger = a > b ? a : b;
    endfunction

    // Of the first `count` layers' words. A word takes one more bit, for its sign, where `needs_sign` is not 0.
    function integer widest(input [32*LAYERS-1:0] widths, input [32*LAYERS-1:0] needs_sign, input integer count);
        integer k;
        begin
            widest = 0;
            for (k = 0; k < count; k = k + 1)
                widest = larger(widest, widths[32*k +: 32] + (needs_sign[32*k +: 32] != 0 ? 1 : 0));
        end
    endfunction

    // From a property of each layer's outputs, and of the inputs, to that of the values that each layer reads.
    function [32*LAYERS-1:0] of_sources(input [32*LAYERS-1:0] of_outputs, input [31:0] of_inputs);
        begin
            of_sources       = of_outputs << 32;
            of_sources[31:0] = of_inputs;
        end
    endfunction

    // That of a stuckat_activation for the layers from `first` to `last`. Python twin: stuckat.rtl.stages.extra_latency.
    localparam integer STAGE_CLAMP = 1, STAGE_SCALE = 2, STAGE_THRESHOLDS = 3;

    function integer extra_latency(input integer first, input integer last);
        integer k, stage_cycles, table_cycles;
        begin
            stage_cycles = 0;
            table_cycles = 0;
            for (k = first; k <= last; k = k + 1) begin
                if (STAGE[32*k +: 32] == STAGE_CLAMP) stage_cycles = larger(stage_cycles, 2);
                if (STAGE[32*k +: 32] == STAGE_THRESHOLDS) stage_cycles = larger(stage_cycles, 2 + GUARDED);
                if (STAGE[32*k +: 32] == STAGE_SCALE) stage_cycles = 5 + GUARDED;
                if (INDEX_BITS[32*k +: 32] != 0) table_cycles = GUARDED;
            end
            extra_latency = stage_cycles + table_cycles;
        end
    endfunction

    // stuckat_core describes these.
    localparam [32*LAYERS-1:0] SOURCE_BITS     = of_sources(OUT_BITS, IN_BITS);
    localparam [32*LAYERS-1:0] SOURCE_ENCODING = of_sources(OUT_ENCODING, IN_ENCODING);
    localparam [32*LAYERS-1:0] SOURCE_ZERO     = of_sources(OUT_ZERO, IN_ZERO);
    localparam integer OPERAND_BITS     = widest(SOURCE_BITS, SOURCE_ENCODING | SOURCE_ZERO, LAYERS);
    localparam integer RAW_WEIGHT_BITS  = widest(WEIGHT_BITS, WEIGHT_ENCODING, LAYERS);
    localparam integer FACTOR_BITS      = ZERO_BITS != 0 ? widest(WEIGHT_BITS, 0, LAYERS) + 1 : RAW_WEIGHT_BITS;
    localparam integer ZERO_ROWS        = ZERO_BITS != 0 ? passes_before(LAYERS) : 0;
    localparam integer VALUE_BITS       = larger(IN_BITS, widest(OUT_BITS, OUT_ENCODING, HIDDEN));
    localparam integer RESULT_BITS      = larger(ACC_BITS, VALUE_BITS);
    localparam integer HIDDEN_LATENCY   = extra_latency(0, LAST - 1);
    localparam integer HIDDEN_UNITS     = units_before(LAST), OUTPUTS = UNITS[32*LAST +: 32];

    /* verilator lint_off WIDTH */
    localparam [HIDDEN_UNITS+OUTPUTS-1:0] FALLS = FALLING;
    /* verilator lint_on WIDTH */

    // ---- Parameters that would give wrong results are refused ----

    localparam integer SIGNED = 0, ALWAYS_ZERO = 3;

    // The greatest distance of any word from the zero point.
    function [127:0] reach(input integer bits, input integer encoding, input integer zero);
        reg [127:0] below, above;
        begin
            below = {{96{zero[31]}}, zero} + (encoding == SIGNED ? 128'd1 << (bits - 1) : 128'd0);
            above = (128'd1 << bits) - 128'd1 - below;
            if (encoding == ALWAYS_ZERO) reach = 128'd0;
            else reach = below > above ? below : above;
        end
    endfunction

    // A fault can make any register hold anything, so ACC_BITS must hold the worst sum that the widths allow.
    function integer needed_acc_bits(input integer summed_copies);
        reg [127:0] source, weight, product, sum, bias, bound;
        integer k;
        begin
            needed_acc_bits = 0;
            for (k = 0; k < LAYERS; k = k + 1) begin
                source = reach(SOURCE_BITS[32*k +: 32], SOURCE_ENCODING[32*k +: 32], SOURCE_ZERO[32*k +: 32]);
                weight = reach(WEIGHT_BITS[32*k +: 32], WEIGHT_ENCODING[32*k +: 32], 0);
                if (ZERO_BITS[32*k +: 32] != 0) weight = (128'd1 << ZERO_BITS[32*k +: 32]) - 128'd1;
                product = ((weight * source - 128'd1) >> PRODUCT_SHIFT[32*k +: 32]) + 128'd1;
                bias    = reach(BIAS_BITS[32*k +: 32], BIAS_ENCODING[32*k +: 32], 0) << BIAS_SHIFT[32*k +: 32];
                sum     = {96'd0, fan_in(k)} * product;
                bound   = sum + bias;
                if (WRAP_BITS[32*k +: 32] != 0) bound = 128'd1 << (WRAP_BITS[32*k +: 32] - 1);
                if (k == LAST) bound = bound * summed_copies;
                if (WRAP_BITS[32*k +: 32] != 0) bound = bound - 128'd1;  // only the negative end is reached
                if (SELF_CHECK != 0 && sum > bound) bound = sum;  // the checker needs the sum of products whole
                while (bound >> needed_acc_bits != 0) needed_acc_bits = needed_acc_bits + 1;
            end
            needed_acc_bits = needed_acc_bits + 1;
        end
    endfunction

    generate
        if (ACC_BITS > 63 || COPIES > 63) begin : g_bad_size
            stuckat_error_ACC_BITS_and_COPIES_must_be_at_most_63 refuse ();
        end

        if (ACC_BITS < needed_acc_bits(VOTE != 0 ? 1 : COPIES)) begin : g_bad_accumulator
            stuckat_error_ACC_BITS_is_too_narrow refuse ();
        end

        if (GUARDED != 0 && (GUARDED != 1 || CODE == 0)) begin : g_bad_guard
            stuckat_error_GUARDED_needs_a_CODE refuse ();
        end

        if (SELF_CHECK != 0 && (SELF_CHECK != 1 || COPIES != 1 || PRODUCT_SHIFT != 0)) begin : g_bad_check
            stuckat_error_SELF_CHECK_needs_one_copy_and_exact_sums refuse ();
        end
    endgenerate

    // ---- The copies. Synthesis may merge equal registers across them unless their hierarchy is kept. ----

    // With SELF_CHECK, the checker takes the place after the one copy in each of these, and has output path 1.
    // The paths share the cores out, so that a faulty path can upset only a minority of them.
    localparam integer PATHS = VOTE != 0 && COPIES > 1 ? 3 : 1;
    localparam integer ALL_PATHS = PATHS + SELF_CHECK, CORES = COPIES + SELF_CHECK, CHECKER = 1;

    wire [CORES-1:0] core_in_ready, core_valid, core_last, core_trace_valid;
    wire [2*CORES-1:0] core_flags;
    wire [CORES*ACC_BITS-1:0] last_accs;
    wire [CORES*RESULT_BITS-1:0] hidden_outputs;
    wire [ALL_PATHS-1:0] restart, take;

    /* verilator lint_off UNUSED */  // without a hidden layer, or without a checker
    wire [2*CORES-1:0] hidden_flags;
    wire [COPIES-1:0] products_valid;
    wire [CORES-1:0] activate;
    wire [LAYER_BITS-1:0] activate_layer [0:CORES-1];
    wire [ACC_BITS-1:0] acc [0:CORES-1];
    wire [ACC_BITS-1:0] products [0:COPIES-1];
    wire [RESULT_BITS-1:0] results [0:COPIES-1];
    /* verilator lint_on UNUSED */

    genvar c;
    generate
        for (c = 0; c < COPIES; c = c + 1) begin : g_copy
            localparam [7:0] COPY = c;
            wire [RESULT_BITS-1:0] result;
            wire [ACC_BITS-1:0] trace_acc;

            (* keep_hierarchy = "yes" *)
            stuckat_core #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .FIRST_SOURCE(FIRST_SOURCE),
                .LAST_SOURCE(LAST_SOURCE), .END_UNIT(END_UNIT), .END_ROW(END_ROW),
                .IN_BITS(IN_BITS), .SOURCE_BITS(SOURCE_BITS), .SOURCE_ENCODING(SOURCE_ENCODING),
                .SOURCE_ZERO(SOURCE_ZERO), .OPERAND_BITS(OPERAND_BITS),
                .WEIGHT_BITS(WEIGHT_BITS), .WEIGHT_ENCODING(WEIGHT_ENCODING), .RAW_WEIGHT_BITS(RAW_WEIGHT_BITS),
                .FACTOR_BITS(FACTOR_BITS), .ZERO_ROWS(ZERO_ROWS), .ZERO_BITS(ZERO_BITS), .PRODUCT_SHIFT(PRODUCT_SHIFT),
                .PRODUCT_ROUNDING(PRODUCT_ROUNDING),
                .BIAS_BITS(BIAS_BITS), .BIAS_ENCODING(BIAS_ENCODING), .BIAS_SHIFT(BIAS_SHIFT), .WRAP_BITS(WRAP_BITS),
                .ACC_BITS(ACC_BITS), .RESULT_BITS(RESULT_BITS), .EXTRA_LATENCY(HIDDEN_LATENCY),
                .CODE(CODE), .ROW_CODE(ROW_CODE), .GUARDED(GUARDED), .SCANS(SELF_CHECK),
                .ONLY_COPY(COPIES == 1 ? 1 : 0), .SLOTS(SLOTS), .ALL_SITES(ALL_SITES), .INSPECT(INSPECT),
                .WEIGHT_FILE(WEIGHT_FILE), .WEIGHT_EXTRA_FILE(WEIGHT_EXTRA_FILE), .CHECK_FILE(CHECK_FILE),
                .ZERO_FILE(ZERO_FILE), .BIAS_FILE(BIAS_FILE), .BIAS_EXTRA_FILE(BIAS_EXTRA_FILE)
            ) core (
                .clk(clk), .rst(rst), .restart(restart[c % PATHS]),
                .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(COPY),
                .in_data(s_axis_tdata), .in_valid(s_axis_tvalid), .in_ready(core_in_ready[c]),
                .activate(activate[c]), .activate_layer(activate_layer[c]), .acc(acc[c]),
                .hidden_output(hidden_outputs[c*RESULT_BITS +: RESULT_BITS]), .hidden_flags(hidden_flags[2*c +: 2]),
                .result(result), .result_valid(core_valid[c]), .result_last(core_last[c]), .taken(take[c % PATHS]),
                .flags(core_flags[2*c +: 2]), .products(products[c]), .products_valid(products_valid[c]),
                .trace_valid(core_trace_valid[c]), .trace_acc(trace_acc),
                .reply_valid(reply_valid[c]), .reply(reply[32*c +: 32]),
                .read_flags(read_flags[2*c +: 2]), .read_place(read_place[25*c +: 25])
            );

            assign results[c] = result;
            assign last_accs[c*ACC_BITS +: ACC_BITS] = result[ACC_BITS-1:0];
            assign trace_data[128*c +: 128] = {{(64 - RESULT_BITS){result[RESULT_BITS-1]}}, result,
                                               {(64 - ACC_BITS){trace_acc[ACC_BITS-1]}}, trace_acc};
        end
    endgenerate

    // ---- The hidden layers' activation: one for each copy, and one for the checker ----

    localparam integer ACTIVATIONS = HIDDEN > 0 ? CORES : 0;
    localparam integer EXTRA_SLOTS = ALL_SITES != 0 ? SLOTS : 0;  // of the saboteurs that only ALL_SITES has

    generate
        for (c = 0; c < ACTIVATIONS; c = c + 1) begin : g_hidden
            localparam [7:0] COPY = c;
            wire [VALUE_BITS-1:0] raw;

            (* keep_hierarchy = "yes" *)
            stuckat_activation #(
                .LAYERS(HIDDEN), .LAYER_BITS(LAYER_BITS), .UNITS(HIDDEN_UNITS), .ACC_BITS(ACC_BITS),
                .VALUE_BITS(VALUE_BITS), .OUT_BITS(OUT_BITS[0 +: 32*HIDDEN]), .ENCODING(OUT_ENCODING[0 +: 32*HIDDEN]),
                .STAGE(STAGE[0 +: 32*HIDDEN]), .EXTRA_LATENCY(HIDDEN_LATENCY), .SHIFT(OUT_SHIFT[0 +: 32*HIDDEN]),
                .ROUNDING(ROUNDING), .WRAP(WRAP), .RELU(RELU[0 +: 32*HIDDEN]), .NARROW(NARROW[0 +: 32*HIDDEN]),
                .LEAK(LEAK[0 +: 32*HIDDEN]), .ZERO(OUT_ZERO[0 +: 32*HIDDEN]), .LOW(LOW[0 +: 64*HIDDEN]),
                .HIGH(HIGH[0 +: 64*HIDDEN]), .SCALE_ROUNDING(SCALE_ROUNDING[0 +: 32*HIDDEN]),
                .MULTIPLIER_BITS(MULTIPLIER_BITS[0 +: 32*HIDDEN]), .OFFSET_BITS(OFFSET_BITS[0 +: 32*HIDDEN]),
                .SCALE_BITS(SCALE_BITS), .THRESHOLD_BITS(THRESHOLD_BITS[0 +: 32*HIDDEN]), .FALLING(FALLS[0 +: HIDDEN_UNITS]),
                .INDEX_BITS(INDEX_BITS[0 +: 32*HIDDEN]), .TABLE_BASE(TABLE_BASE[0 +: 32*HIDDEN]),
                .TABLE_DEPTH(TABLE_DEPTH), .GUARDED(GUARDED), .SLOTS(c < COPIES ? EXTRA_SLOTS : 0),
                .TABLE_FILE(TABLE_FILE), .MULTIPLIER_FILE(MULTIPLIER_FILE), .SHIFT_FILE(SHIFT_FILE),
                .OFFSET_FILE(OFFSET_FILE), .THRESHOLD_FILE(THRESHOLD_FILE)
            ) activation (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(COPY),
                .rewind(restart[c % ALL_PATHS]), .valid(activate[c]), .layer(activate_layer[c]), .acc(acc[c]),
                .result(raw), .flags(hidden_flags[2*c +: 2])
            );

            assign hidden_outputs[c*RESULT_BITS +: RESULT_BITS] = {{(RESULT_BITS - VALUE_BITS){raw[VALUE_BITS-1]}}, raw};
        end

        if (HIDDEN == 0) begin : g_no_hidden
            assign {hidden_flags, hidden_outputs} = 0;
        end
    endgenerate

    // ---- The output paths, and the last voter ----

    localparam integer LAST_BITS     = OUT_BITS[32*LAST +: 32];
    localparam integer LAST_RAW_BITS = LAST_BITS + (OUT_ENCODING[32*LAST +: 32] != SIGNED ? 1 : 0);
    localparam integer LAST_LATENCY  = extra_latency(LAST, LAST);
    localparam integer STATE_BITS    = 8 + LAST_LATENCY + 2 * DECIDES_ON;  // of a stuckat_control
    localparam integer BEAT_BITS     = 3 + DECISION_BITS + ACC_BITS;       // {flags, last, decision, accumulator}

    wire [ALL_PATHS*STATE_BITS-1:0] states;
    wire [ALL_PATHS*LAST_RAW_BITS-1:0] raws;
    wire [ALL_PATHS*LAST_BITS-1:0] words;

    /* verilator lint_off UNUSED */  // some of the checker's; and the next three, without a checker
    wire [3*ALL_PATHS-1:0] handshakes;
    wire [ALL_PATHS*BEAT_BITS-1:0] beats;
    wire [ALL_PATHS*COPIES-1:0] outvoted;
    wire [ALL_PATHS-1:0] in_ready, out_valid, out_last;
    /* verilator lint_on UNUSED */

    genvar p;
    generate
        for (p = 0; p < ALL_PATHS; p = p + 1) begin : g_output
            localparam [7:0] PATH = p;
            localparam IS_CHECKER = p >= PATHS;
            localparam integer FIRST = IS_CHECKER ? CHECKER : 0;  // of its cores, and of the paths that it votes with
            wire voted_trace_valid;
            wire [DECISION_BITS-1:0] decision;
            wire [ACC_BITS-1:0] combined_acc;
            wire [1:0] flags, stage_flags;

            (* keep_hierarchy = "yes" *)
            stuckat_output_path #(
                .COPIES(COPIES), .VOTE(VOTE), .PATHS(PATHS), .STATE_BITS(STATE_BITS),
                .HAS_FLAGS(CODE != 0 || IS_CHECKER ? 1 : 0), .ACC_BITS(ACC_BITS), .OUTPUTS(OUTPUTS), .OUT_BITS(LAST_BITS),
                .RAW_BITS(LAST_RAW_BITS), .OUT_ENCODING(OUT_ENCODING[32*LAST +: 32]), .DECISION(DECISION),
                .DECISION_BITS(DECISION_BITS), .DECIDES_ON(DECIDES_ON), .DECISION_LEVEL(DECISION_LEVEL),
                .FIRST_UNIT(HIDDEN_UNITS), .STAGE(STAGE[32*LAST +: 32]), .EXTRA_LATENCY(LAST_LATENCY),
                .SHIFT(OUT_SHIFT[32*LAST +: 32]), .ROUNDING(ROUNDING), .WRAP(WRAP), .RELU(RELU[32*LAST +: 32]),
                .NARROW(NARROW[32*LAST +: 32]), .LEAK(LEAK[32*LAST +: 32]), .ZERO(OUT_ZERO[32*LAST +: 32]),
                .LOW(LOW[64*LAST +: 64]), .HIGH(HIGH[64*LAST +: 64]), .SCALE_ROUNDING(SCALE_ROUNDING[32*LAST +: 32]),
                .MULTIPLIER_BITS(MULTIPLIER_BITS[32*LAST +: 32]), .OFFSET_BITS(OFFSET_BITS[32*LAST +: 32]),
                .SCALE_BITS(SCALE_BITS), .THRESHOLD_BITS(THRESHOLD_BITS[32*LAST +: 32]),
                .FALLING(FALLS[HIDDEN_UNITS +: OUTPUTS]), .INDEX_BITS(INDEX_BITS[32*LAST +: 32]), .GUARDED(GUARDED),
                .SLOTS(IS_CHECKER ? 0 : EXTRA_SLOTS), .TABLE_FILE(OUTPUT_FILE), .MULTIPLIER_FILE(OUTPUT_MULTIPLIER_FILE),
                .SHIFT_FILE(OUTPUT_SHIFT_FILE), .OFFSET_FILE(OUTPUT_OFFSET_FILE), .THRESHOLD_FILE(OUTPUT_THRESHOLD_FILE)
            ) path (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(PATH),
                .in_valid(s_axis_tvalid), .copy_in_ready(core_in_ready[FIRST +: COPIES]),
                .copy_valid(core_valid[FIRST +: COPIES]), .copy_last(core_last[FIRST +: COPIES]),
                .copy_trace_valid(core_trace_valid[FIRST +: COPIES]), .copy_flags(core_flags[2*FIRST +: 2*COPIES]),
                .copy_accs(last_accs[FIRST*ACC_BITS +: COPIES*ACC_BITS]),
                .restart(restart[p]), .take(take[p]), .in_ready(in_ready[p]), .trace_valid(voted_trace_valid),
                .states(states[FIRST*STATE_BITS +: PATHS*STATE_BITS]), .state(states[p*STATE_BITS +: STATE_BITS]),
                .raws(raws[FIRST*LAST_RAW_BITS +: PATHS*LAST_RAW_BITS]), .raw(raws[p*LAST_RAW_BITS +: LAST_RAW_BITS]),
                .out_valid(out_valid[p]), .out_ready(m_axis_tready), .out_last(out_last[p]),
                .out_word(words[p*LAST_BITS +: LAST_BITS]), .acc(combined_acc), .decision(decision),
                .outvoted(outvoted[p*COPIES +: COPIES]), .flags(flags), .stage_flags(stage_flags)
            );

            // The checker's flags are the two rails of its failures, which a code must not raise.
            wire [1:0] all_flags = IS_CHECKER ? flags : flags | stage_flags;

            assign handshakes[3*p +: 3] = {in_ready[p], out_valid[p], voted_trace_valid};
            assign beats[p*BEAT_BITS +: BEAT_BITS] = {all_flags, out_last[p], decision, combined_acc};
        end
    endgenerate

    wire voted_in_ready;

    stuckat_voter #(.PATHS(PATHS), .COPIES(COPIES), .WORD_BITS(LAST_BITS), .BEAT_BITS(BEAT_BITS)) voter (
        .path_handshakes(handshakes[0 +: 3*PATHS]), .handshakes({voted_in_ready, m_axis_tvalid, trace_valid}),
        .path_words(words[0 +: PATHS*LAST_BITS]), .word(m_axis_tdata),
        .path_beats(beats[0 +: PATHS*BEAT_BITS]), .beat({m_axis_flags[1:0], m_axis_tlast, m_axis_decision, m_axis_acc}),
        .path_outvoted(outvoted[0 +: PATHS*COPIES]), .disagree(m_axis_disagree)
    );

    assign s_axis_tready = voted_in_ready && !rst;

    // ---- The checker and the alarm ----

    generate
        if (SELF_CHECK != 0) begin : g_self_check
            /* verilator lint_off UNUSED */  // past ACC_BITS
            wire [RESULT_BITS-1:0] result;
            /* verilator lint_on UNUSED */
            wire [1:0] failing;

            (* keep_hierarchy = "yes" *)
            stuckat_checker #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .FIRST_SOURCE(FIRST_SOURCE),
                .LAST_SOURCE(LAST_SOURCE), .END_UNIT(END_UNIT), .END_ROW(END_ROW),
                .IN_BITS(IN_BITS), .SOURCE_BITS(SOURCE_BITS), .SOURCE_ENCODING(SOURCE_ENCODING),
                .SOURCE_ZERO(SOURCE_ZERO), .OPERAND_BITS(OPERAND_BITS),
                .WEIGHT_BITS(WEIGHT_BITS), .WEIGHT_ENCODING(WEIGHT_ENCODING), .RAW_WEIGHT_BITS(RAW_WEIGHT_BITS),
                .FACTOR_BITS(FACTOR_BITS), .ZERO_ROWS(ZERO_ROWS), .ZERO_BITS(ZERO_BITS),
                .BIAS_BITS(BIAS_BITS), .BIAS_ENCODING(BIAS_ENCODING), .BIAS_SHIFT(BIAS_SHIFT), .WRAP_BITS(WRAP_BITS),
                .ACC_BITS(ACC_BITS), .RESULT_BITS(RESULT_BITS), .EXTRA_LATENCY(HIDDEN_LATENCY),
                .CODE(CODE), .GUARDED(GUARDED), .CORE_SLOTS(SLOTS), .RESIDUE_SLOTS(EXTRA_SLOTS),
                .RESIDUE_FILE(RESIDUE_FILE), .ZERO_FILE(ZERO_FILE), .BIAS_FILE(BIAS_FILE), .BIAS_EXTRA_FILE(BIAS_EXTRA_FILE)
            ) checker_core (
                .clk(clk), .rst(rst), .restart(restart[CHECKER]), .cfg_valid(cfg_valid), .cfg_command(cfg_command),
                .in_data(s_axis_tdata), .in_valid(s_axis_tvalid), .in_ready(core_in_ready[CHECKER]),
                .activate(activate[CHECKER]), .activate_layer(activate_layer[CHECKER]), .acc(acc[CHECKER]),
                .hidden_output(hidden_outputs[CHECKER*RESULT_BITS +: RESULT_BITS]),
                .result(result), .result_valid(core_valid[CHECKER]), .result_last(core_last[CHECKER]),
                .taken(take[CHECKER]), .trace_valid(core_trace_valid[CHECKER]),
                .core_products(products[0]), .core_products_valid(products_valid[0]),
                .core_result(results[0]), .core_trace_valid(core_trace_valid[0]), .failing(failing)
            );

            // Its output path carries `failing` to the last beat, as its flags.
            assign core_flags[2*CHECKER +: 2] = failing;
            assign last_accs[CHECKER*ACC_BITS +: ACC_BITS] = result[ACC_BITS-1:0];

            localparam integer COMPARED_BITS = BEAT_BITS - 2;  // all but the flags
            wire [COMPARED_BITS-1:0] design_beat = beats[0 +: COMPARED_BITS];
            wire [COMPARED_BITS-1:0] checker_beat;
            wire [1:0] failed;

            assign {failed, checker_beat} = beats[CHECKER*BEAT_BITS +: BEAT_BITS];

            stuckat_alarm #(.BITS(LAST_BITS + COMPARED_BITS)) comparison (
                .clk(clk), .rst(rst), .in_ready(in_ready), .out_valid(out_valid), .out_last(out_last[0]),
                .out_ready(m_axis_tready), .design_beat({words[0 +: LAST_BITS], design_beat}),
                .checker_beat({words[CHECKER*LAST_BITS +: LAST_BITS], checker_beat}),
                .failing(failing), .failed(failed), .alarm(alarm), .flag(m_axis_flags[2])
            );
        end else begin : g_unchecked
            assign alarm = 1'b0;
        end
    endgenerate
endmodule

`default_nettype wire
