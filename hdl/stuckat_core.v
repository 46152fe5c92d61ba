// One copy of the network: inputs in, the last layer's accumulators out. All layers share one
// MAC array. Every fetch and drain of the sequencer goes down one pipeline, in order and without stalling.
// A CHECKER has no weights and no MAC array. It borrows another copy's sums, checks them modulo 31, and goes on with them.
// stuckat_mlp describes the parameters; docs/hardware.md gives the latency.
// Python twin: stuckat.spec.golden.forward.
`default_nettype none

module stuckat_core #(
    parameter integer         LAYERS       = 1,
    parameter integer         INPUTS       = 4,
    parameter integer         IN_BITS      = 16,
    parameter integer         ACC_BITS     = 40,
    parameter integer         LANES        = 2,
    parameter integer         SLOTS        = 2,
    parameter integer         INSPECT      = 0,
    parameter integer         ROUNDING     = 1,
    parameter integer         WRAP         = 0,
    parameter [32*LAYERS-1:0] UNITS        = 2,
    parameter [32*LAYERS-1:0] READS_ALL    = 0,
    parameter [32*LAYERS-1:0] WEIGHT_BITS  = 16,
    parameter [32*LAYERS-1:0] BIAS_BITS    = 16,
    parameter [32*LAYERS-1:0] CODE         = 0,
    parameter [32*LAYERS-1:0] BIAS_SHIFT   = 12,
    parameter [32*LAYERS-1:0] OUT_BITS     = 16,
    parameter [32*LAYERS-1:0] OUT_SHIFT    = 12,
    parameter [32*LAYERS-1:0] RELU         = 0,
    parameter [32*LAYERS-1:0] INDEX_BITS   = 0,
    parameter [32*LAYERS-1:0] TABLE_BASE   = 0,
    parameter integer         TABLE_DEPTH  = 0,
    parameter                 WEIGHT_FILE  = "",
    parameter                 BIAS_FILE    = "",
    parameter                 WEIGHT_EXTRA_FILE = "",
    parameter                 BIAS_EXTRA_FILE   = "",
    parameter                 TABLE_FILE   = "",
    parameter integer         RESULT_BITS  = ACC_BITS,  // holds any accumulator, input word and hidden output
    parameter integer         LEAD         = 0,         // of the hidden layers' stuckat_activation
    parameter integer         IN_ENCODING      = 0,
    parameter integer         IN_ZERO          = 0,
    parameter [32*LAYERS-1:0] OUT_ENCODING     = 0,
    parameter [32*LAYERS-1:0] OUT_ZERO         = 0,
    parameter [32*LAYERS-1:0] WEIGHT_ENCODING  = 0,
    parameter [32*LAYERS-1:0] BIAS_ENCODING    = 0,
    parameter [32*LAYERS-1:0] WEIGHT_REACH     = 0,
    parameter [32*LAYERS-1:0] PRODUCT_SHIFT    = 0,
    parameter integer         PRODUCT_ROUNDING = 0,
    parameter [32*LAYERS-1:0] WRAP_BITS        = 0,
    parameter [32*LAYERS-1:0] STAGE            = 0,
    parameter [32*LAYERS-1:0] NARROW           = 0,
    parameter [32*LAYERS-1:0] LEAK             = 0,
    parameter [64*LAYERS-1:0] LOW              = 0,
    parameter [64*LAYERS-1:0] HIGH             = 0,
    parameter [32*LAYERS-1:0] SCALE_ROUNDING   = 0,
    parameter integer         MULTIPLIER_BITS  = 0,
    parameter integer         OFFSET_BITS      = 0,
    parameter integer         SCALE_BITS       = 0,
    parameter                 ZERO_FILE        = "",
    parameter                 SCALE_FILE       = "",
    parameter                 THRESHOLD_FILE   = "",
    parameter integer         ROW_CODE         = 0,
    parameter                 CHECK_FILE       = "",
    parameter integer         ALL_SITES        = 0,
    parameter integer         CHECKER          = 0,     // 1: it has no saboteurs either, and SLOTS only delays it
    parameter                 RESIDUE_FILE     = ""
) (
    input  wire                clk,
    input  wire                rst,            // disarms the saboteurs
    input  wire                restart,        // sets all control to the start of an inference; also with rst
    input  wire                cfg_valid,
    input  wire [207:0]        cfg_command,
    input  wire [7:0]          cfg_copy,       // the number of this copy
    input  wire [IN_BITS-1:0]  in_data,
    input  wire                in_valid,
    output wire                in_ready,
    output reg  [RESULT_BITS-1:0] result,      // a unit's output; in the last layer, its accumulator
    output reg                 result_valid,   // of the last layer; it holds until it is `taken`
    output reg                 result_last,
    input  wire                taken,
    output reg  [1:0]          flags,          // {uncorrectable, corrected} in this inference so far; a CHECKER's {failed, 0}
    output wire [ACC_BITS-1:0] products,       // the sum of the lane that is being picked
    input  wire [ACC_BITS-1:0] lent_products,  // for a CHECKER: the other copy's `products`
    input  wire [RESULT_BITS-1:0] lent_result, // and its `result`
    output reg                 trace_valid,    // with `result`, once for each unit of each layer, in order
    output reg  [ACC_BITS-1:0] trace_acc,
    output wire                reply_valid,    // with INSPECT: the word that a read command asked for
    output wire [31:0]         reply,
    output wire [1:0]          read_flags,     // and what the code found in the row that was just read
    output wire [24:0]         read_place      // {is a bias, row}
);
    // ---- The network's geometry ----

    function integer larger(input integer a, input integer b);
        larger = a > b ? a : b;
    endfunction

    function integer widest(input [32*LAYERS-1:0] widths, input integer count);
        integer n;
        begin
            widest = 0;
            for (n = 0; n < count; n = n + 1) widest = larger(widest, widths[32*n +: 32]);
        end
    endfunction

    // Per layer: a word that is not two's complement, or has a zero point, needs one more bit as a signed number.
    function [32*LAYERS-1:0] as_numbers(input [32*LAYERS-1:0] widths, input [32*LAYERS-1:0] unusual);
        integer n;
        for (n = 0; n < LAYERS; n = n + 1)
            as_numbers[32*n +: 32] = widths[32*n +: 32] + (unusual[32*n +: 32] != 0 ? 1 : 0);
    endfunction

    // Per layer: that of the values that it reads.
    function [32*LAYERS-1:0] of_sources(input [32*LAYERS-1:0] of_outputs, input [31:0] of_inputs);
        begin
            of_sources       = of_outputs << 32;
            of_sources[31:0] = of_inputs;
        end
    endfunction

    function integer all_passes(input integer lanes);
        integer n;
        begin
            all_passes = 0;
            for (n = 0; n < LAYERS; n = n + 1) all_passes = all_passes + (UNITS[32*n +: 32] + lanes - 1) / lanes;
        end
    endfunction

    // Per layer: offset + the number of units up to and including the layer `back` before it.
    function [32*LAYERS-1:0] units_through(input integer back, input integer offset);
        integer n, total;
        begin
            total = offset;
            for (n = 0; n < LAYERS; n = n + 1) begin
                if (n >= back) total = total + UNITS[32*(n-back) +: 32];
                units_through[32*n +: 32] = total;
            end
        end
    endfunction

    function [32*LAYERS-1:0] first_sources(input [32*LAYERS-1:0] previous_layer);
        integer n;
        for (n = 0; n < LAYERS; n = n + 1)
            first_sources[32*n +: 32] = n == 0 || READS_ALL[32*n] ? 0 : previous_layer[32*n +: 32];
    endfunction

    localparam [32*LAYERS-1:0] LAST_UNIT    = units_through(0, -1);
    localparam [32*LAYERS-1:0] LAST_SOURCE  = units_through(1, INPUTS - 1);
    localparam [32*LAYERS-1:0] FIRST_SOURCE = first_sources(units_through(2, INPUTS));

    // Per layer: the row of weights after its last.
    function [32*LAYERS-1:0] end_rows(input integer lanes);
        integer n, total;
        begin
            total = 0;
            for (n = 0; n < LAYERS; n = n + 1) begin
                total = total + (UNITS[32*n +: 32] + lanes - 1) / lanes
                              * (LAST_SOURCE[32*n +: 32] - FIRST_SOURCE[32*n +: 32] + 1);
                end_rows[32*n +: 32] = total;
            end
        end
    endfunction

    localparam [32*LAYERS-1:0] END_ROW = end_rows(LANES);
    localparam [32*LAYERS-1:0] SOURCE_BITS     = of_sources(OUT_BITS, IN_BITS);
    localparam [32*LAYERS-1:0] SOURCE_ENCODING = of_sources(OUT_ENCODING, IN_ENCODING);
    localparam [32*LAYERS-1:0] SOURCE_ZERO     = of_sources(OUT_ZERO, IN_ZERO);

    localparam integer HIDDEN      = LAYERS - 1;
    localparam integer ALL_UNITS   = LAST_UNIT[32*HIDDEN +: 32] + 1;
    localparam integer VALUES      = LAST_SOURCE[32*HIDDEN +: 32] + 1;
    localparam integer ROW_BITS    = larger($clog2(END_ROW[32*HIDDEN +: 32]), 1);
    localparam integer NUMBER_BITS = $clog2(INPUTS + ALL_UNITS);
    localparam integer WEIGHT_WORD = widest(as_numbers(WEIGHT_BITS, WEIGHT_ENCODING), LAYERS);  // as a raw integer
    localparam integer BIAS_WORD   = widest(as_numbers(BIAS_BITS, BIAS_ENCODING), LAYERS);
    localparam integer VALUE_BITS  = larger(IN_BITS, widest(as_numbers(OUT_BITS, OUT_ENCODING), HIDDEN));
    localparam integer STORED_BITS = widest(SOURCE_BITS, LAYERS);                               // of a value in memory
    localparam integer FACTOR_BITS = WEIGHT_REACH != 0 ? widest(WEIGHT_BITS, LAYERS) + 1 : WEIGHT_WORD;
    localparam integer OPERAND_BITS = widest(as_numbers(SOURCE_BITS, SOURCE_ENCODING | SOURCE_ZERO), LAYERS);
    localparam integer LAYER_BITS  = larger($clog2(LAYERS), 1);
    localparam integer LANE_BITS   = larger($clog2(LANES), 1);
    localparam [31:0]  LAST_INPUT  = INPUTS - 1, LAST_LAYER = HIDDEN;
    localparam integer OWN_SLOTS   = CHECKER != 0 ? 0 : SLOTS;
    localparam integer MORE_SLOTS  = ALL_SITES != 0 ? OWN_SLOTS : 0;

    // ---- The pipeline: the cycles after a fetch or a drain in which each step takes place ----

    localparam integer PICKING  = LANES > 1 ? 1 : 0;                 // choosing a lane takes a cycle
    localparam integer CENTRING = WEIGHT_REACH != 0 ? 1 : 0;         // so does taking zero points from the weights
    localparam integer NARROWS  = PRODUCT_SHIFT != 0 ? 1 : 0;        // and rounding the products
    localparam integer READ     = 3 + SLOTS + (CODE != 0 ? 1 : 0);   // the weights or the bias is there
    localparam integer MULTIPLY = READ + CENTRING;                   // and the value
    localparam integer PICK     = MULTIPLY + 1 + NARROWS;
    localparam integer ADD      = PICK + PICKING;                    // the bias is added
    localparam integer ACTIVATE = ADD + 1;
    localparam integer PASS     = ACTIVATE + 2 + LEAD;               // through the node saboteur, into `result`
    localparam integer RECALL   = PASS + 2 - (MULTIPLY - 2);         // from a drain to a fetch that may read its value

    // A layer reads the newest value last, so only a narrow one has to wait for it.
    function [32*LAYERS-1:0] pauses(input integer recall);
        integer n;
        for (n = 0; n < LAYERS; n = n + 1)
            pauses[32*n +: 32] = larger(recall - (LAST_SOURCE[32*n +: 32] - FIRST_SOURCE[32*n +: 32] + 1), 0);
    endfunction

    wire fetch, first, drain;
    wire [LAYER_BITS-1:0] layer;
    wire [LANE_BITS-1:0] lane;
    wire [ROW_BITS-1:0] row;
    wire [NUMBER_BITS-1:0] source, unit;

    stuckat_sequencer #(
        .LAYERS(LAYERS), .LANES(LANES), .FIRST_SOURCE(FIRST_SOURCE), .LAST_SOURCE(LAST_SOURCE), .LAST_UNIT(LAST_UNIT),
        .PAUSES(pauses(RECALL)), .LAYER_BITS(LAYER_BITS), .LANE_BITS(LANE_BITS), .ROW_BITS(ROW_BITS),
        .INDEX_BITS(NUMBER_BITS)
    ) sequencer (
        .clk(clk), .restart(restart), .in_valid(in_valid), .in_ready(in_ready), .taken(taken), .layer(layer),
        .fetch(fetch), .first(first), .row(row), .source(source), .drain(drain), .lane(lane), .unit(unit)
    );

    // Word n of each is what the sequencer gave n cycles ago.
    localparam integer STEP_BITS = 4, PLACE_BITS = LAYER_BITS + LANE_BITS + NUMBER_BITS;
    localparam integer FETCH = 0, FIRST = 1, DRAIN = 2, HIDDEN_DRAIN = 3;
    localparam integer SOURCE = 0, LANE = NUMBER_BITS, LAYER = LANE + LANE_BITS;
    reg [STEP_BITS*(PASS+1)-1:STEP_BITS] steps;
    reg [PLACE_BITS*(ACTIVATE+1)-1:PLACE_BITS] places;
    wire [STEP_BITS-1:0] step = {drain && layer != LAST_LAYER[LAYER_BITS-1:0], drain, fetch && first, fetch};

    always @(posedge clk) begin
        steps  <= restart ? {(STEP_BITS * PASS){1'b0}} : {steps[STEP_BITS*PASS-1:STEP_BITS], step};
        places <= {places[PLACE_BITS*ACTIVATE-1:PLACE_BITS], layer, lane, source};
    end

    wire recalling   = steps[STEP_BITS*(MULTIPLY-2) + FETCH];
    wire fetched     = steps[STEP_BITS*READ + FETCH];
    wire multiplying = steps[STEP_BITS*MULTIPLY + FETCH];
    wire aligning    = steps[STEP_BITS*READ + DRAIN];
    wire adding      = steps[STEP_BITS*ADD + DRAIN];
    wire activating  = steps[STEP_BITS*ACTIVATE + HIDDEN_DRAIN];
    wire activated   = steps[STEP_BITS*PASS + HIDDEN_DRAIN];

    // ---- Multiply and accumulate ----

    wire [LANES*WEIGHT_WORD-1:0] weights;
    wire [WEIGHT_WORD-1:0] weight_reply;
    wire [1:0] weight_flags;
    wire [ROW_BITS-1:0] weight_row;
    wire weight_replies;
    reg storing;                   // `result` is a hidden output
    reg [NUMBER_BITS-1:0] passed;  // units that have reached `result`
    wire [STORED_BITS-1:0] output_word, kept_value, recalled;
    wire [OPERAND_BITS-1:0] operand;
    wire [LANES*FACTOR_BITS-1:0] factors, live_factors;
    reg [OPERAND_BITS-1:0] value;

    stuckat_memory #(.BITS(STORED_BITS), .DEPTH(VALUES), .ROW_BITS(NUMBER_BITS)) value_memory (
        .clk(clk), .wr_en(storing || (in_ready && in_valid)), .wr_lane(16'd0),
        .wr_row(storing ? passed + LAST_INPUT[NUMBER_BITS-1:0] : source),
        .wr_data(storing ? output_word : {{(STORED_BITS - IN_BITS){IN_ENCODING == 0 && in_data[IN_BITS-1]}}, in_data}),
        .rd_en(recalling), .rd_row(places[PLACE_BITS*(MULTIPLY-2) + SOURCE +: NUMBER_BITS]), .rd_data(kept_value)
    );

    stuckat_mask_saboteur #(.PART(4'd4), .BITS(STORED_BITS), .ROW_BITS(NUMBER_BITS), .SLOTS(MORE_SLOTS)) input_saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(places[PLACE_BITS*(MULTIPLY-1) + SOURCE +: NUMBER_BITS]), .sound(kept_value), .passed(recalled)
    );

    stuckat_mask_saboteur #(.PART(4'd9), .BITS(FACTOR_BITS), .LANES(LANES), .SLOTS(MORE_SLOTS)) lane_saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(1'b0), .sound(factors), .passed(live_factors)
    );

    generate
        if (SOURCE_ENCODING == 0 && SOURCE_ZERO == 0) begin : g_plain_values
            assign output_word = result[STORED_BITS-1:0];
            assign operand     = recalled;
        end else begin : g_encoded_values
            localparam [STORED_BITS-1:0] ZERO = 0, ONE = 1;
            wire [31:0] k = {{(32 - LAYER_BITS){1'b0}}, places[PLACE_BITS*ACTIVATE + LAYER +: LAYER_BITS]};
            wire is_bipolar;

            stuckat_delay #(.BITS(1), .CYCLES(PASS + 1 - ACTIVATE)) delay (
                .clk(clk), .early(OUT_ENCODING[32*k +: 2] == 2'd2), .late(is_bipolar)
            );

            assign output_word = !is_bipolar ? result[STORED_BITS-1:0] : result[RESULT_BITS-1] ? ZERO : ONE;

            stuckat_operand #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .WORD_BITS(STORED_BITS), .BITS(OPERAND_BITS),
                .ENCODING(SOURCE_ENCODING), .ZERO(SOURCE_ZERO)
            ) decode (.layer(places[PLACE_BITS*(MULTIPLY-1) + LAYER +: LAYER_BITS]), .word(recalled), .value(operand));
        end

        if (CENTRING != 0) begin : g_zero_points
            stuckat_centre #(
                .LANES(LANES), .PASSES(all_passes(LANES)), .WEIGHT_BITS(WEIGHT_WORD), .BITS(FACTOR_BITS),
                .FILE(ZERO_FILE)
            ) centre (
                .clk(clk), .restart(restart), .next_pass(steps[STEP_BITS*(READ-1) + FIRST]), .valid(fetched),
                .weights(weights), .centred(factors)
            );
        end else begin : g_no_zero_points
            assign factors = weights;
        end
    endgenerate

    always @(posedge clk) value <= operand;

    wire [31:0] product_layer = {{(32 - LAYER_BITS){1'b0}}, places[PLACE_BITS*(MULTIPLY+1) + LAYER +: LAYER_BITS]};
    wire picking = steps[STEP_BITS*PICK + DRAIN];
    wire check_fails;

    generate
        if (CHECKER == 0) begin : g_whole
            stuckat_store #(
                .PART(4'd0), .LAYERS(LAYERS), .LAYER_BITS(WEIGHT_BITS), .BITS(widest(WEIGHT_BITS, LAYERS)),
                .ENCODING(WEIGHT_ENCODING), .VALUE_BITS(WEIGHT_WORD), .LANES(LANES),
                .CODE(ROW_CODE == 1 ? {LAYERS{32'd0}} : CODE), .ROW_CODE(ROW_CODE), .CHECK_FILE(CHECK_FILE),
                .END_ROW(END_ROW), .ROW_BITS(ROW_BITS), .NUMBER_BITS(LAYER_BITS), .INSPECT(INSPECT), .SLOTS(SLOTS),
                .FILE(WEIGHT_FILE), .EXTRA_FILE(WEIGHT_EXTRA_FILE), .LINE_SLOTS(MORE_SLOTS), .RAW_WRITES(ALL_SITES)
            ) weight_store (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .rd_en(fetch), .rd_row(row), .rd_layer(layer), .rd_data(weights), .rd_flags(weight_flags),
                .rd_data_row(weight_row), .reply_valid(weight_replies), .reply(weight_reply)
            );

            stuckat_mac_array #(
                .LANES(LANES), .LANE_BITS(LANE_BITS), .WEIGHT_BITS(FACTOR_BITS), .VALUE_BITS(OPERAND_BITS), .ACC_BITS(ACC_BITS),
                .NARROWS(NARROWS), .ROUNDING(PRODUCT_ROUNDING)
            ) macs (
                .clk(clk), .valid(multiplying), .first(steps[STEP_BITS*MULTIPLY + FIRST]), .weights(live_factors),
                .value(value), .shift(PRODUCT_SHIFT[32*product_layer +: 6]),
                .lane(places[PLACE_BITS*PICK + LANE +: LANE_BITS]), .sum(products)
            );

            assign check_fails = 1'b0;
            wire unused = &{1'b0, lent_products, lent_result};
        end else begin : g_checker
            wire [5*LANES-1:0] residues;
            wire wrong_sum;

            stuckat_residue_store #(
                .LAYERS(LAYERS), .LAYER_BITS(WEIGHT_BITS), .ENCODING(WEIGHT_ENCODING), .VALUE_BITS(WEIGHT_WORD),
                .LANES(LANES), .DEPTH(END_ROW[32*HIDDEN +: 32]), .ROW_BITS(ROW_BITS), .LATENCY(MULTIPLY),
                .FILE(RESIDUE_FILE)
            ) residue_store (
                .clk(clk), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .rd_en(fetch), .rd_row(row), .rd_data(residues)
            );

            // With weights of zero, the factors are the zero points negated.
            stuckat_residue_lanes #(
                .LANES(LANES), .LANE_BITS(LANE_BITS), .OFFSETS(CENTRING), .OFFSET_BITS(FACTOR_BITS),
                .VALUE_BITS(OPERAND_BITS), .ACC_BITS(ACC_BITS)
            ) lanes (
                .clk(clk), .restart(restart), .valid(multiplying), .first(steps[STEP_BITS*MULTIPLY + FIRST]),
                .weights(residues), .offsets(live_factors), .value(value), .pick(picking),
                .lane(places[PLACE_BITS*PICK + LANE +: LANE_BITS]), .sum(products), .wrong(wrong_sum)
            );

            assign {weights, weight_reply, weight_flags, weight_row, weight_replies} = 0;
            assign products    = lent_products;
            assign check_fails = wrong_sum || (trace_valid && result != lent_result);
            wire unused = &{1'b0, product_layer};
        end
    endgenerate

    // ---- Add the bias ----

    wire [BIAS_WORD-1:0] read_bias, bias, bias_reply;
    wire [1:0] bias_flags;
    wire [NUMBER_BITS-1:0] bias_row;
    wire bias_replies;

    stuckat_store #(
        .PART(4'd1), .LAYERS(LAYERS), .LAYER_BITS(BIAS_BITS), .BITS(widest(BIAS_BITS, LAYERS)),
        .ENCODING(BIAS_ENCODING), .VALUE_BITS(BIAS_WORD), .LANES(1), .CODE(CODE),
        .END_ROW(units_through(0, 0)), .ROW_BITS(NUMBER_BITS), .NUMBER_BITS(LAYER_BITS), .INSPECT(INSPECT),
        .SLOTS(OWN_SLOTS), .FILE(BIAS_FILE), .EXTRA_FILE(BIAS_EXTRA_FILE), .RAW_WRITES(ALL_SITES)
    ) bias_store (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .rd_en(drain), .rd_row(unit), .rd_layer(layer), .rd_data(read_bias), .rd_flags(bias_flags),
        .rd_data_row(bias_row), .reply_valid(bias_replies), .reply(bias_reply)
    );

    stuckat_delay #(.BITS(BIAS_WORD), .CYCLES(SLOTS - OWN_SLOTS)) in_step (.clk(clk), .early(read_bias), .late(bias));

    // Each layer shifts by a constant, which costs a multiplexer and no barrel shifter.
    // A sum that wraps may be narrower than a bias, whose top bits are then cut.
    /* verilator lint_off UNUSED */
    function [ACC_BITS-1:0] shifted(input [BIAS_WORD-1:0] word, input [LAYER_BITS-1:0] k);
        reg [ACC_BITS-1:0] wide;
        integer n;
        begin
            /* verilator lint_off WIDTH */
            wide    = $signed(word);
            /* verilator lint_on WIDTH */
            shifted = wide << BIAS_SHIFT[31:0];
            for (n = 1; n < LAYERS; n = n + 1) if (k == n[LAYER_BITS-1:0]) shifted = wide << BIAS_SHIFT[32*n +: 32];
        end
    endfunction
    /* verilator lint_on UNUSED */

    function [ACC_BITS-1:0] wrapped(input [ACC_BITS-1:0] sum, input [LAYER_BITS-1:0] k);
        integer n;
        begin
            wrapped = sum;
            for (n = 0; n < LAYERS; n = n + 1)
                if (WRAP_BITS[32*n +: 32] != 0 && k == n[LAYER_BITS-1:0])
                    wrapped = $signed(sum << (ACC_BITS - WRAP_BITS[32*n +: 32])) >>> (ACC_BITS - WRAP_BITS[32*n +: 32]);
        end
    endfunction

    reg [ACC_BITS-1:0] aligned, picked_bias, picked_products, acc;
    wire [ACC_BITS-1:0] due_bias;

    stuckat_delay #(.BITS(ACC_BITS), .CYCLES(PICK - READ - 1)) bias_delay (.clk(clk), .early(aligned), .late(due_bias));

    always @(posedge clk) begin
        if (aligning) aligned <= shifted(bias, places[PLACE_BITS*READ + LAYER +: LAYER_BITS]);
        if (picking) begin
            picked_bias     <= due_bias;
            picked_products <= products;
        end
        if (adding)
            acc <= wrapped(PICKING != 0 ? picked_products + picked_bias : products + due_bias,
                           places[PLACE_BITS*ADD + LAYER +: LAYER_BITS]);
    end

    // ---- Activate, and pass on through the node saboteur ----

    wire [VALUE_BITS-1:0] hidden_output;

    generate
        if (HIDDEN > 0) begin : g_hidden
            stuckat_activation #(
                .LAYERS(HIDDEN), .LAYER_BITS(LAYER_BITS), .ACC_BITS(ACC_BITS), .VALUE_BITS(VALUE_BITS),
                .OUT_BITS(OUT_BITS[32*HIDDEN-1:0]), .SHIFT(OUT_SHIFT[32*HIDDEN-1:0]),
                .RELU(RELU[32*HIDDEN-1:0]), .INDEX_BITS(INDEX_BITS[32*HIDDEN-1:0]),
                .TABLE_BASE(TABLE_BASE[32*HIDDEN-1:0]), .ROUNDING(ROUNDING), .WRAP(WRAP),
                .STAGE(STAGE[32*HIDDEN-1:0]), .ENCODING(OUT_ENCODING[32*HIDDEN-1:0]), .ZERO(OUT_ZERO[32*HIDDEN-1:0]),
                .NARROW(NARROW[32*HIDDEN-1:0]), .LEAK(LEAK[32*HIDDEN-1:0]), .LOW(LOW[64*HIDDEN-1:0]),
                .HIGH(HIGH[64*HIDDEN-1:0]), .SCALE_ROUNDING(SCALE_ROUNDING[32*HIDDEN-1:0]),
                .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS), .SCALE_BITS(SCALE_BITS),
                .LEAD(LEAD), .UNITS(VALUES - INPUTS), .SCALE_FILE(SCALE_FILE), .THRESHOLD_FILE(THRESHOLD_FILE),
                .TABLE_DEPTH(TABLE_DEPTH), .TABLE_FILE(TABLE_FILE), .SLOTS(MORE_SLOTS)
            ) activation (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .valid(activating), .layer(places[PLACE_BITS*ACTIVATE + LAYER +: LAYER_BITS]), .acc(acc),
                .rewind(restart), .result(hidden_output)
            );
        end else begin : g_no_hidden
            assign hidden_output = {VALUE_BITS{1'b0}};
        end
    endgenerate

    wire arm, disarm;
    wire [7:0] slot;
    wire [23:0] cfg_row;
    wire [63:0] level;
    wire [RESULT_BITS-1:0] levelled, passing;

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_command #(.PART(4'd2)) fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .arm(arm), .disarm(disarm), .slot(slot),
        .row(cfg_row), .data(level), .write(), .any_write(), .read(), .negate(), .layer(), .lane(), .clear()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    // With ALL_SITES, a saboteur that also takes single bits stands in for the one that holds levels.
    stuckat_node_saboteur #(.BITS(RESULT_BITS), .UNIT_BITS(NUMBER_BITS), .SLOTS(OWN_SLOTS - MORE_SLOTS)) node_saboteur (
        .clk(clk), .disarm(rst || disarm), .arm(arm), .arm_slot(slot), .arm_unit(cfg_row[NUMBER_BITS-1:0]),
        .arm_level(level[RESULT_BITS-1:0]), .unit(passed), .passed(levelled),
        .computed(activated ? {{(RESULT_BITS - VALUE_BITS){hidden_output[VALUE_BITS-1]}}, hidden_output}
                            : {{(RESULT_BITS - ACC_BITS){acc[ACC_BITS-1]}}, acc})
    );

    stuckat_mask_saboteur #(.PART(4'd2), .BITS(RESULT_BITS), .ROW_BITS(NUMBER_BITS), .SLOTS(MORE_SLOTS)) bit_saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(passed), .sound(levelled), .passed(passing)
    );

    // An accumulator of the last layer needs no activation. It waits in `acc` until `result` is free.
    reg waiting;
    reg [(2+LEAD)*ACC_BITS-1:0] earlier_accs;  // for the trace alone
    wire leaves       = waiting && !result_valid;
    wire passes       = activated || leaves;
    wire next_waiting = (adding && !steps[STEP_BITS*ADD + HIDDEN_DRAIN]) || (waiting && !leaves);
    wire next_valid   = leaves || (result_valid && !taken);
    wire [1:0] next_flags = flags | (CHECKER != 0 ? {check_fails, 1'b0} : read_flags);
    wire [5:0] next_state = restart ? 6'd0 : {next_waiting, next_valid, activated, passes, next_flags};

    always @(posedge clk) begin
        {waiting, result_valid, storing, trace_valid, flags} <= next_state;
        earlier_accs <= {earlier_accs[(1+LEAD)*ACC_BITS-1:0], acc};
        if (restart) passed <= 0;
        else if (passes) passed <= passed + 1'b1;
        if (passes) begin
            result      <= passing;
            result_last <= passed == LAST_UNIT[32*HIDDEN +: NUMBER_BITS];
            trace_acc   <= activated ? earlier_accs[(1+LEAD)*ACC_BITS +: ACC_BITS] : passing[ACC_BITS-1:0];
        end
    end

    wire [31:0] bias_place = {{(32 - NUMBER_BITS){1'b0}}, bias_row};

    assign read_flags  = (fetched ? weight_flags : 2'b00) | (aligning ? bias_flags : 2'b00);
    assign read_place  = aligning ? {1'b1, bias_place[23:0]} : {{(25 - ROW_BITS){1'b0}}, weight_row};
    assign reply_valid = weight_replies || bias_replies;
    assign reply       = bias_replies ? {{(32 - BIAS_WORD){bias_reply[BIAS_WORD-1]}}, bias_reply}
                                      : {{(32 - WEIGHT_WORD){weight_reply[WEIGHT_WORD-1]}}, weight_reply};

    wire unused = &{1'b0, cfg_row, level, activating, bias_place, steps[STEP_BITS*PASS +: STEP_BITS],
                    places[PLACE_BITS*ACTIVATE +: PLACE_BITS]};
endmodule

`default_nettype wire
