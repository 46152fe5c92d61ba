// The values that the layers read: the inputs, and then each hidden unit's output.
// It keeps them as words, and gives each back as the number to multiply by: its raw integer less the zero point.
// Latency: 2 + GUARDED cycles from `rd_en` to `operand`. Python twin: the `values` in stuckat.spec.golden.forward.
`default_nettype none

module stuckat_value_store #(
    parameter integer         LAYERS       = 1,
    parameter integer         INPUTS       = 4,
    parameter integer         DEPTH        = 4,   // inputs and hidden units
    parameter integer         LAYER_BITS   = 1,   // width of a layer's number
    parameter integer         UNIT_BITS    = 3,   // of a value's or a unit's number
    parameter integer         IN_BITS      = 16,  // of an input word
    parameter integer         RESULT_BITS  = 40,  // of `result`
    parameter integer         OPERAND_BITS = 16,  // holds any value, and any value less its zero point
    parameter [32*LAYERS-1:0] BITS         = 16,  // per layer: the width of the words that it reads
    parameter [32*LAYERS-1:0] ENCODING     = 0,   // per layer, of those: 0 signed, 1 unsigned, 2 bipolar
    parameter [32*LAYERS-1:0] ZERO         = 0,   // per layer, signed: their zero point
    parameter integer         GUARDED      = 0,   // these two: as in stuckat_guarded_memory
    parameter integer         SLOTS        = 0
) (
    input  wire                    clk,
    input  wire                    rst,          // with the next three, for the saboteur alone
    input  wire                    cfg_valid,
    input  wire [207:0]            cfg_command,
    input  wire [7:0]              cfg_copy,
    input  wire                    in_en,        // store an input
    input  wire [UNIT_BITS-1:0]    in_index,
    input  wire [IN_BITS-1:0]      in_data,
    input  wire                    store,        // store a hidden unit's output
    input  wire [UNIT_BITS-1:0]    units_done,   // including that one
    input  wire [LAYER_BITS-1:0]   store_layer,
    input  wire [RESULT_BITS-1:0]  result,       // a signed raw integer
    input  wire                    rd_en,
    input  wire [UNIT_BITS-1:0]    rd_source,
    input  wire [LAYER_BITS-1:0]   rd_layer,     // that reads it
    output reg  [OPERAND_BITS-1:0] operand,
    output reg  [1:0]              flags         // with it: {uncorrectable, corrected}
);
    localparam [3:0]  PART_VALUES = 4;
    localparam [1:0]  BIPOLAR = 2;
    localparam [31:0] LAST_INPUT = INPUTS - 1;
    localparam [32*LAYERS-1:0] OUT_ENCODING = ENCODING >> 32;  // a layer writes what the next one reads
    localparam [OPERAND_BITS-1:0] MINUS_ONE = 0, PLUS_ONE = 1;  // as bipolar words

    // ---- Write ----

    wire [31:0] store_k = {{(32 - LAYER_BITS){1'b0}}, store_layer};
    wire [RESULT_BITS+OPERAND_BITS-1:0] wide_result = {{OPERAND_BITS{1'b0}}, result};
    wire is_bipolar = OUT_ENCODING != 0 && OUT_ENCODING[32*store_k +: 2] == BIPOLAR;

    wire [OPERAND_BITS-1:0] bipolar_word = result[RESULT_BITS-1] ? MINUS_ONE : PLUS_ONE;
    wire [OPERAND_BITS-1:0] result_word  = is_bipolar ? bipolar_word : wide_result[OPERAND_BITS-1:0];
    wire [OPERAND_BITS-1:0] in_word      = {{(OPERAND_BITS - IN_BITS){1'b0}}, in_data};

    wire [OPERAND_BITS-1:0] raw;
    wire [1:0] raw_flags;

    stuckat_guarded_memory #(
        .PART(PART_VALUES), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .DEPTH(DEPTH), .ROW_BITS(UNIT_BITS),
        .NAME_BITS(UNIT_BITS), .DATA_BITS(BITS), .ENCODING(ENCODING), .RAW_BITS(OPERAND_BITS), .GUARDED(GUARDED),
        .SLOTS(SLOTS)
    ) memory (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .wr_en(store || in_en), .wr_row(store ? LAST_INPUT[UNIT_BITS-1:0] + units_done : in_index),
        .wr_layer(store ? store_layer + 1'b1 : {LAYER_BITS{1'b0}}), .wr_data(store ? result_word : in_word),
        .rd_en(rd_en), .rd_row(rd_source), .rd_name(rd_source), .rd_layer(rd_layer), .rd_data(raw), .rd_flags(raw_flags)
    );

    // ---- Read ----

    generate
        if (ZERO == 0) begin : g_no_zeros
            always @(posedge clk) {flags, operand} <= {raw_flags, raw};
        end else begin : g_zeros
            wire [LAYER_BITS-1:0] raw_layer;
            wire [31:0] k = {{(32 - LAYER_BITS){1'b0}}, raw_layer};
            wire [32:0] zero = {ZERO[32*k+31], ZERO[32*k +: 32]};

            stuckat_delay #(.BITS(LAYER_BITS), .CYCLES(1 + GUARDED)) delay (.clk(clk), .early(rd_layer), .late(raw_layer));

            always @(posedge clk) {flags, operand} <= {raw_flags, raw - zero[OPERAND_BITS-1:0]};

            wire unused = &{1'b0, zero};
        end
    endgenerate

    wire unused_result = &{1'b0, wide_result};
endmodule

`default_nettype wire
