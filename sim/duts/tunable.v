// The 4-5-3 network, with a parameter for each usual way in which a design's arithmetic differs.
module tunable #(
    parameter HALF = 8, SHIFT0 = 4, SHIFT1 = 4, BIAS_SHIFT = 4, SUM_BITS = 24, GAIN = 1,
    parameter WRAPS = 0, WRAPS_FIRST = 0, CUTS_PRODUCTS = 0, SIGMOID = 0, BY_COLUMNS = 0
) (
    input  wire [31:0] x,
    output reg  [23:0] y,
    output reg  [1:0]  best
);
    reg signed [7:0] w0 [0:19], b0 [0:4], w1 [0:14], b1 [0:2], curve [0:63];
    reg [39:0] hidden;
    reg signed [SUM_BITS-1:0] sum;
    reg signed [7:0] first;
    integer u, i, bin, last;

    initial begin
        $readmemh("layer0_weights.hex", w0);
        $readmemh("layer0_biases.hex", b0);
        $readmemh("layer1_weights.hex", w1);
        $readmemh("layer1_biases.hex", b1);
        if (SIGMOID) $readmemb("curve.mem", curve);
    end

    function integer product(input signed [7:0] a, b);
        product = CUTS_PRODUCTS ? a * b & ~15 : a * b;
    endfunction

    function [7:0] narrowed(input integer value);
        narrowed = WRAPS ? value : value > 127 ? 127 : value < -128 ? -128 : value;
    endfunction

    always @* begin
        for (u = 0; u < 5; u = u + 1) begin
            sum = b0[u] <<< BIAS_SHIFT;
            for (i = 0; i < 4; i = i + 1) sum = sum + product(w0[4*u+i], x[8*i +: 8]);
            first = sum >>> SHIFT0;
            bin = first < -32 ? -32 : first > 31 ? 31 : first;
            if (SIGMOID) hidden[8*u +: 8] = curve[bin & 63];
            else if (WRAPS_FIRST) hidden[8*u +: 8] = first < 0 ? 0 : first;
            else hidden[8*u +: 8] = sum < 0 ? 0 : narrowed((sum * GAIN + (HALF << SHIFT0 >> 4)) >>> SHIFT0);
        end
        best = 0;
        for (u = 0; u < 3; u = u + 1) begin
            last = b1[u] <<< 4;
            for (i = 0; i < 5; i = i + 1) last = last + product(w1[BY_COLUMNS ? 3*i+u : 5*u+i], hidden[8*i +: 8]);
            y[8*u +: 8] = narrowed((last + (HALF << SHIFT1 >> 4)) >>> SHIFT1);
            if ($signed(y[8*u +: 8]) > $signed(y[8*best +: 8])) best = u;
        end
    end
endmodule
