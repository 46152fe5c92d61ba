// Gives a value CYCLES cycles late.
`default_nettype none

module stuckat_delay #(
    parameter integer BITS   = 8,  // width of the value
    parameter integer CYCLES = 2   // 0 leaves a plain wire
) (
    input  wire            clk,
    input  wire [BITS-1:0] early,
    output wire [BITS-1:0] late
);
    generate
        if (CYCLES == 0) begin : g_wire
            assign late = early;
            wire unused = &{1'b0, clk};
        end else begin : g_registers
            reg [CYCLES*BITS-1:0] stages;
            wire [(CYCLES+1)*BITS-1:0] shifted = {stages, early};

            always @(posedge clk) stages <= shifted[CYCLES*BITS-1:0];
            assign late = shifted[CYCLES*BITS +: BITS];
        end
    endgenerate
endmodule

`default_nettype wire
