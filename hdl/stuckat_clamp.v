// Multiplies a negative accumulator by LEAK / 2**16, floors that, and holds the result between two bounds.
// Latency: 2 cycles after `valid`. Python twin: stuckat.spec.fixedpoint.stages.Narrowing.clamped.
`default_nettype none

module stuckat_clamp #(
    parameter integer       ACC_BITS = 24,     // width of the accumulator
    parameter integer       BITS     = 24,     // of the result: ACC_BITS, or 64 if a bound lifts it out of that range
    parameter integer       LEAK     = 65536,  // 0 to 65536, which changes nothing
    parameter signed [63:0] FLOOR    = 0,      // the least result
    parameter signed [63:0] CEILING  = 1536    // the greatest
) (
    input  wire                       clk,
    input  wire                       valid,
    input  wire signed [ACC_BITS-1:0] acc,
    output reg  [BITS-1:0]            result
);
    localparam signed [17:0] SLOPE = LEAK[17:0];

    wire signed [ACC_BITS+17:0] product = acc * SLOPE;
    reg clamping;
    reg [ACC_BITS-1:0] leaked;
    wire signed [63:0] wide = {{(64 - ACC_BITS){leaked[ACC_BITS-1]}}, leaked};

    always @(posedge clk) begin
        clamping <= valid;
        if (valid) leaked <= acc[ACC_BITS-1] ? product[16 +: ACC_BITS] : acc;
        if (clamping) begin
            if (wide < FLOOR) result <= FLOOR[BITS-1:0];
            else if (wide > CEILING) result <= CEILING[BITS-1:0];
            else result <= wide[BITS-1:0];
        end
    end

    wire unused = &{1'b0, product};
endmodule

`default_nettype wire
