// One copy of the network: inputs in, the last layer's accumulators out. All layers share one MAC array.
// A hidden unit's accumulator goes to a stuckat_activation beside the core, and its output comes back.
// Values are numbered with the inputs first, and then every unit in order. docs/reference/hardware.md gives the latency.
// Python twin: stuckat.spec.golden.forward.
`default_nettype none

module stuckat_core #(
    // The shape
    parameter integer         LAYERS            = 1,
    parameter integer         LAYER_BITS        = 1,   // width of a layer's number
    parameter integer         LANES             = 2,   // multipliers
    parameter [32*LAYERS-1:0] FIRST_SOURCE      = 0,   // per layer: the first value that it reads
    parameter [32*LAYERS-1:0] LAST_SOURCE       = 3,   // per layer: the last
    parameter [32*LAYERS-1:0] END_UNIT          = 2,   // per layer: the unit after its last
    parameter [32*LAYERS-1:0] END_ROW           = 4,   // per layer: the row of weights after its last

    // The values
    parameter integer         IN_BITS           = 16,  // width of an input word
    parameter [32*LAYERS-1:0] SOURCE_BITS       = 16,  // per layer: the width of the words that it reads
    parameter [32*LAYERS-1:0] SOURCE_ENCODING   = 0,   // per layer: the encoding of what it reads
    parameter [32*LAYERS-1:0] SOURCE_ZERO       = 0,   // per layer, signed: the zero point of what it reads
    parameter integer         OPERAND_BITS      = 16,  // holds any value less its zero point

    // The weights and products
    parameter [32*LAYERS-1:0] WEIGHT_BITS       = 16,  // per layer: width of a weight
    parameter [32*LAYERS-1:0] WEIGHT_ENCODING   = 0,   // per layer: as in stuckat_code
    parameter integer         RAW_WEIGHT_BITS   = 16,  // holds any weight as a signed raw integer
    parameter integer         FACTOR_BITS       = 16,  // holds any weight less its zero point
    parameter integer         ZERO_ROWS         = 0,   // of the ROM of those zero points; 0 if there are none
    parameter [32*LAYERS-1:0] ZERO_BITS         = 0,   // per layer: width of one; 0 if it has none
    parameter [32*LAYERS-1:0] PRODUCT_SHIFT     = 0,   // per layer: bits that each product drops
    parameter integer         PRODUCT_ROUNDING  = 0,   // of those: 0 floor, 1 half up, 2 half even

    // The biases and results
    parameter [32*LAYERS-1:0] BIAS_BITS         = 16,  // per layer: width of a bias
    parameter [32*LAYERS-1:0] BIAS_ENCODING     = 0,   // per layer: as in stuckat_code
    parameter [32*LAYERS-1:0] BIAS_SHIFT        = 12,  // per layer: left shift from bias to accumulator
    parameter [32*LAYERS-1:0] WRAP_BITS         = 0,   // per layer: the width at which its sum wraps, or 0
    parameter integer         ACC_BITS          = 40,  // holds any accumulator
    parameter integer         RESULT_BITS       = 40,  // holds any accumulator, input word and hidden output
    parameter integer         EXTRA_LATENCY     = 0,   // of the stuckat_activation

    // Codes, saboteurs and memory images
    parameter [32*LAYERS-1:0] CODE              = 0,   // per layer, signed: as in stuckat_code
    parameter integer         ROW_CODE          = 0,   // 1: the weights have a code over each row instead
    parameter integer         GUARDED           = 0,   // 1 for SECDED on the values and the zero points; needs a CODE
    parameter integer         SCANS             = 0,   // 1 to show a checker the sums of products while they grow
    parameter integer         ONLY_COPY         = 0,   // 1 if cfg_copy is 0
    parameter integer         SLOTS             = 2,   // faults that each saboteur holds; 0 removes them
    parameter integer         ALL_SITES         = 0,   // 1 adds the other saboteurs, and raw writes
    parameter integer         INSPECT           = 0,   // 1 to obey read commands, and to drive `read_place`
    parameter                 WEIGHT_FILE       = "",  // $readmemh images, as stuckat_mlp describes them
    parameter                 WEIGHT_EXTRA_FILE = "",
    parameter                 CHECK_FILE        = "",
    parameter                 ZERO_FILE         = "",
    parameter                 BIAS_FILE         = "",
    parameter                 BIAS_EXTRA_FILE   = ""
) (
    input  wire                   clk,
    input  wire                   rst,             // disarms the saboteurs
    input  wire                   restart,         // sets all control to the start of an inference; also with rst
    input  wire                   cfg_valid,
    input  wire [207:0]           cfg_command,     // stuckat_command names its fields
    input  wire [7:0]             cfg_copy,        // the number of this copy
    input  wire [IN_BITS-1:0]     in_data,
    input  wire                   in_valid,
    output wire                   in_ready,

    output wire                   activate,        // to the activation: `acc` is a hidden unit's
    output wire [LAYER_BITS-1:0]  activate_layer,
    output wire [ACC_BITS-1:0]    acc,
    input  wire [RESULT_BITS-1:0] hidden_output,   // from it, 2 + EXTRA_LATENCY cycles later
    input  wire [1:0]             hidden_flags,    // with that

    output wire [RESULT_BITS-1:0] result,          // a unit's output; in the last layer, its accumulator
    output wire                   result_valid,    // of the last layer; it holds until it is `taken`
    output wire                   result_last,
    input  wire                   taken,
    output wire [1:0]             flags,           // {uncorrectable, corrected} in this inference so far

    output wire [ACC_BITS-1:0]    products,        // one lane's sum of products
    output wire                   products_valid,
    output wire                   trace_valid,     // with `result`, once for each unit of each layer, in order
    output wire [ACC_BITS-1:0]    trace_acc,
    output wire                   reply_valid,     // with INSPECT: the word that a read command asked for
    output wire [31:0]            reply,
    output wire [1:0]             read_flags,      // what the code found in the weights or the bias just read
    output wire [24:0]            read_place       // {is a bias, row}
);
    localparam [3:0] PART_WEIGHTS = 0, PART_LANES = 9;

    localparam integer LAST          = LAYERS - 1;
    localparam integer INPUTS        = LAST_SOURCE[31:0] + 1;
    localparam integer VALUES        = LAST_SOURCE[32*LAST +: 32] + 1;
    localparam integer UNITS         = END_UNIT[32*LAST +: 32];
    localparam integer ROWS          = END_ROW[32*LAST +: 32];
    localparam integer LANE_BITS     = LANES > 1 ? $clog2(LANES) : 1;
    localparam integer ROW_BITS      = ROWS > 1 ? $clog2(ROWS) : 1;
    localparam integer UNIT_BITS     = $clog2(INPUTS + UNITS);
    localparam integer READ_LATENCY  = 3 + SLOTS + (CODE != 0 ? 1 : 0);  // stuckat_store's, from rd_en to rd_data
    localparam integer CENTRE_CYCLES = ZERO_ROWS != 0 ? 1 : 0;
    localparam integer ROUND_CYCLES  = PRODUCT_SHIFT != 0 ? 1 : 0;
    localparam integer EXTRA_SLOTS   = ALL_SITES != 0 ? SLOTS : 0;  // of the saboteurs that only ALL_SITES has

    // No constant passes a kept hierarchy, and decoding a command is the longest path.
    wire [7:0] copy = ONLY_COPY != 0 ? 8'd0 : cfg_copy;

    // ---- Control. stuckat_pipeline describes each strobe, in the order of the stages. ----

    wire fetch, read_value, read_zeros, weights_valid, multiply, multiply_first;
    wire drain, bias_valid, align, pick, add, add_last_layer, activated, store;
    wire [LAYER_BITS-1:0] layer, value_layer, zeros_layer, round_layer, align_layer, add_layer, store_layer;
    wire [UNIT_BITS-1:0] source, value_source, unit, units_done;
    wire [ROW_BITS-1:0] row;
    wire [LANE_BITS-1:0] pick_lane;

    stuckat_pipeline #(
        .LAYERS(LAYERS), .LANES(LANES), .FIRST_SOURCE(FIRST_SOURCE), .LAST_SOURCE(LAST_SOURCE), .END_UNIT(END_UNIT),
        .LAYER_BITS(LAYER_BITS), .LANE_BITS(LANE_BITS), .ROW_BITS(ROW_BITS), .UNIT_BITS(UNIT_BITS),
        .READ_LATENCY(READ_LATENCY), .GUARDED(GUARDED), .SCANS(SCANS), .CENTRE_CYCLES(CENTRE_CYCLES),
        .ROUND_CYCLES(ROUND_CYCLES), .EXTRA_LATENCY(EXTRA_LATENCY)
    ) pipeline (
        .clk(clk), .restart(restart), .in_valid(in_valid), .in_ready(in_ready), .taken(taken),
        .layer(layer), .fetch(fetch), .row(row), .source(source), .drain(drain), .unit(unit),
        .read_value(read_value), .value_source(value_source), .value_layer(value_layer),
        .read_zeros(read_zeros), .zeros_layer(zeros_layer),
        .weights_valid(weights_valid), .multiply(multiply), .multiply_first(multiply_first), .round_layer(round_layer),
        .bias_valid(bias_valid), .align(align), .align_layer(align_layer), .pick(pick), .pick_lane(pick_lane),
        .show(products_valid), .add(add), .add_last_layer(add_last_layer), .add_layer(add_layer), .activate(activate),
        .activate_layer(activate_layer), .activated(activated), .store(store), .store_layer(store_layer)
    );

    // ---- Read a value and a row of weights ----

    wire [OPERAND_BITS-1:0] operand;
    wire [LANES*RAW_WEIGHT_BITS-1:0] weights;
    wire [1:0] value_flags, weight_flags;
    wire [ROW_BITS-1:0] weight_row;
    wire weight_reply_valid;
    wire [31:0] weight_reply;

    stuckat_value_store #(
        .LAYERS(LAYERS), .INPUTS(INPUTS), .DEPTH(VALUES), .LAYER_BITS(LAYER_BITS), .UNIT_BITS(UNIT_BITS),
        .IN_BITS(IN_BITS), .RESULT_BITS(RESULT_BITS), .OPERAND_BITS(OPERAND_BITS), .BITS(SOURCE_BITS),
        .ENCODING(SOURCE_ENCODING), .ZERO(SOURCE_ZERO), .GUARDED(GUARDED), .SLOTS(EXTRA_SLOTS)
    ) value_store (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(copy),
        .in_en(in_ready && in_valid), .in_index(source), .in_data(in_data),
        .store(store), .units_done(units_done), .store_layer(store_layer), .result(result),
        .rd_en(read_value), .rd_source(value_source), .rd_layer(value_layer), .operand(operand), .flags(value_flags)
    );

    stuckat_store #(
        .PART(PART_WEIGHTS), .LAYERS(LAYERS), .LANES(LANES), .END_ROW(END_ROW), .LAYER_BITS(LAYER_BITS),
        .ROW_BITS(ROW_BITS), .DATA_BITS(WEIGHT_BITS), .ENCODING(WEIGHT_ENCODING), .RAW_BITS(RAW_WEIGHT_BITS),
        .CODE(ROW_CODE == 1 ? {LAYERS{32'd0}} : CODE), .ROW_CODE(ROW_CODE),
        .SLOTS(SLOTS), .LINE_SLOTS(EXTRA_SLOTS), .RAW_WRITES(ALL_SITES), .INSPECT(INSPECT),
        .FILE(WEIGHT_FILE), .EXTRA_FILE(WEIGHT_EXTRA_FILE), .CHECK_FILE(CHECK_FILE)
    ) weight_store (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(copy),
        .rd_en(fetch), .rd_row(row), .rd_layer(layer), .rd_data(weights), .rd_flags(weight_flags),
        .rd_data_row(weight_row), .reply_valid(weight_reply_valid), .reply(weight_reply)
    );

    // ---- Multiply and accumulate ----

    wire [LANES*FACTOR_BITS-1:0] centred, factors;
    wire [1:0] zero_flags;
    wire [31:0] round_k = {{(32 - LAYER_BITS){1'b0}}, round_layer};

    stuckat_centre #(
        .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .PASSES(ZERO_ROWS), .WEIGHT_BITS(RAW_WEIGHT_BITS),
        .BITS(FACTOR_BITS), .ZERO_BITS(ZERO_BITS), .ENCODING(WEIGHT_ENCODING), .GUARDED(GUARDED), .SLOTS(EXTRA_SLOTS),
        .FILE(ZERO_FILE)
    ) centre (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(copy), .restart(restart),
        .next_pass(read_zeros), .layer(zeros_layer), .valid(weights_valid), .weights(weights), .centred(centred),
        .flags(zero_flags)
    );

    stuckat_mask_saboteur #(.PART(PART_LANES), .BITS(FACTOR_BITS), .LANES(LANES), .SLOTS(EXTRA_SLOTS)) lane_saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(copy),
        .row(1'b0), .fault_free(centred), .faulty(factors)
    );

    stuckat_mac_array #(
        .LANES(LANES), .LANE_BITS(LANE_BITS), .WEIGHT_BITS(FACTOR_BITS), .VALUE_BITS(OPERAND_BITS), .ACC_BITS(ACC_BITS),
        .ROUND_CYCLES(ROUND_CYCLES), .ROUNDING(PRODUCT_ROUNDING)
    ) macs (
        .clk(clk), .valid(multiply), .first(multiply_first), .weights(factors), .value(operand),
        .shift(PRODUCT_SHIFT[32*round_k +: 6]), .lane(pick_lane), .sum(products)
    );

    // ---- Add the bias, and pass the result on ----

    wire [1:0] bias_flags, other_flags;
    wire [UNIT_BITS-1:0] bias_row;
    wire bias_reply_valid;
    wire [31:0] bias_reply;

    stuckat_bias_adder #(
        .LAYERS(LAYERS), .LANES(LANES), .END_UNIT(END_UNIT), .LAYER_BITS(LAYER_BITS), .UNIT_BITS(UNIT_BITS),
        .ACC_BITS(ACC_BITS), .BIAS_BITS(BIAS_BITS), .ENCODING(BIAS_ENCODING), .SHIFT(BIAS_SHIFT), .WRAP_BITS(WRAP_BITS),
        .WAIT_CYCLES(CENTRE_CYCLES + ROUND_CYCLES), .CODE(CODE), .SLOTS(SLOTS), .RAW_WRITES(ALL_SITES),
        .INSPECT(INSPECT), .FILE(BIAS_FILE), .EXTRA_FILE(BIAS_EXTRA_FILE)
    ) bias_adder (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(copy),
        .rd_en(drain), .rd_unit(unit), .rd_layer(layer), .align(align), .align_layer(align_layer),
        .pick(pick), .products(products), .add(add), .add_layer(add_layer), .acc(acc),
        .rd_flags(bias_flags), .rd_data_row(bias_row), .reply_valid(bias_reply_valid), .reply(bias_reply)
    );

    stuckat_result_stage #(
        .UNITS(UNITS), .UNIT_BITS(UNIT_BITS), .ACC_BITS(ACC_BITS), .RESULT_BITS(RESULT_BITS),
        .EXTRA_LATENCY(EXTRA_LATENCY), .SLOTS(SLOTS)
    ) result_stage (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(copy), .restart(restart),
        .add_last_layer(add_last_layer), .acc(acc), .activated(activated), .hidden_output(hidden_output),
        .new_flags(read_flags | other_flags), .flags(flags), .units_done(units_done), .result(result),
        .result_valid(result_valid), .result_last(result_last), .taken(taken), .trace_valid(trace_valid),
        .trace_acc(trace_acc)
    );

    // ---- What the memories report ----

    wire [31:0] wide_bias_row = {{(32 - UNIT_BITS){1'b0}}, bias_row};

    assign other_flags = (multiply ? value_flags : 2'b00) | (weights_valid ? zero_flags : 2'b00)
                       | (activated ? hidden_flags : 2'b00);
    assign read_flags  = (weights_valid ? weight_flags : 2'b00) | (bias_valid ? bias_flags : 2'b00);
    assign read_place  = bias_valid ? {1'b1, wide_bias_row[23:0]} : {{(25 - ROW_BITS){1'b0}}, weight_row};
    assign reply_valid = weight_reply_valid || bias_reply_valid;
    assign reply       = bias_reply_valid ? bias_reply : weight_reply;

    wire unused = &{1'b0, wide_bias_row};
endmodule

`default_nettype wire
