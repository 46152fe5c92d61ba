// Each weight modulo 31, in the rows and lanes of the weight memory. It obeys the same writes, but not the raw ones.
// Latency: LATENCY cycles. It takes a read in every cycle. Python twin: stuckat.rtl.images.parameter_images.
`default_nettype none

module stuckat_residue_store #(
    parameter integer         LAYERS    = 1,
    parameter integer         LANES     = 2,    // weights in a row
    parameter integer         DEPTH     = 256,  // rows
    parameter integer         ROW_BITS  = 8,    // width of a row address
    parameter [32*LAYERS-1:0] DATA_BITS = 16,   // per layer: the width of a weight
    parameter [32*LAYERS-1:0] ENCODING  = 0,    // per layer: 0 signed, 1 unsigned, 2 bipolar
    parameter integer         RAW_BITS  = 16,   // holds any weight as a signed raw integer
    parameter integer         LATENCY   = 3,    // from 1
    parameter integer         SLOTS     = 0,    // of its saboteur; 0 removes it
    parameter                 FILE      = ""    // $readmemh image
) (
    input  wire                clk,
    input  wire                rst,
    input  wire                cfg_valid,
    input  wire [207:0]        cfg_command,
    input  wire [7:0]          cfg_copy,
    input  wire                rd_en,
    input  wire [ROW_BITS-1:0] rd_row,
    output wire [5*LANES-1:0]  rd_data
);
    localparam [3:0] PART_WEIGHTS = 0, PART_RESIDUES = 13;
    localparam integer SIGNED = 0, BIPOLAR = 2;
    localparam [RAW_BITS-1:0] ZERO = 0, ONE = 1;

    wire write;
    wire [15:0] layer, lane;
    wire [23:0] row;
    wire [63:0] data;

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_command #(.PART(PART_WEIGHTS)) fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(write), .layer(layer), .lane(lane),
        .row(row), .data(data), .any_write(), .read(), .arm(), .negate(), .disarm(), .slot(), .clear()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    localparam LAYER_INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;
    wire [RAW_BITS-1:0] raw_for [0:LAYERS-1];
    wire [4:0] residue;
    wire [5*LANES-1:0] stored, from_cells;
    reg [ROW_BITS-1:0] stored_row;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            localparam integer BITS = DATA_BITS[32*k +: 32];
            localparam IS_SIGNED = ENCODING[32*k +: 32] == SIGNED, IS_BIPOLAR = ENCODING[32*k +: 32] == BIPOLAR;

            assign raw_for[k] = IS_BIPOLAR ? (data[0] ? ONE : ~ZERO)
                                           : {{(RAW_BITS - BITS){IS_SIGNED && data[BITS-1]}}, data[BITS-1:0]};
        end
    endgenerate

    stuckat_residue #(.BITS(RAW_BITS)) reduce (
        .number(raw_for[LAYERS > 1 ? layer[LAYER_INDEX-1:0] : {LAYER_INDEX{1'b0}}]), .residue(residue)
    );

    // It is read in the same cycle as the weights, so that both see a write, or neither does.
    stuckat_memory #(.BITS(5), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) memory (
        .clk(clk), .wr_en(write), .wr_row(row[ROW_BITS-1:0]), .wr_lane(lane), .wr_data(residue),
        .rd_en(rd_en), .rd_row(rd_row), .rd_data(stored)
    );

    always @(posedge clk) if (SLOTS != 0 && rd_en) stored_row <= rd_row;

    stuckat_mask_saboteur #(.PART(PART_RESIDUES), .BITS(5), .LANES(LANES), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS)) saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(stored_row), .fault_free(stored), .faulty(from_cells)
    );

    stuckat_delay #(.BITS(5 * LANES), .CYCLES(LATENCY - 1)) delay (.clk(clk), .early(from_cells), .late(rd_data));

    wire unused = &{1'b0, layer, row, data};
endmodule

`default_nettype wire
