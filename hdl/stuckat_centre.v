// Takes each unit's zero point from its weights. A ROM has a row for each pass, with a zero point for each lane.
// The differences fit BITS, so all is computed in that width.
// Latency: 1 cycle; none with PASSES = 0. Python twin: stuckat.spec.networks.fixed.FixedLayer.centred.
`default_nettype none

module stuckat_centre #(
    parameter integer         LAYERS      = 1,
    parameter integer         LAYER_BITS  = 1,  // width of a layer's number
    parameter integer         LANES       = 2,  // weights in a row
    parameter integer         PASSES      = 4,  // rows of the ROM: the passes of all layers; 0 leaves a plain wire
    parameter integer         WEIGHT_BITS = 8,  // width of a signed weight
    parameter integer         BITS        = 9,  // of a result; WEIGHT_BITS with no ROM, else at least that
    parameter [32*LAYERS-1:0] ZERO_BITS   = 8,  // per layer: of a zero point; 0 if it has none
    parameter [32*LAYERS-1:0] ENCODING    = 0,  // this and the rest: as in stuckat_guarded_memory
    parameter integer         GUARDED     = 0,
    parameter integer         SLOTS       = 0,
    parameter                 FILE        = ""
) (
    /* verilator lint_off UNUSED */  // with no ROM
    input  wire                         clk,
    input  wire                         rst,        // with the next three, for the saboteur alone
    input  wire                         cfg_valid,
    input  wire [207:0]                 cfg_command,
    input  wire [7:0]                   cfg_copy,
    input  wire                         restart,
    input  wire                         next_pass,  // 1 + GUARDED cycles before a pass's first weights
    input  wire [LAYER_BITS-1:0]        layer,      // as long before any weights
    input  wire                         valid,
    /* verilator lint_on UNUSED */
    input  wire [LANES*WEIGHT_BITS-1:0] weights,
    output wire [LANES*BITS-1:0]        centred,
    output wire [1:0]                   flags       // with valid: {uncorrectable, corrected}, in its zero points
);
    localparam [3:0] PART_ZEROS = 12;

    function [LANES*BITS-1:0] subtract(input [LANES*WEIGHT_BITS-1:0] words, input [LANES*BITS-1:0] points);
        reg [WEIGHT_BITS-1:0] weight;
        integer i;
        for (i = 0; i < LANES; i = i + 1) begin
            weight = words[i*WEIGHT_BITS +: WEIGHT_BITS];
            subtract[i*BITS +: BITS] = {{(BITS - WEIGHT_BITS){weight[WEIGHT_BITS-1]}}, weight} - points[i*BITS +: BITS];
        end
    endfunction

    generate
        if (PASSES == 0) begin : g_absent
            assign centred = weights;
            assign flags   = 2'b00;
        end else begin : g_present
            localparam integer PASS_BITS = $clog2(PASSES + 1);

            reg [PASS_BITS-1:0] pass;
            reg [LANES*BITS-1:0] differences;
            wire [LANES*BITS-1:0] zeros;

            stuckat_rom #(
                .PART(PART_ZEROS), .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .DEPTH(PASSES),
                .ROW_BITS(PASS_BITS), .DATA_BITS(ZERO_BITS), .ENCODING(ENCODING), .RAW_BITS(BITS), .GUARDED(GUARDED),
                .SLOTS(SLOTS), .FILE(FILE)
            ) rom (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .rd_en(next_pass), .rd_row(pass), .rd_name(pass), .rd_layer(layer), .rd_data(zeros), .rd_flags(flags)
            );

            always @(posedge clk) begin
                if (restart) pass <= 0;
                else if (next_pass) pass <= pass + 1'b1;
                if (valid) differences <= subtract(weights, zeros);
            end

            assign centred = differences;
        end
    endgenerate
endmodule

`default_nettype wire
