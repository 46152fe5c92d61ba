// A plain register, as a module so that keep_hierarchy can stop synthesis from merging equal ones.
`default_nettype none

module stuckat_register #(
    parameter integer BITS = 1  // width of the state
) (
    input  wire            clk,
    input  wire [BITS-1:0] next,
    output reg  [BITS-1:0] state
);
    always @(posedge clk) state <= next;
endmodule

`default_nettype wire
