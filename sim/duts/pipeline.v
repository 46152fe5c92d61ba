// A 4-5-3 pipeline with no handshake and two cycles a layer. Each neuron keeps its weights in one flat register,
// which the asynchronous reset sets.
`timescale 1ns / 1ps

module dense #(
    parameter INPUTS = 1, UNITS = 1, RELU = 0, SUM_BITS = 19,
    parameter [8*INPUTS*UNITS-1:0] WEIGHTS = 0,
    parameter [8*UNITS-1:0] BIASES = 0
) (
    input  wire                clk,
    input  wire                rst_n,
    input  wire [8*INPUTS-1:0] x,
    output wire [8*UNITS-1:0]  y
);
    genvar u;
    generate
        for (u = 0; u < UNITS; u = u + 1) begin : neuron
            reg [8*INPUTS-1:0] weights;
            reg signed [7:0] bias, out;
            reg signed [SUM_BITS-1:0] total, sum;
            wire signed [31:0] rounded = (sum + 8) >>> 4;
            integer i;

            always @(posedge clk or negedge rst_n)
                if (!rst_n) {weights, bias} <= {WEIGHTS[8*INPUTS*u +: 8*INPUTS], BIASES[8*u +: 8]};

            always @* begin
                total = 16 * bias;
                for (i = 0; i < INPUTS; i = i + 1) total = total + $signed(weights[8*i +: 8]) * $signed(x[8*i +: 8]);
            end

            always @(posedge clk) begin
                sum <= #1 total;
                out <= #1 RELU && sum < 0 ? 0 : rounded > 127 ? 127 : rounded < -128 ? -128 : rounded;
            end

            assign y[8*u +: 8] = out;
        end
    endgenerate
endmodule

module pipeline (
    input  wire        clk,
    input  wire        rst_n,
    input  wire [31:0] x,
    output wire [23:0] y
);
    `include "constants.vh"

    wire [39:0] hidden;

    dense #(.INPUTS(4), .UNITS(5), .RELU(1), .WEIGHTS(W0), .BIASES(B0)) first (clk, rst_n, x, hidden);
    dense #(.INPUTS(5), .UNITS(3), .RELU(0), .WEIGHTS(W1), .BIASES(B1)) second (clk, rst_n, hidden, y);
endmodule
