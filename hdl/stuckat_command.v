// Splits a configuration command into its fields, for one part of one copy.
// Latency: none. Python twin: stuckat.rtl.commands.Command.
`default_nettype none

module stuckat_command #(
    parameter [3:0] PART = 0  // 0 weights, 1 biases, 2 nodes
) (
    input  wire         valid,    // high only for the copy that the command names, or to disarm
    input  wire [199:0] command,
    output wire         write,
    output wire         arm,
    output wire         negate,
    output wire         disarm,
    output wire [7:0]   slot,
    output wire [15:0]  layer,
    output wire [15:0]  lane,
    output wire [23:0]  row,
    output wire [63:0]  clear,
    output wire [63:0]  data      // the word to write, or the bits to flip
);
    localparam [3:0] DISARM = 0, WRITE = 1, ARM = 2, ARM_NEGATE = 3;

    wire [3:0] op, part;
    assign {op, part, slot, layer, lane, row, clear, data} = command;

    assign negate = op == ARM_NEGATE;
    assign write  = valid && part == PART && op == WRITE;
    assign arm    = valid && part == PART && (op == ARM || negate);
    assign disarm = valid && op == DISARM;
endmodule

`default_nettype wire
