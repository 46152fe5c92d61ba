// Counts the thresholds that an accumulator reaches, all at once. A ROM has a row for each unit, with a lane for each.
// Layer 0 is lowest in each per-layer parameter.
// Latency: 3 + GUARDED cycles after `valid`: the ROM, the comparisons and the count.
// Python twin: stuckat.spec.fixedpoint.constants.Thresholds.
`default_nettype none

module stuckat_threshold #(
    parameter integer         LAYERS     = 1,
    parameter integer         LAYER_BITS = 1,   // width of a layer's number
    parameter integer         UNITS      = 4,   // rows of the ROM
    parameter integer         UNIT_BITS  = 2,   // width of a unit's number
    parameter integer         ACC_BITS   = 16,  // of the accumulator
    parameter [32*LAYERS-1:0] STEPS      = 3,   // per layer: a unit's thresholds, up to 255
    parameter [32*LAYERS-1:0] BITS       = 17,  // per layer: their width, up to ACC_BITS + 1; 0 if it has none
    parameter [3:0]           PART       = 6,   // this and the rest: as in stuckat_guarded_memory
    parameter integer         GUARDED    = 0,
    parameter integer         SLOTS      = 0,
    parameter                 FILE       = ""
) (
    input  wire                  clk,
    input  wire                  rst,    // with the next three, for the saboteur alone
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,
    input  wire                  valid,
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [UNIT_BITS-1:0]  unit,
    input  wire [ACC_BITS-1:0]   acc,
    output reg  [7:0]            count,
    output reg  [1:0]            flags   // with it: {uncorrectable, corrected}
);
    function integer most(input [32*LAYERS-1:0] counts);
        integer n;
        begin
            most = 0;
            for (n = 0; n < LAYERS; n = n + 1) if (counts[32*n +: 32] > most) most = counts[32*n +: 32];
        end
    endfunction

    localparam [31:0]  LANES = most(STEPS);
    localparam integer WORD_BITS = ACC_BITS + 1;  // so that a threshold can be out of reach

    wire [LANES*WORD_BITS-1:0] thresholds;
    wire [1:0] row_flags;

    stuckat_rom #(
        .PART(PART), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .DEPTH(UNITS), .ROW_BITS(UNIT_BITS),
        .SPARE_LANES({LAYERS{LANES}} - STEPS), .DATA_BITS(BITS), .RAW_BITS(WORD_BITS), .GUARDED(GUARDED),
        .SLOTS(SLOTS), .FILE(FILE)
    ) rom (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .rd_en(valid), .rd_row(unit), .rd_name(unit), .rd_layer(layer), .rd_data(thresholds), .rd_flags(row_flags)
    );

    wire comparing;
    wire [LAYER_BITS-1:0] row_layer;
    wire [ACC_BITS-1:0] row_acc;

    stuckat_delay #(.BITS(1 + LAYER_BITS + ACC_BITS), .CYCLES(1 + GUARDED)) delay (
        .clk(clk), .early({valid, layer, acc}), .late({comparing, row_layer, row_acc})
    );

    function [7:0] ones(input [LANES-1:0] bits);
        integer n;
        begin
            ones = 8'd0;
            for (n = 0; n < LANES; n = n + 1) ones = ones + {7'd0, bits[n]};
        end
    endfunction

    wire [31:0] k = LAYERS > 1 ? {{(32 - LAYER_BITS){1'b0}}, row_layer} : 0;
    wire [31:0] steps = STEPS[32*k +: 32];
    wire signed [WORD_BITS-1:0] value = {row_acc[ACC_BITS-1], row_acc};
    reg counting;
    reg [LANES-1:0] reached;
    reg [1:0] reached_flags;
    integer t;

    always @(posedge clk) begin
        counting <= comparing;
        if (comparing) begin
            for (t = 0; t < LANES; t = t + 1)
                reached[t] <= t < steps && value >= $signed(thresholds[t*WORD_BITS +: WORD_BITS]);
            reached_flags <= row_flags;
        end
        if (counting) begin
            count <= ones(reached);
            flags <= reached_flags;
        end
    end
endmodule

`default_nettype wire
