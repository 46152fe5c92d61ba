// Splits a configuration command into its fields, for one part of one copy.
// Latency: none. Python twin: stuckat.rtl.commands.Command.
`default_nettype none

module stuckat_command #(
    parameter [3:0] PART = 0  // as in stuckat.rtl.saboteurs.Part
) (
    input  wire         valid,
    input  wire [207:0] command,
    input  wire [7:0]   copy,      // the number of this copy
    output wire         write,
    output wire         any_write, // it is a write, whether valid or not, and to whichever part
    output wire         read,
    output wire         arm,
    output wire         negate,
    output wire         disarm,
    output wire [7:0]   slot,
    output wire [15:0]  layer,
    output wire [15:0]  lane,
    output wire [23:0]  row,
    output wire [63:0]  clear,
    output wire [63:0]  data       // the word to write, or the bits to flip
);
    localparam [3:0] DISARM = 0, WRITE = 1, ARM = 2, ARM_NEGATE = 3, READ = 4;
    localparam [7:0] EVERY_COPY = 255;

    wire [7:0] to_copy;
    wire [3:0] op, part;
    assign {to_copy, op, part, slot, layer, lane, row, clear, data} = command;

    wire is_mine = valid && part == PART && (to_copy == copy || to_copy == EVERY_COPY);

    assign negate = op == ARM_NEGATE;
    assign write  = is_mine && op == WRITE;
    assign read   = is_mine && op == READ;
    assign arm    = is_mine && (op == ARM || negate);
    assign disarm = valid && op == DISARM;

    assign any_write = op == WRITE;
endmodule

`default_nettype wire
