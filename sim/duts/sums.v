// The 4-5-3 network as one combinational block, for tests to put behind all sorts of ports.
`ifndef HALF
`define HALF 8
`endif

module sums (
    input  wire [31:0] x,
    output reg  [23:0] y,
    output reg  [59:0] acc
);
    reg signed [7:0] w0 [0:19], b0 [0:4], w1 [0:14], b1 [0:2];
    reg [39:0] hidden;
    reg signed [19:0] sum;
    integer u, i;

    initial begin
        $readmemh("layer0_weights.hex", w0);
        $readmemh("layer0_biases.hex", b0);
        $readmemh("layer1_weights.hex", w1);
        $readmemh("layer1_biases.hex", b1);
    end

    function [7:0] narrowed(input signed [19:0] whole);
        reg signed [19:0] rounded;
        begin
            rounded  = (whole + `HALF) >>> 4;
            narrowed = rounded > 127 ? 127 : rounded < -128 ? -128 : rounded;
        end
    endfunction

    always @* begin
        for (u = 0; u < 5; u = u + 1) begin
            sum = 16 * b0[u];
            for (i = 0; i < 4; i = i + 1) sum = sum + w0[4*u+i] * $signed(x[8*i +: 8]);
            hidden[8*u +: 8] = sum < 0 ? 0 : narrowed(sum);
        end
        for (u = 0; u < 3; u = u + 1) begin
            sum = 16 * b1[u];
            for (i = 0; i < 5; i = i + 1) sum = sum + w1[5*u+i] * $signed(hidden[8*i +: 8]);
            y[8*u +: 8]     = narrowed(sum);
            acc[20*u +: 20] = sum;
        end
    end
endmodule
