// Each weight modulo 31, in the rows and lanes of the weight memory. It obeys the same writes, but not the raw ones.
// Latency: LATENCY cycles. It takes a read in every cycle. Python twin: stuckat.rtl.images.
`default_nettype none

module stuckat_residue_store #(
    parameter integer         LAYERS     = 1,
    parameter [32*LAYERS-1:0] LAYER_BITS = 16,   // per layer: the width of a weight
    parameter [32*LAYERS-1:0] ENCODING   = 0,    // per layer: 0 signed, 1 unsigned, 2 one bit for -1 or +1
    parameter integer         VALUE_BITS = 16,   // holds any layer's raw integers, signed
    parameter integer         LANES      = 2,
    parameter integer         DEPTH      = 256,
    parameter integer         ROW_BITS   = 8,
    parameter integer         LATENCY    = 3,    // from 1
    parameter                 FILE       = ""    // $readmemh image
) (
    input  wire                clk,
    input  wire                cfg_valid,
    input  wire [207:0]        cfg_command,
    input  wire [7:0]          cfg_copy,
    input  wire                rd_en,
    input  wire [ROW_BITS-1:0] rd_row,
    output wire [5*LANES-1:0]  rd_data
);
    localparam [VALUE_BITS-1:0] ZERO = 0, ONE = 1;

    wire write;
    wire [15:0] layer, lane;
    wire [23:0] row;
    wire [63:0] data;

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_command #(.PART(4'd0)) fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(write), .layer(layer), .lane(lane),
        .row(row), .data(data), .any_write(), .read(), .arm(), .negate(), .disarm(), .slot(), .clear()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    localparam LAYER_INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;
    wire [VALUE_BITS-1:0] raw_for [0:LAYERS-1];
    wire [4:0] residue;
    wire [5*LANES-1:0] stored;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            localparam integer OWN = LAYER_BITS[32*k +: 32], FORM = ENCODING[32*k +: 32];

            assign raw_for[k] = FORM == 2 ? (data[0] ? ONE : ~ZERO)
                                          : {{(VALUE_BITS - OWN){FORM == 0 && data[OWN-1]}}, data[OWN-1:0]};
        end
    endgenerate

    stuckat_residue #(.BITS(VALUE_BITS)) reduce (
        .number(raw_for[LAYERS > 1 ? layer[LAYER_INDEX-1:0] : {LAYER_INDEX{1'b0}}]), .residue(residue)
    );

    // It is read in the same cycle as the weights, so that both see a write, or neither does.
    stuckat_memory #(.BITS(5), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) memory (
        .clk(clk), .wr_en(write), .wr_row(row[ROW_BITS-1:0]), .wr_lane(lane), .wr_data(residue),
        .rd_en(rd_en), .rd_row(rd_row), .rd_data(stored)
    );

    stuckat_delay #(.BITS(5 * LANES), .CYCLES(LATENCY - 1)) delay (.clk(clk), .early(stored), .late(rd_data));

    wire unused = &{1'b0, layer, row, data};
endmodule

`default_nettype wire
