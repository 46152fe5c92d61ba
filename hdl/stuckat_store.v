// The weights, or the biases, of all layers: a memory with a saboteur on its read path.
// A layer narrower than BITS keeps its words in the low bits; the rest are never read.
// Latency: 1 cycle; rd_layer must hold until rd_data has been used.
// Python twin: stuckat.faults.registers.FixedRegisters.
`default_nettype none

module stuckat_store #(
    parameter [3:0]           PART       = 0,    // the commands it obeys: 0 weights, 1 biases
    parameter integer         LAYERS     = 1,
    parameter [32*LAYERS-1:0] LAYER_BITS = 16,   // per layer: the width of a word
    parameter integer         BITS       = 16,   // the widest of them
    parameter integer         LANES      = 1,    // words in a row
    parameter integer         DEPTH      = 256,  // rows
    parameter integer         ROW_BITS   = 8,    // width of a row address
    parameter integer         SLOTS      = 2,    // saboteur slots; 0 removes it
    parameter                 FILE       = ""    // $readmemh image
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  cfg_valid,
    input  wire [199:0]          cfg_command,
    input  wire                  rd_en,
    input  wire [ROW_BITS-1:0]   rd_row,
    input  wire [15:0]           rd_layer,
    output wire [LANES*BITS-1:0] rd_data      // signed words
);
    wire write, arm, negate, disarm;
    wire [7:0] slot;
    wire [15:0] layer, lane;
    wire [23:0] row;
    wire [63:0] clear, data;

    stuckat_command #(.PART(PART)) fields (
        .valid(cfg_valid), .command(cfg_command), .write(write), .arm(arm), .negate(negate),
        .disarm(disarm), .slot(slot), .layer(layer), .lane(lane), .row(row), .clear(clear), .data(data)
    );

    wire [LANES*BITS-1:0] stored, read;
    reg [ROW_BITS-1:0] stored_row;

    always @(posedge clk) if (rd_en) stored_row <= rd_row;

    stuckat_memory #(.BITS(BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) memory (
        .clk(clk), .wr_en(write), .wr_row(row[ROW_BITS-1:0]), .wr_lane(lane), .wr_data(data[BITS-1:0]),
        .rd_en(rd_en), .rd_row(rd_row), .rd_data(stored)
    );

    stuckat_saboteur #(.BITS(BITS), .LANES(LANES), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS)) saboteur (
        .clk(clk), .disarm(rst || disarm), .arm(arm), .arm_slot(slot), .arm_row(row[ROW_BITS-1:0]),
        .arm_lane(lane), .arm_clear(clear[BITS-1:0]), .arm_flip(data[BITS-1:0]), .arm_negate(negate),
        .row(stored_row), .stored(stored), .read(read)
    );

    localparam [31:0] WIDEST = 32'd0 + BITS;

    genvar i, k;
    generate
        if (LAYER_BITS == {LAYERS{WIDEST}}) begin : g_same_width
            assign rd_data = read;
        end else begin : g_extend
            wire [LAYERS*BITS-1:0] masks;
            for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
                assign masks[k*BITS +: BITS] = {BITS{1'b1}} >> (BITS - LAYER_BITS[32*k +: 32]);
            end
            wire [BITS-1:0] used = masks[rd_layer*BITS +: BITS];
            wire [BITS-1:0] sign = used ^ (used >> 1);

            for (i = 0; i < LANES; i = i + 1) begin : g_lane
                wire [BITS-1:0] word = read[i*BITS +: BITS];
                assign rd_data[i*BITS +: BITS] = |(word & sign) ? word | ~used : word & used;
            end
        end
    endgenerate

    wire unused = &{1'b0, layer, row, clear, data, rd_layer};
endmodule

`default_nettype wire
