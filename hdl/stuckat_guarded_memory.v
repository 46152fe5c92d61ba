// A memory of values, table entries, thresholds, scales or zero points: an encoder, the cells, a saboteur, and then
// the decoder. With GUARDED, each word has SECDED check bits above its data.
// Latency: 1 + GUARDED cycles. The answer holds until the next one, for as long as `rd_layer` does.
// Python twin: stuckat.spec.memories.LayerWords.
`default_nettype none

module stuckat_guarded_memory #(
    parameter [3:0]           PART        = 4,    // the commands that its saboteur obeys
    parameter integer         LAYERS      = 1,
    parameter integer         LAYER_BITS  = 1,    // width of a layer's number
    parameter integer         LANES       = 1,    // words in a row; only a memory of one can be written
    parameter integer         DEPTH       = 256,  // rows
    parameter integer         ROW_BITS    = 8,    // width of a row address
    parameter integer         NAME_BITS   = 8,    // of the number by which a command names a row
    parameter [32*LAYERS-1:0] SPARE_LANES = 0,    // these four: as in stuckat_layer_codes
    parameter [32*LAYERS-1:0] DATA_BITS   = 16,
    parameter [32*LAYERS-1:0] ENCODING    = 0,
    parameter integer         RAW_BITS    = 16,
    parameter integer         GUARDED     = 0,    // 1 for SECDED
    parameter integer         SLOTS       = 0,    // of the saboteur; 0 removes it
    parameter                 FILE        = ""    // the $readmemh image
) (
    input  wire                      clk,
    input  wire                      rst,       // with the next three, for the saboteur alone
    input  wire                      cfg_valid,
    input  wire [207:0]              cfg_command,
    input  wire [7:0]                cfg_copy,
    input  wire                      wr_en,
    input  wire [ROW_BITS-1:0]       wr_row,
    input  wire [LAYER_BITS-1:0]     wr_layer,
    input  wire [RAW_BITS-1:0]       wr_data,   // a word, in its low bits
    input  wire                      rd_en,
    input  wire [ROW_BITS-1:0]       rd_row,
    input  wire [NAME_BITS-1:0]      rd_name,
    input  wire [LAYER_BITS-1:0]     rd_layer,
    output wire [LANES*RAW_BITS-1:0] rd_data,   // signed raw integers
    output wire [1:0]                rd_flags   // {uncorrectable, corrected}, in any lane
);
    localparam [31:0] CODE = GUARDED != 0 ? -32'd1 : 32'd0;  // as in stuckat_code

    function [32*LAYERS-1:0] with_check_bits(input [32*LAYERS-1:0] widths);
        integer n, bits;
        for (n = 0; n < LAYERS; n = n + 1) begin
            bits = widths[32*n +: 32];
            with_check_bits[32*n +: 32] = bits + $clog2(bits + $clog2(bits + 1) + 1) + 1;
        end
    endfunction

    function integer widest_word(input [32*LAYERS-1:0] widths);
        integer n;
        begin
            widest_word = 1;
            for (n = 0; n < LAYERS; n = n + 1) if (widths[32*n +: 32] > widest_word) widest_word = widths[32*n +: 32];
        end
    endfunction

    localparam [32*LAYERS-1:0] STORED_BITS = GUARDED != 0 ? with_check_bits(DATA_BITS) : DATA_BITS;
    localparam integer WORD_BITS = widest_word(STORED_BITS);

    wire [WORD_BITS-1:0] encoded;
    wire [LANES*WORD_BITS-1:0] stored, from_cells;
    reg [NAME_BITS-1:0] stored_name;

    always @(posedge clk) if (SLOTS != 0 && rd_en) stored_name <= rd_name;

    stuckat_memory #(.BITS(WORD_BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) cells (
        .clk(clk), .wr_en(wr_en), .wr_row(wr_row), .wr_lane(16'd0), .wr_data(encoded),
        .rd_en(rd_en), .rd_row(rd_row), .rd_data(stored)
    );

    stuckat_mask_saboteur #(.PART(PART), .BITS(WORD_BITS), .LANES(LANES), .ROW_BITS(NAME_BITS), .SLOTS(SLOTS)) saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(stored_name), .fault_free(stored), .faulty(from_cells)
    );

    stuckat_layer_codes #(
        .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .SPARE_LANES(SPARE_LANES), .DATA_BITS(DATA_BITS),
        .STORED_BITS(STORED_BITS), .ENCODING(ENCODING), .CODE({LAYERS{CODE}}),
        .STAGED(GUARDED), .WORD_BITS(WORD_BITS), .RAW_BITS(RAW_BITS)
    ) codes (
        .clk(clk), .wr_layer(wr_layer), .wr_data({{(64 - RAW_BITS){1'b0}}, wr_data}), .encoded(encoded),
        .rd_en(rd_en), .rd_layer(rd_layer), .words(from_cells), .decoded(rd_data), .flags(rd_flags)
    );
endmodule

`default_nettype wire
