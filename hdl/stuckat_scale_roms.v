// Each unit's multiplier, shift and offset, in a ROM each. A layer with no scale, or no offsets, reads zeros.
// A command names a word by four times its unit, counted over all the network's layers, plus 0, 1 or 2 for its ROM.
// Latency: that of stuckat_guarded_memory. Python twin: stuckat.spec.memories.layer_words.
`default_nettype none

module stuckat_scale_roms #(
    parameter integer         LAYERS          = 1,
    parameter integer         LAYER_BITS      = 1,   // width of a layer's number
    parameter integer         FIRST_UNIT      = 0,   // the network's units before these layers
    parameter integer         UNITS           = 4,   // of these layers
    parameter integer         UNIT_BITS       = 2,   // width of a unit's number
    parameter [32*LAYERS-1:0] MULTIPLIER_BITS = 16,  // per layer: width of a multiplier; 0 if it has no scale
    parameter [32*LAYERS-1:0] OFFSET_BITS     = 0,   // per layer: of an offset; 0 if it has none
    parameter integer         MULTIPLIER_RAW  = 16,  // holds any multiplier
    parameter integer         OFFSET_RAW      = 1,   // and any offset
    parameter integer         GUARDED         = 0,   // this and the rest: as in stuckat_guarded_memory
    parameter integer         SLOTS           = 0,
    parameter                 MULTIPLIER_FILE = "",
    parameter                 SHIFT_FILE      = "",
    parameter                 OFFSET_FILE     = ""
) (
    input  wire                      clk,
    input  wire                      rst,   // with the next three, for the saboteurs alone
    input  wire                      cfg_valid,
    input  wire [207:0]              cfg_command,
    input  wire [7:0]                cfg_copy,
    input  wire                      valid,
    input  wire [LAYER_BITS-1:0]     layer,
    input  wire [UNIT_BITS-1:0]      unit,
    output wire [MULTIPLIER_RAW-1:0] multiplier,
    output wire [5:0]                shift,
    output wire [OFFSET_RAW-1:0]     offset,
    output wire [1:0]                flags  // {uncorrectable, corrected}, in any of them
);
    localparam [3:0]   PART_SCALES = 11;
    localparam [31:0]  UNSIGNED = 32'd1, FIRST = FIRST_UNIT;
    localparam integer NUMBER_BITS = $clog2(FIRST_UNIT + UNITS + 1);

    function [32*LAYERS-1:0] where_scaled(input [31:0] bits);
        integer n;
        for (n = 0; n < LAYERS; n = n + 1) where_scaled[32*n +: 32] = MULTIPLIER_BITS[32*n +: 32] != 0 ? bits : 0;
    endfunction

    wire [NUMBER_BITS-1:0] number = FIRST[NUMBER_BITS-1:0] + {{(NUMBER_BITS - UNIT_BITS){1'b0}}, unit};
    wire [1:0] multiplier_flags, shift_flags, offset_flags;

    assign flags = multiplier_flags | shift_flags | offset_flags;

    stuckat_rom #(
        .PART(PART_SCALES), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .DEPTH(UNITS), .ROW_BITS(UNIT_BITS),
        .NAME_BITS(NUMBER_BITS + 2), .DATA_BITS(MULTIPLIER_BITS), .RAW_BITS(MULTIPLIER_RAW), .GUARDED(GUARDED),
        .SLOTS(SLOTS), .FILE(MULTIPLIER_FILE)
    ) multipliers (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy), .rd_en(valid),
        .rd_row(unit), .rd_name({number, 2'd0}), .rd_layer(layer), .rd_data(multiplier), .rd_flags(multiplier_flags)
    );

    stuckat_rom #(
        .PART(PART_SCALES), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .DEPTH(UNITS), .ROW_BITS(UNIT_BITS),
        .NAME_BITS(NUMBER_BITS + 2), .DATA_BITS(where_scaled(6)), .ENCODING({LAYERS{UNSIGNED}}), .RAW_BITS(6),
        .GUARDED(GUARDED), .SLOTS(SLOTS), .FILE(SHIFT_FILE)
    ) shifts (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy), .rd_en(valid),
        .rd_row(unit), .rd_name({number, 2'd1}), .rd_layer(layer), .rd_data(shift), .rd_flags(shift_flags)
    );

    generate
        if (OFFSET_BITS != 0) begin : g_offsets
            stuckat_rom #(
                .PART(PART_SCALES), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .DEPTH(UNITS), .ROW_BITS(UNIT_BITS),
                .NAME_BITS(NUMBER_BITS + 2), .DATA_BITS(OFFSET_BITS), .RAW_BITS(OFFSET_RAW), .GUARDED(GUARDED),
                .SLOTS(SLOTS), .FILE(OFFSET_FILE)
            ) offsets (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy), .rd_en(valid),
                .rd_row(unit), .rd_name({number, 2'd2}), .rd_layer(layer), .rd_data(offset), .rd_flags(offset_flags)
            );
        end else begin : g_no_offsets
            assign {offset_flags, offset} = 0;
        end
    endgenerate
endmodule

`default_nettype wire
