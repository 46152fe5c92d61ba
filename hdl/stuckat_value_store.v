// The values that the layers read: the inputs, and then each hidden unit's output.
// It keeps them as words, and gives each back as the number to multiply by.
// Latency: 2 cycles from `rd_en` to `operand`. Python twin: the `values` in stuckat.spec.golden.forward.
`default_nettype none

module stuckat_value_store #(
    parameter integer         LAYERS       = 1,
    parameter integer         INPUTS       = 4,
    parameter integer         DEPTH        = 4,   // inputs and hidden units
    parameter integer         LAYER_BITS   = 1,   // width of a layer's number
    parameter integer         UNIT_BITS    = 3,   // of a value's or a unit's number
    parameter integer         IN_BITS      = 16,  // of an input word
    parameter integer         WORD_BITS    = 16,  // of the widest word
    parameter integer         RESULT_BITS  = 40,  // of `result`
    parameter integer         OPERAND_BITS = 16,  // holds any value less its zero point
    parameter [32*LAYERS-1:0] ENCODING     = 0,   // per layer, of what it reads: 0 signed, 1 unsigned, 2 bipolar
    parameter [32*LAYERS-1:0] ZERO         = 0,   // per layer, signed: the zero point of what it reads
    parameter integer         SLOTS        = 0    // of the saboteur on the inputs
) (
    input  wire                    clk,
    input  wire                    rst,           // with the next three, for the saboteur alone
    input  wire                    cfg_valid,
    input  wire [207:0]            cfg_command,
    input  wire [7:0]              cfg_copy,
    input  wire                    in_en,         // store an input
    input  wire [UNIT_BITS-1:0]    in_index,
    input  wire [IN_BITS-1:0]      in_data,
    input  wire                    store,         // store a hidden unit's output
    input  wire [UNIT_BITS-1:0]    units_done,    // including that one
    /* verilator lint_off UNUSED */               // the layers matter only to encoded values, and `result` is wider
    input  wire [LAYER_BITS-1:0]   store_layer,
    input  wire [RESULT_BITS-1:0]  result,        // a signed raw integer
    input  wire [LAYER_BITS-1:0]   decode_layer,  // a cycle after rd_en: the layer that reads
    /* verilator lint_on UNUSED */
    input  wire                    rd_en,
    input  wire [UNIT_BITS-1:0]    rd_source,
    output reg  [OPERAND_BITS-1:0] operand
);
    localparam [3:0]  PART_INPUTS = 4;
    localparam [1:0]  SIGNED = 0, BIPOLAR = 2;
    localparam [31:0] LAST_INPUT = INPUTS - 1;

    wire [WORD_BITS-1:0] in_word = {{(WORD_BITS - IN_BITS){ENCODING[1:0] == SIGNED && in_data[IN_BITS-1]}}, in_data};
    wire [WORD_BITS-1:0] result_word, stored_word, read_word;
    wire [OPERAND_BITS-1:0] decoded;
    reg [UNIT_BITS-1:0] stored_source;

    stuckat_memory #(.BITS(WORD_BITS), .DEPTH(DEPTH), .ROW_BITS(UNIT_BITS)) memory (
        .clk(clk), .wr_en(store || in_en), .wr_row(store ? LAST_INPUT[UNIT_BITS-1:0] + units_done : in_index),
        .wr_lane(16'd0), .wr_data(store ? result_word : in_word),
        .rd_en(rd_en), .rd_row(rd_source), .rd_data(stored_word)
    );

    stuckat_mask_saboteur #(.PART(PART_INPUTS), .BITS(WORD_BITS), .ROW_BITS(UNIT_BITS), .SLOTS(SLOTS)) saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(stored_source), .fault_free(stored_word), .faulty(read_word)
    );

    generate
        if (ENCODING == 0 && ZERO == 0) begin : g_signed
            assign result_word = result[WORD_BITS-1:0];
            assign decoded     = read_word;
        end else begin : g_encoded
            localparam [32*LAYERS-1:0] OUT_ENCODING = ENCODING >> 32;  // a layer writes what the next one reads
            localparam [WORD_BITS-1:0] MINUS_ONE = 0, PLUS_ONE = 1;    // as bipolar words
            wire [31:0] k = {{(32 - LAYER_BITS){1'b0}}, store_layer};
            wire [WORD_BITS-1:0] bipolar_word = result[RESULT_BITS-1] ? MINUS_ONE : PLUS_ONE;

            assign result_word = OUT_ENCODING[32*k +: 2] == BIPOLAR ? bipolar_word : result[WORD_BITS-1:0];

            stuckat_operand #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .WORD_BITS(WORD_BITS), .BITS(OPERAND_BITS),
                .ENCODING(ENCODING), .ZERO(ZERO)
            ) decode (.layer(decode_layer), .word(read_word), .value(decoded));
        end
    endgenerate

    always @(posedge clk) begin
        if (SLOTS != 0 && rd_en) stored_source <= rd_source;
        operand <= decoded;
    end
endmodule

`default_nettype wire
