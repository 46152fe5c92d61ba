// Gives a value CYCLES cycles late. CYCLES = 0 leaves a plain wire.
// Latency: CYCLES. Python twin: the cycles that stuckat.rtl.timing adds.
`default_nettype none

module stuckat_delay #(
    parameter integer BITS   = 8,  // width of the value
    parameter integer CYCLES = 2   // from 0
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
            reg [CYCLES*BITS-1:0] held;
            wire [(CYCLES+1)*BITS-1:0] moved = {held, early};

            always @(posedge clk) held <= moved[CYCLES*BITS-1:0];
            assign late = moved[CYCLES*BITS +: BITS];
        end
    endgenerate
endmodule

`default_nettype wire
