// A stuckat_guarded_memory that is never written. That module describes the parameters, the ports and the latency.
`default_nettype none

module stuckat_rom #(
    parameter [3:0]           PART        = 5,
    parameter integer         LAYERS      = 1,
    parameter integer         LAYER_BITS  = 1,
    parameter integer         LANES       = 1,
    parameter integer         DEPTH       = 256,
    parameter integer         ROW_BITS    = 8,
    parameter integer         NAME_BITS   = ROW_BITS,
    parameter [32*LAYERS-1:0] SPARE_LANES = 0,
    parameter [32*LAYERS-1:0] DATA_BITS   = 16,
    parameter [32*LAYERS-1:0] ENCODING    = 0,
    parameter integer         RAW_BITS    = 16,
    parameter integer         GUARDED     = 0,
    parameter integer         SLOTS       = 0,
    parameter                 FILE        = ""
) (
    input  wire                      clk,
    input  wire                      rst,
    input  wire                      cfg_valid,
    input  wire [207:0]              cfg_command,
    input  wire [7:0]                cfg_copy,
    input  wire                      rd_en,
    input  wire [ROW_BITS-1:0]       rd_row,
    input  wire [NAME_BITS-1:0]      rd_name,
    input  wire [LAYER_BITS-1:0]     rd_layer,
    output wire [LANES*RAW_BITS-1:0] rd_data,
    output wire [1:0]                rd_flags
);
    stuckat_guarded_memory #(
        .PART(PART), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS),
        .NAME_BITS(NAME_BITS), .SPARE_LANES(SPARE_LANES), .DATA_BITS(DATA_BITS), .ENCODING(ENCODING),
        .RAW_BITS(RAW_BITS), .GUARDED(GUARDED), .SLOTS(SLOTS), .FILE(FILE)
    ) memory (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .wr_en(1'b0), .wr_row({ROW_BITS{1'b0}}), .wr_layer({LAYER_BITS{1'b0}}), .wr_data({RAW_BITS{1'b0}}),
        .rd_en(rd_en), .rd_row(rd_row), .rd_name(rd_name), .rd_layer(rd_layer), .rd_data(rd_data), .rd_flags(rd_flags)
    );
endmodule

`default_nettype wire
