// Takes each unit's zero point from its weights. A ROM has a row for each pass, with a zero point for each lane.
// The differences fit BITS, so all is computed in that width.
// Latency: 1 cycle; none with PASSES = 0. Python twin: stuckat.spec.networks.fixed.FixedLayer.centred.
`default_nettype none

module stuckat_centre #(
    parameter integer LANES       = 2,   // weights in a row
    parameter integer PASSES      = 4,   // rows of the ROM: the passes of all layers; 0 leaves a plain wire
    parameter integer WEIGHT_BITS = 8,   // width of a signed weight
    parameter integer BITS        = 9,   // of a zero point, and of a result; WEIGHT_BITS with no ROM, else at least that
    parameter         FILE        = ""   // the ROM's $readmemh image
) (
    /* verilator lint_off UNUSED */  // with no ROM
    input  wire                         clk,
    input  wire                         restart,
    input  wire                         next_pass,  // a cycle before a pass's first weights
    input  wire                         valid,
    /* verilator lint_on UNUSED */
    input  wire [LANES*WEIGHT_BITS-1:0] weights,
    output wire [LANES*BITS-1:0]        centred
);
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
        end else begin : g_present
            localparam integer PASS_BITS = $clog2(PASSES + 1);

            reg [PASS_BITS-1:0] pass;
            reg [LANES*BITS-1:0] differences;
            wire [LANES*BITS-1:0] zeros;

            stuckat_memory #(.BITS(BITS), .LANES(LANES), .DEPTH(PASSES), .ROW_BITS(PASS_BITS), .FILE(FILE)) rom (
                .clk(clk), .wr_en(1'b0), .wr_row({PASS_BITS{1'b0}}), .wr_lane(16'd0), .wr_data({BITS{1'b0}}),
                .rd_en(next_pass), .rd_row(pass), .rd_data(zeros)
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
