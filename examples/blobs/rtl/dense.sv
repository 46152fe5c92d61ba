// A layer with one multiplier. After `start`, x must stay until `done`, and y stays until the next start.
`include "blobs.svh"

module dense #(
    parameter int INPUTS = 1, UNITS = 1, BIAS_SHIFT = 0, OUT_SHIFT = 1, RELU = 0,
    parameter IMAGES = ""
) (
    input  logic                    clk_i, rst_ni, start,
    input  logic [INPUTS*`WORD-1:0] x,
    output logic                    done,
    output logic [UNITS*`WORD-1:0]  y,
    output logic [1:0]              best  // the unit with the greatest sum; a tie goes to the lowest
);
    localparam int MOST = (1 << (`WORD - 1)) - 1, LEAST = RELU != 0 ? 0 : -MOST - 1;

    logic signed [`WORD-1:0] weights [0:UNITS*INPUTS-1];
    logic signed [`WORD-1:0] biases [0:UNITS-1];
    initial begin
        $readmemh({IMAGES, "_weights.hex"}, weights);
        $readmemh({IMAGES, "_biases.hex"}, biases);
    end

    logic running;
    integer unit, term, partial, greatest;

    wire signed [`WORD-1:0] weight = weights[unit*INPUTS + term];
    wire signed [`WORD-1:0] bias = biases[unit];
    wire signed [`WORD-1:0] value = x[term*`WORD +: `WORD];
    wire signed [31:0] sum = (term == 0 ? bias * (1 << BIAS_SHIFT) : partial) + weight * value;
    wire signed [31:0] rounded = (sum + (1 << (OUT_SHIFT - 1))) >>> OUT_SHIFT;
    wire signed [31:0] clamped = rounded > MOST ? MOST : rounded < LEAST ? LEAST : rounded;

    always_ff @(posedge clk_i or negedge rst_ni)
        if (!rst_ni) begin
            {running, done} <= 2'b00;
            {unit, term}    <= 64'd0;
        end else begin
            done    <= 1'b0;
            partial <= sum;
            if (start) running <= 1'b1;
            else if (running && term < INPUTS - 1) term <= term + 1;
            else if (running) begin
                y[unit*`WORD +: `WORD] <= clamped[`WORD-1:0];
                if (unit == 0 || sum > greatest) {best, greatest} <= {unit[1:0], sum};
                term <= 0;
                unit <= unit == UNITS - 1 ? 0 : unit + 1;
                if (unit == UNITS - 1) {running, done} <= 2'b01;
            end
        end
endmodule
